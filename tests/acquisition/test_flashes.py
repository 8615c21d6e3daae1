import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.flashes import FlashGrouper
from acquisition.frames import Frame

PITCH_PX = 480


def frames(number, flashes=(0, 1, 2, 3)):
    return [Frame(flash, number * PITCH_PX + 2.3 * flash, [], arrived_at=0) for flash in flashes]


def verdicts(grouper, arriving):
    return [(round(group.y_px / PITCH_PX), group.fault) for frame in arriving for group in grouper.add(frame)]


@pytest.mark.parametrize(
    ("flashes", "fault"),
    [
        ((0, 1, 2, 3), None),
        ((1, 2, 3), "missing_frame"),
        ((0, 1, 3), "missing_frame"),
        ((0, 1, 2), "missing_frame"),
        ((0, 0, 1, 2, 3), "flash_order"),
        ((0, 1, 1, 3), "missing_frame"),
        ((1, 0, 2, 3), "flash_order"),
        ((0, 1, 3, 2), "flash_order"),
        ((0, 1, 7, 2, 3), "flash_order"),
        ((0, 1, 2, 3, 3), None),  # the capture was whole, and had gone, before its last frame came again
    ],
)
def test_a_fault_voids_its_own_capture_alone(make_rig, flashes, fault):
    arriving = frames(0) + frames(1, flashes) + frames(2)
    assert verdicts(FlashGrouper(make_rig()), arriving) == [(0, None), (1, fault), (2, None)]


def test_halves_of_two_captures_do_not_make_one(make_rig):
    arriving = frames(0, (0, 1)) + frames(1, (2, 3)) + frames(2)
    assert verdicts(FlashGrouper(make_rig()), arriving) == [(0, "encoder"), (2, None)]


@pytest.mark.parametrize("flash", range(4))
def test_a_wild_encoder_value_does_not_move_the_void(make_rig, flash):
    arriving = frames(0) + frames(1)
    arriving[flash] = Frame(flash, 1e6, [], arrived_at=0)
    assert verdicts(FlashGrouper(make_rig()), arriving) == [(0, "encoder"), (1, None)]


def test_an_unfinished_group_is_voided_after_the_timeout_and_only_once(make_rig):
    grouper = FlashGrouper(make_rig(flash_timeout_seconds=2))
    assert verdicts(grouper, frames(0, (0, 1))) == []
    assert grouper.expire(now=1.9) == []
    assert [group.fault for group in grouper.expire(now=2.1)] == ["missing_frame"]
    assert verdicts(grouper, frames(0, (2, 3)) + frames(1)) == [(1, None)]


def test_a_stuck_sequencer_does_not_fill_the_memory(make_rig):
    assert len(verdicts(FlashGrouper(make_rig()), frames(0, [0] * 80))) == 10


@settings(derandomize=True, deadline=None)
@given(st.lists(st.just([0, 1, 2, 3]) | st.lists(st.integers(0, 3), max_size=6), max_size=8))
def test_whole_captures_always_pass_and_no_mixed_one_does(make_rig, captures):
    grouper = FlashGrouper(make_rig())
    arriving = [frame for number, flashes in enumerate(captures) for frame in frames(number, flashes)]
    passed = [group.frames for frame in arriving for group in grouper.add(frame) if not group.fault]
    assert all(group == frames(round(group[0].y_px / PITCH_PX)) for group in passed)
    assert all(frames(number) in passed for number, flashes in enumerate(captures) if flashes == [0, 1, 2, 3])
