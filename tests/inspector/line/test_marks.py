"""Results, rules and the controller's counts."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from acquisition.patch import Box, Finding, Unseen
from tests.plant_kit import SPOT, STREAK, Plant

CONTROLLER = {"marker_distance_mm": 2000, "latch": False}
WRONG = Finding(box_px=Box(0, 0, 512, 512), ink=None, kind="wrong_design", score=100)


def test_a_result_has_the_count_at_which_the_defect_reaches_the_marker(make_plant):
    plant = make_plant(controller=CONTROLLER)
    plant.pass_row(2)
    plant.pass_row(findings=[SPOT])
    (result,) = plant.marks
    assert (result.action, result.from_counts, result.to_counts, result.late) == ("mark", 2_101_000, 2_101_500, False)
    assert (plant.state.ready, plant.state.cleared_counts, plant.state.last_result) == (True, 2_150_000, result.id)


def test_a_latch_ties_the_counts_to_the_controllers_across_its_wrap(make_plant):
    plant = make_plant(controller={"marker_distance_mm": 2000, "counts_per_mm": 10})
    assert plant.ask("latch", counts=0).error == "speed"
    plant.pass_row(3)
    assert (plant.state.faults, plant.state.cleared_counts, plant.ask("test_mark").error) == (
        ["not_latched"],
        None,
        "not_latched",
    )
    assert plant.ask("latch", counts=5, at_trigger=True).error == "speed"
    assert plant.ask("latch", counts=2**32 - 1000).error is None  # at y = 99.4 mm
    test = plant.ask("test_mark", at_counts=6).result
    assert (test.source, test.from_counts, test.box_mm[1]) == ("test", 20_006, 200)
    plant.wait(2)
    assert plant.ask("latch", counts=0).error == "speed"
    assert plant.ask("latch", counts=994, at_trigger=True).error is None
    plant.commit()
    plant.restart()
    assert plant.ask("test_mark", at_mm=200).result.from_counts == 22_000


@pytest.mark.parametrize("lapse", ["start", "watch_only", "silence", "scale", "cameras", "overrun"])
def test_web_short_of_the_marker_is_marked_whole_when_protection_begins(make_plant, lapse):
    controller = {"marker_distance_mm": 2000, "modbus": {}, "queue_results": 3}
    plant = make_plant(controller=controller)
    plant.pass_row(2)
    if lapse != "start":
        plant.ask("latch", counts=49_400)
        plant.commit()
    if lapse == "watch_only":
        plant.ask("watch_only", on=True)
    elif lapse == "silence":
        plant.line.now += 11
        plant.line.watch()
    elif lapse == "scale":
        plant.restart(controller=plant.config.controller.model_copy(update={"counts_per_mm": 1002}))
    elif lapse == "cameras":
        plant.restart_camera("left")
        plant.restart_camera("right")
    plant.pass_row(findings=[SPOT.moved(40 * n, 0) for n in range(4 if lapse == "overrun" else 1)])
    plant.pass_row()
    assert not plant.state.ready
    assert lapse == "overrun" or [result.action for result in plant.marks] == ["warn"]
    plant.line.marks.acknowledge(99)
    for command, keys in ("latch", {"counts": 149_400}), ("watch_only", {"on": False}), ("reset", {}):
        plant.ask(command, **keys)
    (result,) = plant.commit()
    assert (result.action, result.from_counts, result.late, plant.state.ready) == ("mark", 149_400, False, True)
    assert result.to_counts > plant.state.cleared_counts


def test_the_middle_of_a_defect_is_marked_when_it_joins_its_ends(make_plant):
    plant = make_plant()
    plant.report("left", *(plant.captured("left", row) for row in range(3)))
    for row in (0, 2, 1):
        plant.report("left", plant.result("left", row, row, [STREAK]))
        plant.commit()
    assert [result.box_mm[1::2] for result in plant.marks] == [(-0.6, 51.2), (99.4, 51.2), (50.6, 48.8)]


def test_a_slow_verdict_is_not_late_on_a_web_that_has_stopped(make_plant):
    plant = make_plant(controller=CONTROLLER)
    plant.pass_row(5)
    plant.report("left", plant.captured("left", 5))
    plant.wait(8)
    plant.report("left", plant.result("left", 5, findings=[SPOT]))
    plant.commit()
    assert [result.late for result in plant.marks] == [False]


def test_a_late_result_is_flagged_and_is_a_fault_until_the_reset(make_plant):
    plant = make_plant(controller=CONTROLLER | {"marker_distance_mm": 200})
    plant.pass_row()
    plant.report("left", plant.captured("left", 1))
    plant.report("right", plant.captured("right", 1), plant.result("right", 1))
    plant.row = 2
    plant.pass_row(5)
    assert (plant.state.faults, plant.state.cleared_mm) == (["late"], 50)  # web without a result is at the marker
    plant.report("left", plant.result("left", 1, number=1, findings=[SPOT]))
    plant.pass_row(3)
    assert ([result.late for result in plant.marks], plant.state.faults) == ([True], ["late"])
    plant.ask("reset")
    assert plant.state.ready


@pytest.mark.parametrize("finding", [STREAK, WRONG], ids=["nozzle", "wrong design"])
def test_a_lasting_fault_requests_a_stop_with_few_results(make_plant, finding):
    plant = make_plant(controller=CONTROLLER)
    plant.pass_row(9, findings=[finding])
    assert not plant.state.stop_requested
    plant.pass_row(21, findings=[finding])
    assert (plant.state.stop_requested, len(plant.marks) <= 15) == (True, True)
    plant.ask("reset")
    plant.pass_row(findings=[finding])
    assert plant.state.stop_requested


def test_a_nozzle_that_shows_only_now_and_then_is_one_lasting_fault(make_plant):
    plant = make_plant()
    for _ in range(4):
        plant.pass_row(findings=[STREAK])
        plant.pass_row(3)
    assert (plant.state.stop_requested, list(plant.alarms)) == (True, ["nozzle 1"])


def test_the_first_rule_that_holds_decides(make_plant):
    rules = [
        {"action": "stop", "min_per_metre": 4},
        {"action": "record", "kinds": ["spot"], "inks": ["Y"]},
        {"action": "mark", "min_size_mm": 1},
        {"action": "warn", "severities": ["major"]},
        {"action": "record", "causes": ["masked"]},
    ]
    plant = make_plant(rules=rules)
    plant.pass_row(unseen=[Unseen(box_px=Box(9, 9, 9, 9), cause="masked")])
    for change in ({"ink": "Y"}, {}, {"box_px": Box(9, 9, 9, 12)}, {}):
        plant.pass_row(findings=[SPOT.model_copy(update=change)])
    plant.pass_row(uninspected="deadline")
    assert [(each.defect, each.action) for each in plant.marks] == [
        (2, "warn"),
        (3, "mark"),
        (4, "stop"),
        (None, "mark"),
    ]


def test_watch_only_marks_and_stops_nothing_and_is_never_ready(make_plant):
    plant = make_plant(controller=CONTROLLER)
    plant.ask("watch_only", on=True)
    plant.pass_row(15, findings=[STREAK])
    plant.pass_row(uninspected="deadline")
    plant.ask("test_mark")
    plant.wait(3)
    plant.restart()
    plant.wait(0.2)
    assert {(each.action, each.watch_only) for each in plant.marks} == {("warn", True)}
    assert (plant.state.watch_only, plant.state.ready, plant.state.stop_requested) == (True, False, False)


def test_results_that_nobody_collects_overrun(make_plant):
    plant = make_plant(controller=CONTROLLER | {"queue_results": 2, "modbus": {}})
    plant.pass_row()
    plant.line.marks.acknowledge(1)
    plant.pass_row(2, findings=[SPOT])
    plant.line.marks.acknowledge(2)
    plant.pass_row(findings=[SPOT.moved(50, 0)])
    assert plant.state.faults == []
    plant.pass_row(findings=[SPOT.moved(90, 0)])
    assert plant.state.faults == ["overrun"]


boxes = st.builds(Box, st.integers(0, 30), st.integers(0, 300), st.integers(1, 20), st.integers(1, 212))
findings = st.lists(
    st.just(STREAK) | st.builds(lambda box: STREAK.model_copy(update={"box_px": box}), boxes), max_size=3
)


@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(st.one_of(findings, st.none()), min_size=1, max_size=8), st.randoms(use_true_random=False))
def test_in_any_order_every_defect_and_gap_is_marked_before_it_is_cleared(tmp_path_factory, monkeypatch, rows, random):
    with Plant(tmp_path_factory.mktemp("plant"), monkeypatch) as plant:
        plant.report("left", *(plant.captured("left", row) for row in range(len(rows))))
        wanted = set()
        for row in random.sample(range(len(rows)), len(rows)):
            cause = "deadline" if rows[row] is None else None
            plant.report("left", plant.result("left", row, row, rows[row] or [], cause))
            plant.commit()
            boxes = [Box(0, 6, 1, 500)] if cause else [finding.box_px for finding in rows[row]]
            wanted |= {500 * row - 6 + y for box in boxes for y in range(box.y, box.bottom)}
            spans = [
                (round(10 * y), round(10 * (y + length))) for _, y, _, length in (each.box_mm for each in plant.marks)
            ]
            assert wanted <= {y for top, bottom in spans for y in range(top, bottom)}
