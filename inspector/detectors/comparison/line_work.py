"""Line work: flat areas with hard edges, which lie a little off everywhere and are never quite straight."""

import cv2
import numpy as np

from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Floats, blurred, floats, halved, quantile

LEAST_EDGE_LEVELS = 60  # between the neighbours of a pixel on a hard edge
RAGGED_QUANTILE, RAGGED_SHARE = 0.9, 0.12  # of an edge's height; grain and blur alone leave less
FLAT_SHARE = 0.5  # of the pixels equal their neighbour; a camera's noise leaves far fewer
LEAST_SPREAD_SHARE = 0.03
FLOW_STEP_PX, FLOW_WINDOW_PX = 4, 20
FLOW_BLURS_PX = (3.0, 3.0, 2.0, 1.2)

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def ragged_edge_levels(patch: Planes, expected: Floats) -> float | None:
    """The height of the patch's edges, if it is line work whose edges stray."""
    like_the_next = (patch[:, ::37, :-1] == patch[:, ::37, 1:]).all(axis=0)
    if np.count_nonzero(like_the_next) <= FLAT_SHARE * like_the_next.size:
        return None
    here, wanted = np.s_[:, 1:-1:3, 1:-1:3], expected
    heights = np.abs(wanted[:, 2::3, 1:-1:3] - wanted[:, :-2:3, 1:-1:3]) + np.abs(
        wanted[:, 1:-1:3, 2::3] - wanted[:, 1:-1:3, :-2:3]
    )
    edges = heights > LEAST_EDGE_LEVELS
    if not edges.any():
        return None
    ragged = quantile(np.abs(patch[here] - expected[here])[edges] / heights[edges], RAGGED_QUANTILE) > RAGGED_SHARE
    return float(np.ptp(expected[here], axis=(1, 2)).max()) if ragged else None


def _flow(seen: Floats, wanted: Floats) -> Floats:
    """In x and y, the smooth move of `wanted` onto `seen`. Edges that all grew alike do not count as moved."""
    gx, gy = (floats(cv2.Sobel(wanted, -1, *order, ksize=1, scale=0.5)) for order in ((1, 0), (0, 1)))
    slope = np.hypot(gx, gy)
    difference = (seen - wanted).clip(-2 * slope, 2 * slope)  # a defect pulls no harder than an edge 2 px off
    terms = gx, gy, slope, difference
    sums = np.empty((*halved(gx[None], 2).shape[1:], 3, 4), np.float32)
    for row in range(3):
        for column in range(row, 4):
            sums[..., row, column] = blurred(
                halved((terms[row] * terms[column])[None], 2)[0], FLOW_WINDOW_PX / FLOW_STEP_PX
            )
            if column < 3:
                sums[..., column, row] = sums[..., row, column]
    stiffness = floats(np.diag([1, 1, 4]) * (0.05 * sums[..., 2, 2].mean() + 1e-3))
    moves = np.linalg.solve(sums[..., :3] + stiffness, sums[..., 3:])[..., :2, 0]
    return floats([cv2.resize(moves[..., axis].copy(), seen.shape[::-1]) for axis in range(2)])


def within_a_pixel(patch: Floats, expected: Floats) -> Floats:
    """The patch, as far as the design explains it when it bends smoothly and each edge may stray by a pixel."""
    places = np.indices(patch.shape[1:], np.float32)[::-1].copy()
    seen, wanted = patch.sum(axis=0), expected.sum(axis=0)

    def moved(plane: Floats) -> Floats:
        return floats(cv2.remap(plane, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    for blur_px in FLOW_BLURS_PX:
        places += _flow(blurred(seen, blur_px), blurred(moved(wanted), blur_px))
    bent = zip(patch, map(moved, expected), strict=True)
    explained = np.stack(
        [plane.clip(cv2.erode(design, _NEIGHBOURS), cv2.dilate(design, _NEIGHBOURS)) for plane, design in bent]
    )
    # What the bend brings in from outside is unknown here, and lies in the margin that the next patch overlaps.
    last = np.array(patch.shape[:0:-1])[:, None, None] - 1
    return floats(np.where(((places < 1) | (places > last - 1)).any(axis=0), patch, explained))
