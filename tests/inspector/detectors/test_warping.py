import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.detectors.comparison.design import Design, Pose

PLANES = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (400, 400), np.uint8), (0, 0), 1)[None]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.floats(0.3, 1.4) | st.floats(0.93, 1.07), st.floats(-0.05, 0.05), st.floats(-500, 500), st.integers(1, 130))
def test_the_design_is_sampled_as_opencv_would(scale, turn, start, columns):
    matrix = np.array([[scale, turn, start], [-turn, scale, start / 3]])
    sampled = Design(PLANES, (scale, scale), (43, 43)).sample(Pose(matrix, np.zeros((1, 2))), 40, columns, 0)
    wanted = cv2.warpAffine(
        PLANES[0], matrix, (columns, 40), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_WRAP
    )
    assert np.abs(sampled[0].astype(int) - wanted).max() <= 1 + 30 * abs(turn)
