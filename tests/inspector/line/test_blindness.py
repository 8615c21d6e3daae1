"""What keeps a camera from seeing, or the line from knowing where the web is."""

import pytest

from acquisition.images import read_image
from acquisition.patch import Phase
from acquisition.stream.messages import Result, Trigger
from inspector.line.lighting import under_a_weak_flash
from inspector.recipe.loading import Recipe
from tests.line_kit import place
from tests.plant_kit import SPOT
from tests.print_kit import printed

CONTROLLER = {"marker_distance_mm": 20_000}


def running(make_plant, **settings):
    plant = make_plant(controller=CONTROLLER, **settings)
    plant.speed = 500
    plant.pass_row(30)
    plant.ask("latch", counts=0)
    assert plant.state.ready
    return plant


def uninspected_mm(roll, cause):
    return sum(gap["length_mm"] for gap in roll["uninspected"] if (gap["camera"], gap["cause"]) == ("left", cause))


@pytest.mark.parametrize("cause", ["out_of_focus", "dead_flash", "saturated"])
def test_a_blind_camera_is_a_fault_for_a_time_and_an_alarm_until_it_sees(make_plant, cause):
    plant = make_plant()
    plant.pass_row(uninspected=cause)
    assert plant.state.faults == ["blind"]
    plant.wait(10)
    assert (plant.state.faults, plant.alarms[f"{cause} left"].active) == ([], True)
    plant.pass_row(40)
    assert not plant.alarms[f"{cause} left"].active


def test_what_stands_still_in_the_frame_is_dirt_until_it_is_gone(make_plant):
    plant = make_plant()
    plant.pass_row(6, findings=[SPOT])
    plant.pass_row(6)
    assert len(plant.of_type("defect")) == 2
    assert [round(gap["y_mm"] / 50) for gap in plant.roll()["uninspected"]] == [2, 3, 4, 5, 6, 7, 8]
    assert "dirty_lens left" in plant.alarms


@pytest.mark.parametrize("flash", [0, 1, 2, 3, None])
def test_a_weak_flash_is_told_from_too_much_ink(job, flash):
    def is_weak(**press):
        patch = read_image(printed(job, **press)[0][0]).planes[:, :512, :512].copy()
        (seen,) = Recipe(job / "recipe").detector().inspect([patch], [None])
        assert seen.findings
        return under_a_weak_flash(
            Result(number=0, place=place("left", 0), uninspected=None, findings=seen.findings, inks=seen.inks)
        )

    assert is_weak(faults=[{"kind": "weak_flash", "flash": flash} if flash is not None else {"kind": "weak_flash"}])
    if flash in (1, 2):
        assert not is_weak(placed=[{"kind": "drift", "ink": "CMY"[flash], "y_mm": 50, "size_mm": 120, "strength": 1.5}])


def test_a_stop_and_a_reversal_are_no_fault(make_plant):
    plant = running(make_plant)
    for speed, seconds in (0, 5), (-100, 5), (100, 5):
        plant.speed = speed
        plant.wait(seconds)
        assert plant.state.faults == []
    plant.speed = 500
    plant.pass_row(80)
    assert (plant.state.ready, plant.roll()["uninspected"]) == (True, [])


@pytest.mark.parametrize("keeps_counting", [False, True])
def test_a_dead_encoder_does_not_look_like_a_stopped_web(make_plant, keeps_counting):
    plant = running(make_plant)
    plant.wait(4)
    assert ("encoder" in plant.state.faults, plant.alarms["encoder"].active) == (True, True)
    assert plant.marks[0].cause == "encoder"
    plant.row += 40 * keeps_counting
    plant.pass_row(30)
    assert sum(uninspected_mm(plant.roll(), cause) for cause in ("encoder", "not_captured")) == pytest.approx(
        2000, abs=120
    )
    assert plant.state.faults == ([] if keeps_counting else ["not_latched"])
    assert plant.state.roll == (1 if keeps_counting else 2)


def test_a_stall_of_two_captures_is_noticed_afterwards(make_plant):
    plant = running(make_plant)
    plant.wait(0.2)
    plant.pass_row(60)
    gaps = plant.roll()["uninspected"]
    assert {gap["cause"] for gap in gaps} == {"encoder"}
    assert min(gap["y_mm"] for gap in gaps) < 1500 < max(gap["y_mm"] + gap["length_mm"] for gap in gaps)
    assert not plant.state.latched


def test_an_encoder_that_slips_leaves_that_web_uninspected(make_plant):
    plant = running(make_plant)
    plant.speed = 600
    plant.pass_row(100)
    assert plant.state.faults == ["encoder", "not_latched"]
    assert uninspected_mm(plant.roll(), "encoder") == pytest.approx(100 * 50, abs=100)
    plant.speed = 500
    plant.pass_row(130)
    assert plant.state.faults == ["not_latched"]


def test_a_slip_is_no_fault_once_the_web_stands(make_plant):
    plant = running(make_plant)
    plant.speed = 600
    plant.pass_row(50)
    plant.speed = 0
    plant.wait(3)
    assert plant.state.faults == ["not_latched"]


def test_an_encoder_that_jumps_back_is_no_reversal(make_plant):
    plant = running(make_plant)
    plant.pass_row(70)
    for row in range(40):  # the cameras skip what they take for web that passes again
        plant.triggers = dict.fromkeys(plant.alive, Trigger(y_px=500 * row, at=plant.time + 0.1))
        plant.wait(0.1)
        if plant.line.receipt(1, 0).origins:
            break
    assert uninspected_mm(plant.roll(), "encoder") == pytest.approx(50 * (row + 1), abs=100)
    assert (bool(plant.roll()["ended_at"]), plant.state.latched) == (True, False)


def test_what_dead_cameras_never_sent_is_uninspected_by_the_controllers_speed(make_plant):
    plant = running(make_plant, deadline_seconds=1)
    plant.alive = set()
    plant.wait(2)
    assert (plant.state.faults, plant.state.cleared_mm) == (["camera_silent"], 1500)
    plant.wait(5)
    assert uninspected_mm(plant.roll(), "camera_silent") == pytest.approx(4 * 500, abs=120)
    assert plant.alarms["camera_silent left"].active


def test_counts_lost_without_a_controllers_speed_show_as_a_jump_of_the_design(make_plant):
    plant = make_plant()
    for row in range(12):
        plant.pass_row(phase=Phase(row_px=(500 * row + 200 * (row >= 7)) % 1800, repeat_px=1800))
    assert [(gap["cause"], gap["y_mm"], gap["length_mm"]) for gap in plant.roll()["uninspected"]] == [
        ("design_jump", 350, 50)
    ]
