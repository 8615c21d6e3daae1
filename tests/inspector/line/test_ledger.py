import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.patch import Box
from inspector.line.ledger import Ledger, Uninspected

LANES = {"left": (0, 100), "right": (100, 200)}


def capture(ledger, camera, row, now=0.0):
    return ledger.capture(camera, {(0, row): Box(LANES[camera][0], row * 100, 100, 100)}, 0.0, now)


def test_the_cleared_position_waits_for_every_patch_of_every_lane():
    ledger = Ledger(LANES, 5)
    assert ledger.cleared_px is None
    for row in range(3):
        capture(ledger, "left", row)
        ledger.settle("left", (0, row), "good")
    assert ledger.cleared_px == 0
    for row in range(3):
        capture(ledger, "right", row)
    cleared = []
    for row in (1, 0, 2):
        ledger.settle("right", (0, row), "good")
        cleared.append(ledger.cleared_px)
    assert cleared == [0, 200, 300]
    assert ledger.settle("right", (0, 2), "good") is None
    assert ledger.area_px["good"] == 200 * 300


def test_what_a_camera_skips_or_starts_after_is_uninspected():
    ledger = Ledger(LANES, 5)
    assert capture(ledger, "left", 0) == []
    assert capture(ledger, "left", 3) == [Uninspected("left", Box(0, 100, 100, 200), "not_captured")]
    assert capture(ledger, "right", 1) == [Uninspected("right", Box(100, 0, 100, 100), "not_captured")]
    assert ledger.close() == [Uninspected("right", Box(100, 200, 100, 200), "stopped")]


def test_a_silent_camera_is_written_off_as_the_others_advance_and_stays_so():
    ledger, gaps = Ledger(LANES, 5), []
    for row in range(10):
        capture(ledger, "left", row, now=row)
        ledger.settle("left", (0, row), "good")
        gaps += ledger.watch(now=row)
    assert gaps == [Uninspected("right", Box(100, row * 100, 100, 100), "camera_silent") for row in range(4)]
    assert ledger.cleared_px == 400
    capture(ledger, "right", 0, now=10)
    assert ledger.settle("right", (0, 0), "good").area_px == 0


def test_a_stopped_web_is_no_gap():
    ledger = Ledger(LANES, 5)
    capture(ledger, "left", 0)
    ledger.capture("right", {(0, 0): Box(100, 3, 100, 100)}, 0.0, 0.0)
    assert [gap for now in range(20) for gap in ledger.watch(now)] + ledger.close() == []


cores = st.builds(Box, st.integers(-5, 25), st.integers(0, 60), st.integers(1, 20), st.integers(1, 20))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(cores, min_size=1, max_size=4), min_size=1, max_size=6))
def test_every_pixel_is_counted_once_and_is_good_only_under_a_core(captures):
    ledger = Ledger({"only": (0, 20)}, 5)
    answered, gaps, cleared = np.zeros((80, 20), bool), np.zeros((80, 20), int), []
    for index, boxes in enumerate(captures):
        for _, gap, _ in ledger.capture("only", {(index, n): box for n, box in enumerate(boxes)}, 0.0, 0.0):
            gaps[gap.y : gap.bottom, gap.x : gap.right] += 1
        for box in boxes:
            answered[box.y : box.bottom, max(box.x, 0) : max(box.right, 0)] = True
    for patch_id in ledger.pending("only"):
        ledger.settle("only", patch_id, "good")
        cleared.append(ledger.cleared_px)
    top, bottom = min(box.y for box in captures[0]), max(box.bottom for boxes in captures for box in boxes)
    assert (answered | (gaps == 1))[top:bottom].all()
    assert dict(ledger.area_px) == {
        "good": (gaps[top:bottom] == 0).sum(),
        "uninspected": gaps.sum(),
        "defective": 0,
        "pending": 0,
    }
    assert (cleared, cleared[-1]) == (sorted(cleared), bottom)
