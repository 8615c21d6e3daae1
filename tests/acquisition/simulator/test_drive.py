import numpy as np
import pytest

from acquisition.simulator.drive import Drive
from acquisition.simulator.settings import PressSettings


def test_the_web_stops_crawls_and_reverses():
    changes = [{"at_seconds": at, "speed_mm_per_second": speed} for at, speed in ((2.5, 0), (4, -10), (6, 5))]
    drive = Drive(PressSettings(capture_pitch_mm=10, speed_mm_per_second=10, speed_changes=changes))
    triggers = drive.triggers(0)
    assert [next(triggers) for _ in range(7)] == [(0, 0), (1, 1), (2, 2), (4.5, 2), (5.5, 1), (7, 1), (9, 2)]
    assert (next(drive.triggers(5)), drive.position_mm(5), drive.speed_mm_per_second(5)) == ((5.5, 1), 15, -10)


def test_a_stalled_encoder_triggers_nothing_and_loses_those_counts(small_press):
    press = small_press(capture_pitch_mm=5, faults=[{"kind": "stalled_encoder", "first_capture": 1, "last_capture": 2}])
    assert [len(press.capture(1, number)) for number in range(4)] == [4, 0, 0, 4]
    assert [press.settings.encoder_counts(number, 0) for number in (0, 3)] == [0, 5000]


def test_a_loop_repeats_its_frames_and_its_truth_at_new_positions(small_press, tmp_path):
    drop = {"placed": [{"kind": "drop", "x_mm": 3, "y_mm": 7}]}
    weak = [{"kind": "weak_flash", "first_capture": 7}]
    press = small_press(capture_pitch_mm=5, defects=drop, loop={"captures": 3, "folder": tmp_path}, faults=weak)
    first, again, dim = (press.capture(0, number)[0] for number in (1, 4, 7))
    assert np.array_equal(first.pixels, small_press(capture_pitch_mm=5, defects=drop).capture(0, 1)[0].pixels)
    assert np.array_equal(first.pixels, again.pixels)
    assert (again.position_mm, dim.pixels.mean() / first.pixels.mean()) == pytest.approx((20, 0.5), abs=0.05)
    assert [round(y + height / 2) for _, y, _, height in (each.box_mm for each in press.defects_between(10, 45))] == [
        22,
        37,
    ]
