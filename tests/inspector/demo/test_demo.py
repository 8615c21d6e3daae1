from acquisition.patch import Box
from acquisition.simulator.truth import TrueDefect
from inspector.demo.scoring import tally


def test_the_demo_accounts_for_every_patch_and_finds_what_was_printed(demo):
    summary = demo.summary
    assert summary["patches_captured"] == summary["patches_inspected"] + summary["patches_uninspected"]
    assert summary["patches_uninspected"] == 0 < summary["patches_inspected"]
    assert summary["defects_injected"] >= 3
    assert summary["defects_found"] >= 0.9 * summary["defects_injected"]
    assert summary["false_alarms"] <= 1
    assert "defect 1: " in demo.run.stdout
    assert "Traceback" not in demo.run.stderr


def test_a_loose_box_is_a_false_alarm_and_a_defect_beyond_the_end_is_not_injected():
    seen, loose, beyond = (TrueDefect(kind="drop", ink="K", box_mm=(10, y, 4, 4), size_mm=4) for y in (10, 200, 398))
    reports = [Box(8, 8, 8, 8), Box(0, 150, 100, 100), Box(8, 396, 8, 4)]
    assert tally(reports, [seen, loose, beyond], 400, 1) == ([seen, loose], [loose], [reports[1]])


def test_the_default_demo_runs_the_cascade_on_a_live_line(default_demo):
    summary = default_demo.summary
    assert (summary["method"], summary["patches_uninspected"], summary["false_alarms"]) == ("cascade", 0, 0)
    assert summary["defects_found"] == summary["defects_injected"] >= 2
    assert summary["backbone"]
