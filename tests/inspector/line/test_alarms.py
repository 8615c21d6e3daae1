from acquisition.patch import Box
from inspector.heads import Heads
from inspector.line.print_faults import FLOOD_ALARMS
from tests.plant_kit import SPOT, STREAK


def life(alarm):
    return alarm.active, alarm.acknowledged, alarm.shelved_until is not None


def test_a_long_dead_nozzle_is_one_alarm_that_outlives_a_stop_and_a_restart(make_plant):
    plant = make_plant(heads=Heads(nozzles=100))
    plant.pass_row(30, findings=[STREAK])
    plant.ask("acknowledge_alarm", id=1)
    plant.wait(10)
    plant.restart()
    plant.pass_row(30, findings=[STREAK])
    (alarm,) = plant.alarms.values()
    assert (alarm.id, alarm.priority, life(alarm)) == (1, "high", (True, True, False))
    assert alarm.text == "magenta, head 3, nozzle 37: purge the head"
    plant.pass_row(60)
    assert (plant.alarms, plant.rows("SELECT id, active, acknowledged FROM alarms")) == ({}, [(1, 0, 1)])
    assert len(plant.of_type("alarm")) <= 5


def test_an_alarm_that_has_cleared_waits_for_its_acknowledgement(make_plant):
    plant = make_plant()
    plant.pass_row(findings=[SPOT])
    plant.pass_row(60)
    assert (life(plant.alarms["spot C"]), plant.state.unacknowledged_alarms) == ((False, False, False), 1)
    assert [plant.ask("acknowledge_alarm", id=1).error for _ in range(2)] == [None, "unknown_alarm"]


def test_a_shelved_alarm_withholds_no_result_and_comes_back(make_plant):
    plant = make_plant()
    plant.pass_row(2, findings=[SPOT])
    plant.ask("acknowledge_alarm", id=1)
    plant.ask("shelve_alarm", id=1, seconds=5)
    plant.pass_row(findings=[SPOT.moved(50, 0)])
    plant.wait(4)
    assert (len(plant.of_type("result")), plant.state.unacknowledged_alarms) == (3, 0)
    plant.wait(1)
    assert (life(plant.alarms["spot C"]), plant.alarms["spot C"].count) == ((True, False, False), 3)


def test_a_head_that_is_out_is_a_flood_and_the_stop_stands_apart(make_plant):
    plant = make_plant()
    streaks = [STREAK.model_copy(update={"box_px": Box(x, 0, 2, 512)}) for x in range(0, 500, 20)]
    plant.pass_row(2, findings=streaks)
    assert (len(plant.alarms), plant.alarms["flood"].count) == (FLOOD_ALARMS + 1, len(streaks) - FLOOD_ALARMS)
    plant.pass_row(10, findings=streaks)
    assert (len(plant.alarms), plant.alarms["flood stop"].priority) == (FLOOD_ALARMS + 2, "high")
