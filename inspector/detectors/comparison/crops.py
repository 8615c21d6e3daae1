"""A finding as a small picture, for the second stage."""

import cv2
import numpy as np

from acquisition.patch import Box, Planes, to_planes
from inspector.detectors.comparison.arrays import Floats, floats, mixed, typical_size
from inspector.detectors.comparison.scales import Survey

CROP_PX = 32
GREY, NOISE_LEVELS = 128, 12


def _around(planes: Planes | Floats, box: Box, side: int) -> Floats:
    """Mirrored where it reaches beyond the patch."""
    top, left = box.y + (box.height - side) // 2, box.x + (box.width - side) // 2
    part = planes[:, max(top, 0) : top + side, max(left, 0) : left + side]
    above, before = max(-top, 0), max(-left, 0)
    padding = (0, 0), (above, side - above - part.shape[1]), (before, side - before - part.shape[2])
    return floats(np.pad(part, padding, "symmetric"))


def crop(patch: Planes, found: Survey, box: Box) -> Planes:
    """Two grey planes: the difference, bright where the finding is, and the design there. Both are in noise units."""
    step = 1 + 3 * max(box.width, box.height) // (2 * CROP_PX)
    seen, wanted = (
        floats(
            [cv2.resize(p, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA) for p in _around(a, box, step * CROP_PX)]
        )
        for a in (patch, found.expected)
    )
    evidence = mixed(found.filters.matrix, seen - wanted)
    evidence /= floats([max(typical_size(plane.ravel()), 1 / step) for plane in evidence])[:, None, None]
    half_height, half_width = (max(1, side // (2 * step)) for side in (box.height, box.width))
    middle = CROP_PX // 2
    lean = (
        evidence[:, middle - half_height : middle + half_height, middle - half_width : middle + half_width] ** 3
    ).sum(axis=(1, 2))
    fault = int(np.abs(lean).argmax())
    design = mixed(found.filters.matrix[fault : fault + 1], wanted)[0]
    design = np.arcsinh((design - np.median(design)) / 4) * 2
    return to_planes(GREY + NOISE_LEVELS * np.sign(lean[fault]) * np.stack([evidence[fault], design]))
