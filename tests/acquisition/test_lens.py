import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.lens import Lens, Straightener

GRID = np.add.outer(1j * np.arange(200), np.arange(300))


def pattern(points):
    return 128 + 100 * np.sin(points.real / 2.5) * np.cos(points.imag / 3)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(0.98, 1.02), st.floats(-1, 1), st.floats(-0.01, 0.01))
def test_all_within_the_inset_comes_out_straight(scale, degrees, distortion):
    lens = Lens(scale=scale, rotation_degrees=degrees, distortion=distortion)
    seen = np.rint(pattern(lens.straight(GRID, 300, 200))).astype(np.uint8)
    x, y = lens.inset_px(300, 200)
    assert np.abs(Straightener(lens, 300, 200)(seen) - pattern(GRID))[y:-y, x:-x].max() < 4
