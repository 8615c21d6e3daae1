"""The files in deploy/ and configs/, each against the program that reads it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from typer.main import get_command

from inspector.cli.main import app
from inspector.config import load_config
from tests.line_kit import ROOT, needs

DEPLOY = ROOT / "deploy"


def run(*command, **options):
    done = subprocess.run(command, cwd=DEPLOY, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def assert_is_a_command(name, *arguments):
    get_command(app).commands[name].make_context(name, list(arguments))


@needs("promtool")
def test_every_alert_says_what_to_do_and_passes_its_test():
    run("promtool", "check", "config", "prometheus.yml")
    run("promtool", "test", "rules", "alerts.test.yml")
    rules = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"][0]["rules"]
    assert all(rule["annotations"]["action"] for rule in rules)
    tested = re.findall(r'alertname="(\w+)"', (DEPLOY / "alerts.test.yml").read_text())
    assert sorted(tested) == sorted(rule["alert"] for rule in rules)
    manual = (ROOT / "docs/metrics.md").read_text()
    named = {name for rule in rules for name in re.findall(r"inspector_\w+", rule["expr"])}
    assert [name for name in named if f"`{re.sub('_(sum|bucket)$', '', name)}`" not in manual] == []


@needs("amtool")
def test_a_critical_alert_goes_to_who_is_on_call():
    run("amtool", "check-config", "alertmanager.yml")
    routed = run("amtool", "config", "routes", "test", "--config.file=alertmanager.yml", "severity=critical")
    assert routed.stdout.strip() == "on-call"


@needs("systemd-analyze")
def test_systemd_takes_the_units(tmp_path):
    for unit in (DEPLOY / "systemd").iterdir():
        text = unit.read_text().replace("/opt/inspector/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(text)
        for command in re.findall(r"ExecStart=\S+ (.*)", text):
            assert_is_a_command(*shlex.split(command.replace("%i", "0")))
    names = ["inspector.target", "inspector-line.service", "inspector-worker@0.service", "inspector-camera@a.service"]
    assert "inspector" not in run("systemd-analyze", "verify", *(tmp_path / name for name in names)).stderr


@needs("docker-compose")
def test_compose_takes_its_file():
    environment = os.environ | {"LINE": str(ROOT / "configs/virtual"), "GRAFANA_PASSWORD": "test"}
    services = yaml.safe_load(
        run(shutil.which("docker-compose"), "-f", "compose.yaml", "config", env=environment).stdout
    )
    ours = [each["command"] for each in services["services"].values() if each["image"] == "print-inspector"]
    assert len(ours) == 4
    for command in ours:
        assert_is_a_command(*command)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_workers_manifest_fits_the_kubernetes_schema():
    deployment, budget = yaml.safe_load_all((DEPLOY / "kubernetes/workers.yaml").read_text())
    for resource in (deployment, budget):
        kubernetes_validate.validate(resource, "1.33", strict=True)
    assert_is_a_command(*deployment["spec"]["template"]["spec"]["containers"][0]["args"])


def test_the_full_line_has_a_console_with_a_login():
    config = load_config(ROOT / "configs/line-2m.toml", with_calibration=False)
    assert (config.rig.web_width_mm, config.console_url[:6], bool(config.console.users)) == (2000, "https:", True)
