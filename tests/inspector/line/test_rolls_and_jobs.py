import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from acquisition.stream.messages import Crop, Presence
from inspector.outputs.zeromq import standing_defects
from inspector.recipe.store import recipe_hash
from tests.line_kit import tiny_recipe
from tests.plant_kit import ROW_M2, SPOT, STREAK, Plant


def areas(roll):
    return [roll[f"{state}_m2"] / ROW_M2 for state in ("good", "defective", "uninspected")]


def test_a_roll_starts_and_ends_at_its_position_and_every_area_has_a_state(make_plant):
    plant = make_plant()
    plant.pass_row(2)
    assert plant.ask("start_roll", name="A-17", at_mm=125).at_mm == 125
    plant.ask("end_roll", at_mm=325)
    plant.pass_row(findings=[SPOT], crops=[Crop(box_px=(0, 0, 40, 40), png=b"picture")])
    plant.pass_row(2, uninspected="deadline")
    plant.pass_row(3)
    before, roll, after = (plant.roll(number) for number in (1, 2, 3))
    assert [(each["name"], each["length_mm"], bool(each["ended_at"])) for each in (before, roll, after)] == [
        ("", 125, True),
        ("A-17", 200, True),
        ("", 75, False),
    ]
    assert (areas(before), areas(roll)) == (pytest.approx([2.25, 0.25, 0]), pytest.approx([2.75, 0.25, 1]))
    assert [(defect["y_mm"], defect["kind"]) for defect in before["defects"]] == [(101, "spot")]
    assert roll["uninspected"] == [
        {"x_mm": 0, "y_mm": 25, "width_mm": 50, "length_mm": 100, "camera": "left", "cause": "deadline"}
    ]
    assert plant.rows("SELECT defect, y_px, png FROM crops") == [(1, 994, b"picture")]
    assert [(event.id, event.ended) for event in plant.of_type("roll")] == [(1, 0), (2, 0), (1, 1), (3, 0), (2, 1)]
    assert ("test", "start_roll", '{"at_mm":125.0,"name":"A-17"}') in plant.rows("SELECT who, what, detail FROM audit")


def test_web_that_the_cameras_have_seen_cannot_be_planned(make_plant):
    plant = make_plant()
    plant.pass_row(3)
    assert plant.ask("start_roll", name="late", at_mm=100).error == "passed"
    assert plant.ask("start_roll", name="next").at_mm == 150 + 500 * 0.5


def test_a_dead_nozzle_across_a_change_of_rolls_is_in_both_records(make_plant):
    plant = make_plant()
    plant.ask("start_roll", name="B", at_mm=100)
    plant.pass_row(4, findings=[STREAK])
    assert [[defect["id"] for defect in plant.roll(number)["defects"]] for number in (1, 2)] == [[1], [1]]


def test_a_job_changes_only_once_every_worker_has_confirmed_its_hash(make_plant, tmp_path):
    teak = recipe_hash(tiny_recipe(tmp_path / "teak", b"teak"))
    plant = make_plant(jobs={7: tmp_path / "teak"})
    plant.pass_row()
    oak = plant.state.recipe
    assert [plant.ask(*asked[:1], job=asked[1]).error for asked in (("change_job", 7), ("prepare_job", 8))] == [
        "not_prepared",
        "unknown_job",
    ]
    plant.ask("prepare_job", job=7)
    plant.wait(0.1)
    plant.line.jobs.attend(b"slow", Presence(recipes=[oak], failures={teak: "disk full"}), plant.line.now)
    assert plant.ask("change_job", job=7).message == "1 of 2 workers have confirmed job 7: disk full"
    plant.line.jobs.attend(b"slow", Presence(recipes=[oak, teak], failures={}), plant.line.now)
    assert (plant.state.next_recipe, plant.state.next_job_ready) == (teak, True)
    assert plant.ask("change_job", job=7, at_mm=125).error is None
    assert [leg.recipe for leg in plant.line.receipt(1, 0).legs] == [oak, teak]

    plant.pass_row(3, recipe=oak, findings=[SPOT])  # a camera that never heard of it
    plant.pass_row(2, recipe=teak)
    assert [(gap["y_mm"], gap["length_mm"], gap["cause"]) for gap in plant.roll()["uninspected"]] == [
        (100, 50, "job_change"),
        (150, 50, "recipe_mismatch"),
    ]
    assert len(plant.of_type("defect")) == 1
    assert [(each["y_mm"], each["job"], each["recipe"]) for each in plant.roll()["jobs"]] == [
        (0, 1, oak),
        (125, 7, teak),
    ]
    assert (plant.state.job, plant.line.wanted().recipes) == (7, [teak])


def test_set_up_is_waste_without_alarms_or_faults(make_plant):
    plant = make_plant()
    plant.pass_row()
    plant.ask("setup", on=True, at_mm=50)
    plant.pass_row(2, uninspected="setup")
    plant.pass_row(70, uninspected="dead_flash")
    assert (plant.state.setup, plant.state.ready, plant.state.faults, plant.alarms) == (True, False, [], {})
    assert {gap["cause"] for gap in plant.roll()["uninspected"]} == {"setup"}
    assert {result.action for result in plant.of_type("result")} == {"mark"}


def test_a_kill_loses_nothing_and_repeats_nothing(make_plant):
    plant = make_plant()
    plant.ask("start_roll", name="C")
    plant.pass_row(2, findings=[STREAK])
    plant.report("left", plant.captured("left", 2))
    plant.commit()
    uncommitted = plant.report("left", plant.result("left", 2, findings=[STREAK, SPOT]))
    plant.restart()
    for _ in range(2):
        plant.line.enter(uncommitted)
        plant.commit()
    assert [(each.id, each.kind, each.box_px.height) for each in standing_defects(plant.events)] == [
        (1, "nozzle", 1512),
        (2, "spot", 5),
    ]
    assert [result.box_mm[1] for result in plant.of_type("result") if result.defect == 1] == [-0.6, 50.6, 100.6]
    assert (plant.state.roll_name, areas(plant.roll(2))) == ("C", pytest.approx([1, 1.5, 0]))
    status = plant.line.status()
    assert (status.patches_captured, status.patches_inspected, status.patches_pending) == (1, 1, 0)


def test_one_camera_far_behind_is_uninspected_and_all_of_them_start_a_new_record(make_plant):
    plant = make_plant()
    plant.ask("start_roll", name="D")
    plant.pass_row(5)
    plant.restart_camera("left")
    plant.report("left", plant.captured("left", 0), plant.result("left", 0))
    assert [(event.camera, event.cause) for event in plant.commit() if event.type == "uninspected"] == [
        ("left", "position_behind")
    ]
    plant.restart_camera("right")
    plant.row = 1
    plant.pass_row(3)
    old, new = plant.roll(2), plant.roll(3)
    assert (old["length_mm"], bool(old["ended_at"]), new["name"], new["from_mm"]) == (250, True, "D", 50)
    assert areas(new) == pytest.approx([3, 0, 0])


def test_a_reset_keeps_what_was_planned_and_drops_verdicts_on_the_old_positions(make_plant):
    plant = make_plant()
    plant.pass_row(9)
    plant.ask("start_roll", name="next", at_mm=600)
    plant.report("left", plant.captured("left", 9))
    late, plant.row = plant.result("left", 9, findings=[SPOT]), 0
    plant.pass_row(2)
    plant.report("left", late)
    plant.pass_row(2)
    assert plant.rows("SELECT name, top_px FROM rolls ORDER BY id") == [("", 0), ("", 0), ("next", 1000)]
    assert plant.of_type("defect") == []


def test_web_that_one_camera_saw_before_the_first_to_report_is_uninspected_for_that_one(make_plant):
    plant = make_plant()
    for camera, rows in ("left", [2]), ("right", range(3)):
        for row in rows:
            plant.report(camera, plant.captured(camera, row), plant.result(camera, row))
    plant.commit()
    assert areas(plant.roll()) == pytest.approx([2, 0, 1])


def test_a_prepared_job_that_is_gone_does_not_keep_the_line_from_starting(make_plant, tmp_path):
    plant = make_plant(jobs={2: tiny_recipe(tmp_path / "teak", b"teak")})
    plant.ask("prepare_job", job=2)
    plant.commit()
    (tmp_path / "teak" / "recipe.json").unlink()
    plant.restart()
    assert plant.state.next_job is None


def test_another_rig_on_the_same_store_starts_a_new_record(make_plant):
    plant = make_plant()
    plant.pass_row(2)
    plant.report("left", plant.captured("left", 2))
    plant.commit()
    plant.restart(rig=plant.config.rig.model_copy(update={"web_width_mm": 90}))
    plant.commit()
    assert (bool(plant.roll()["ended_at"]), areas(plant.roll())) == (True, pytest.approx([2, 0, 1]))


ACTIONS = ["row", "defect", "void", "skip", "roll", "kill", "camera", "silence"]


@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(ACTIONS), max_size=12))
def test_whatever_happens_the_rolls_account_for_the_whole_web(tmp_path_factory, monkeypatch, actions):
    with Plant(tmp_path_factory.mktemp("plant"), monkeypatch, deadline_seconds=0.2) as plant:
        plant.pass_row()
        for action in actions:
            plant.row += action == "skip"
            if action == "roll":
                plant.ask("start_roll", name="next")
            elif action == "kill":
                plant.restart()
            elif action == "camera":
                plant.restart_camera("right")
            plant.alive = {"left"} if action == "silence" else {"left", "right"}
            left = {"defect": {"findings": [SPOT]}, "void": {"uninspected": "deadline"}}.get(action, {})
            plant.pass_row(seconds=1.5 if action == "silence" else 0.1, **left)
        plant.line.close()
        plant.commit()
        rolls = [plant.roll(number) for (number,) in plant.rows("SELECT id FROM rolls")]
    assert sum(roll["length_mm"] for roll in rolls) == pytest.approx(50 * plant.row)
    for roll in rolls:
        assert sum(areas(roll)) == pytest.approx(roll["length_mm"] / 50)
        gaps_m2 = sum(gap["width_mm"] * gap["length_mm"] for gap in roll["uninspected"]) / 1e6
        assert gaps_m2 == pytest.approx(roll["uninspected_m2"])
    assert sum(areas(roll)[2] for roll in rolls) == pytest.approx(
        actions.count("skip") + (actions.count("void") + actions.count("silence")) / 2
    )
    assert sum(len(roll["defects"]) for roll in rolls) == actions.count("defect")
