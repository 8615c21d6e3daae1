import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips, unless it needs a GPU")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Teaching takes minutes, so all that need the same demo share one process."""
    for item in items:
        for demo in {"demo", "default_demo"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(demo))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"skipped, which --no-skips forbids: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def inspector():
    """Runs the installed command."""

    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("inspector"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture(scope="session")
def backbone():
    """Pretrained, from the hub."""
    from inspector.features.backbone import find_backbone

    return find_backbone(None, None)


def run_demo(inspector, folder, *options):
    summary = folder.with_name("summary.json")
    run = inspector("demo", *options, "--summary", summary, "--keep", folder)
    assert run.returncode == 0, run.stderr
    return SimpleNamespace(run=run, folder=folder, recipe=folder / "recipe", summary=json.loads(summary.read_text()))


@pytest.fixture(scope="session")
def demo(inspector, tmp_path_factory):
    """One short run of the demo with the texture method. Its recipe and good prints serve other tests too."""
    return run_demo(inspector, tmp_path_factory.mktemp("demo") / "kept", "--method", "texture", "--seconds", 25)


@pytest.fixture(scope="session")
def default_demo(inspector, tmp_path_factory):
    return run_demo(inspector, tmp_path_factory.mktemp("default_demo") / "kept", "--seconds", 10)


@pytest.fixture(scope="session")
def job(default_demo):
    """A folder with `design.tif`, `good` prints, the default `recipe`, and one `untaught` by prints."""
    from inspector.recipe.teaching import Lesson, teach

    teach(Lesson(design=default_demo.folder / "design.tif", comparison_only=True), default_demo.folder / "untaught")
    return default_demo.folder


@pytest.fixture
def make_plant(tmp_path, monkeypatch):
    from tests.plant_kit import Plant

    with ExitStack() as plants:
        yield lambda **settings: plants.enter_context(Plant(tmp_path, monkeypatch, **settings))
