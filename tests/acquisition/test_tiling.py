import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.patch import PATCH_PX, Box
from acquisition.tiling import OVERLAP_PX, tile

sides = st.integers(1, 2600)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(sides, sides)
def test_cores_cover_the_image_once_and_lie_in_their_patches(rows, columns):
    cover = np.zeros((1, rows, columns), np.uint8)
    for box, core in tile(rows, columns):
        assert box.cut(cover).shape == (1, min(rows, PATCH_PX), min(columns, PATCH_PX))
        assert box.union(core) == box
        core.cut(cover)[:] += 1
    assert (cover == 1).all()


@settings(derandomize=True, deadline=None)
@given(st.integers(OVERLAP_PX, 9000), st.data())
def test_no_seam_cuts_a_small_defect(side, data):
    x, y = (data.draw(st.integers(0, side - OVERLAP_PX)) for _ in "xy")
    assert any(box.union(Box(x, y, OVERLAP_PX, OVERLAP_PX)) == box for box, _ in tile(side, side))
