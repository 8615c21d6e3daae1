import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.patch import Box, Unseen, unseen_in_core

boxes = st.builds(Box, st.integers(0, 30), st.integers(0, 30), st.integers(1, 30), st.integers(1, 30))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.builds(Unseen, box_px=boxes, cause=st.sampled_from(["masked", "not_taught"])), max_size=6), boxes)
def test_each_unseen_pixel_of_a_core_counts_once(parts, core):
    patch, wanted, counted = Box(3, 5, 60, 60), np.zeros((1, 70, 70), int), np.zeros((1, 70, 70), int)
    for part in parts:
        part.box_px.moved(3, 5).cut(wanted)[:] = 1
    for part in unseen_in_core(parts, patch, core):
        part.box_px.cut(counted)[:] += 1
    assert np.array_equal(core.cut(counted), core.cut(wanted))
    assert counted.sum() == core.cut(counted).sum()
