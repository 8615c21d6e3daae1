import re
import subprocess
import sys

import pytest

from acquisition.errors import InputError
from inspector.config import load_config
from tests.line_kit import ROOT

EXAMPLE = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/line.md").read_text(), re.DOTALL)[0]


def load(folder, text):
    (folder / "line.toml").write_text(text)
    return load_config(folder / "line.toml")


def test_the_manuals_example_listens_on_loopback_at_the_documented_ports(tmp_path):
    config = load(tmp_path, EXAMPLE)
    assert config.recipe == tmp_path / "recipes/oak"
    addresses = [config.events_address, config.line_metrics_address, config.worker_metrics_address(1)]
    assert [*map(str, addresses), *map(str, config.camera_addresses("right"))] == [
        f"127.0.0.1:{port}" for port in (7400, 7402, 7701, 7501, 7401, 7601)
    ]


def test_hosts_can_be_set(tmp_path):
    config = load(
        tmp_path, EXAMPLE + '[network]\nkeys = "keys"\nline_host = "line-pc"\ncamera_hosts = { left = "camera-pc" }\n'
    )
    assert [address.host for address in config.camera_addresses("left")] == ["camera-pc", "line-pc", "127.0.0.1"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("dedline_seconds = 1\n" + EXAMPLE, "dedline_seconds: unknown key"),
        ("queue_patches = 2\n" + EXAMPLE, "queue_patches: must hold a capture"),
        (EXAMPLE + "[network]\nbase_port = 65500", "network.base_port"),
        (EXAMPLE + '[network]\nline_host = "tcp://a:1"', "network.line_host"),
        (EXAMPLE + '[network.camera_hosts]\nmiddle = "a"', "no camera named middle"),
    ],
    ids=range(5),
)
def test_a_bad_config_is_refused_by_key(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        load(tmp_path, text)


def test_only_a_running_worker_imports_torch():
    modules = "inspector.supervisor, inspector.acquire, inspector.line.service, inspector.worker.service"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)
