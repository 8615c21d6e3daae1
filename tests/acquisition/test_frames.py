from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.camera import FRAME_ID_PERIOD
from acquisition.frames import ArrivalClock, Unwrapper


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 65_535), st.lists(st.integers(-32_000, 32_000)))
def test_a_wrapping_counter_is_followed_both_ways(start, steps):
    counts = list(accumulate(steps, initial=start))
    unwrap = Unwrapper(65_536)
    assert [unwrap(count % 65_536) for count in counts] == counts


def test_frame_ids_that_skip_zero_have_no_gap():
    unwrap = Unwrapper(FRAME_ID_PERIOD)
    assert [unwrap(frame_id) for frame_id in (65_534, 65_535, 1, 3)] == [65_534, 65_535, 65_536, 65_538]


def test_a_frame_that_waited_in_its_buffer_keeps_its_time():
    arrival = ArrivalClock()
    fetched = [(5, 100.0), (6, 102.5), (7, 102.6), (8, 103.0), (0, 104.0), (0, 105.0)]
    assert [round(arrival(*frame), 2) for frame in fetched] == [100, 101, 102, 103, 104, 105]
