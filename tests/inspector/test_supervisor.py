"""Whole lines: the virtual press behind real GenTL, every process, and a tiny detector."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from acquisition.errors import InputError
from acquisition.simulator.rig import rig_for
from inspector.supervisor import RunningLine
from tests.line_kit import ROOT, TIMEOUT_SECONDS, Bench, wait_for

PRESS = """
bare_paper = true
frame_width_px = 528
speed_mm_per_second = 40
"""
SEAM_MM = 512 * 0.043


@pytest.fixture(autouse=True)
def the_kit_for_children(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)


def press_bench(folder, press="", triggered=True, **settings):
    (folder / "press.toml").write_text(PRESS + press)
    return Bench(folder, rig=rig_for(folder / "press.toml", triggered), **settings)


def supervise_until(bench, line, condition):
    return bench.wait_for(lambda: line.supervise() or condition())


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_a_press_is_inspected_from_end_to_end(tmp_path):
    press = f"""
        length_mm = 100
        defects.placed = [
            {{ kind = "square", x_mm = {SEAM_MM}, y_mm = 30 }},
            {{ kind = "square", x_mm = 9, y_mm = 90 }},
        ]
        faults = [{{ kind = "dropped_frame", camera = 1, first_capture = 2, last_capture = 2, flash = 1 }}]
    """
    with press_bench(tmp_path, press, triggered=False) as bench:
        with RunningLine(bench.config, "tests.line_kit") as line:
            supervise_until(bench, line, lambda: bench.status and (bench.status.cleared_mm or 0) > 100)
        bench.wait_for(lambda: bench.status.final)
    account = line.account
    assert account == bench.status
    assert account.patches_uninspected_by_cause.keys() == {"missing_frame"}
    assert account.patches_captured == account.patches_inspected + account.patches_uninspected
    assert account.patches_uninspected * 10 == account.patches_captured
    lanes_m2 = sum(width * height for _, _, width, height in account.captured_mm.values()) / 1e6
    assert sum(account.area_m2.values()) == pytest.approx(lanes_m2)
    assert min(account.megapixels_per_second, account.latency_p99_seconds) > 0
    centres = sorted((x + width / 2, y + height / 2) for x, y, width, height in (d.box_mm for d in bench.defects))
    assert centres == [pytest.approx((9, 90), abs=0.1), pytest.approx((SEAM_MM, 30), abs=0.1)]


def test_each_kind_of_child_is_restarted_and_the_line_goes_on(tmp_path):
    with press_bench(tmp_path) as bench:
        with RunningLine(bench.config, "tests.line_kit") as line:
            supervise_until(bench, line, lambda: len(line.pids) == 4)
            for title in ("line", "worker 0", "camera camera1"):
                os.kill(pid := line.pids[title], signal.SIGKILL)
                supervise_until(bench, line, lambda: line.pids.get(title, pid) != pid)  # noqa: B023
            supervise_until(bench, line, lambda: bench.status and len(bench.status.captured_mm) == 2)
            goal_mm = max(y + height for _, y, _, height in bench.status.captured_mm.values()) + 60
            supervise_until(bench, line, lambda: bench.status.cleared_mm > goal_mm)
            pids = line.pids.values()
        assert not any(map(alive, pids))
    account = line.account
    assert account.patches_captured == account.patches_inspected + account.patches_uninspected
    assert account.area_m2["uninspected"] > 0
    assert any(cause == "not_captured" for _, cause in bench.uninspected)


@pytest.mark.parametrize("how", ["ctrl-c", "sigterm", "sigkill"])
def test_run_leaves_no_process_behind(tmp_path, how):
    with press_bench(tmp_path, "cameras = 1") as bench:
        run = bench.start("run", stderr=subprocess.PIPE, process_group=0)
        bench.settled(1)
        children = children_of(run.pid)
        assert len(children) == 3
        if how == "ctrl-c":
            os.killpg(run.pid, signal.SIGINT)
        else:
            run.send_signal(signal.SIGTERM if how == "sigterm" else signal.SIGKILL)
        printed, logged = run.communicate(timeout=TIMEOUT_SECONDS)
        wait_for(lambda: not any(map(alive, children)))
        assert "Traceback" not in logged
        if how != "sigkill":
            bench.wait_for(lambda: bench.status.final)
            captured = bench.status.patches_captured
            assert run.returncode == 0
            assert f"patches: {captured} captured, {captured} inspected, 0 uninspected" in printed


@pytest.mark.parametrize(
    ("marker", "complaint"), [("refuse", "the weights are missing"), ("crash", "worker 0 failed to start 3 times")]
)
def test_a_child_that_cannot_start_ends_the_run_with_one_line(tmp_path, capfd, marker, complaint):
    with press_bench(tmp_path) as bench:
        (bench.recipe / marker).touch()
        with pytest.raises(InputError, match=complaint), RunningLine(bench.config, "tests.line_kit") as line:
            supervise_until(bench, line, lambda: False)
    printed, logged = capfd.readouterr()
    assert (line.pids, printed, "Traceback" in logged) == ({}, "", False)


def test_a_bad_recipe_starts_nothing(tmp_path):
    with Bench(tmp_path, recipe=tmp_path / "nowhere") as bench, pytest.raises(InputError, match="not a recipe"):
        RunningLine(bench.config)


def test_a_lost_camera_ends_its_process_with_one_line(tmp_path):
    press = 'cameras = 1\nfaults = [{ kind = "lost_camera", first_capture = 2 }]'
    with press_bench(tmp_path, press, triggered=False, drain_seconds=0) as bench:
        bench.serve()
        camera = bench.start("acquire", "camera0", stderr=subprocess.PIPE)
        _, logged = camera.communicate(timeout=TIMEOUT_SECONDS)
        assert (camera.returncode, "Traceback" in logged) == (1, False)
        assert logged.splitlines()[-1].startswith("camera camera0 ")
        assert bench.settled(1).patches_uninspected_by_cause.keys() == {"stopped"}
