"""Line work: two tones with hard edges, which lie a little off everywhere and are never quite straight."""

from itertools import product

import cv2
import numpy as np

from acquisition.kernels import F, kernel
from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Floats, blurred, floats, quantile

LEAST_EDGE_LEVELS = 60  # between the neighbours of a pixel on a hard edge
RAGGED = (0.9, 0.12), (0.995, 0.5)  # quantiles, and shares of an edge's height; grain and blur alone leave less
TWO_TONE_LEVELS, TWO_TONE_SHARE = 25, 0.8  # of the pixels at edges lie this near to the darkest or the lightest
STROKE_SHARE = 0.45  # of an edge's height; a fainter stroke of the design need not show in two tones
FLAT_SHARE = 0.5  # of the pixels equal their neighbour; a camera's noise leaves far fewer
STROKE_PX = 16
LEAST_SPREAD_SHARE = 0.024
JUMP_PX, JUMP_LENGTH_PX = 2, 25
STRAY_PX = JUMP_PX + 1
FLOW_STEP_PX, FLOW_WINDOW_PX = 8, 20
FLOW_BLURS_PX = (3.0, 3.0, 2.0, 1.2)

_LETTER_GAP = np.ones((7, 7), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def ragged_edge_levels(patch: Planes, expected: Floats) -> float | None:
    """The height of the patch's edges, if it is line work in two tones whose edges stray."""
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
    seen, off = patch[here][edges], np.abs(patch[here] - expected[here])[edges] / heights[edges]
    from_the_ends = np.minimum(seen - seen.min(), seen.max() - seen)
    if np.mean(from_the_ends <= TWO_TONE_LEVELS) < TWO_TONE_SHARE:
        return None
    ragged = any(quantile(off, share) > least for share, least in RAGGED)
    return float(np.ptp(expected[here], axis=(1, 2)).max()) if ragged else None


@kernel
def _block_sums(seen: Floats, wanted: Floats) -> Floats:
    """For each block, the normal equations of a move in x and y and of a growth of all edges."""
    rows, columns = seen.shape
    sums = np.zeros((-(-rows // FLOW_STEP_PX), -(-columns // FLOW_STEP_PX), 3, 4), F)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            gx, gy = F(0.5) * (wanted[y, x + 1] - wanted[y, x - 1]), F(0.5) * (wanted[y + 1, x] - wanted[y - 1, x])
            if abs(gx) + abs(gy) > 0.5:
                slope = np.sqrt(gx * gx + gy * gy)
                # A defect pulls no harder than an edge 2 px off.
                terms = gx, gy, slope, min(max(seen[y, x] - wanted[y, x], F(-2) * slope), F(2) * slope)
                for row in range(3):
                    for column in range(4):
                        sums[y // FLOW_STEP_PX, x // FLOW_STEP_PX, row, column] += terms[row] * terms[column]
    return sums


def _flow(seen: Floats, wanted: Floats) -> Floats:
    """In x and y, the smooth move of `wanted` onto `seen`. Edges that all grew alike do not count as moved."""
    sums = _block_sums(seen, wanted)
    sums = blurred(sums.reshape(*sums.shape[:2], -1), FLOW_WINDOW_PX / FLOW_STEP_PX).reshape(sums.shape)
    stiffness = floats(np.diag([1, 1, 4]) * (0.05 * sums[..., 2, 2].mean() + 0.1))
    moves = np.linalg.solve(sums[..., :3] + stiffness, sums[..., 3:])[..., :2, 0]
    return floats([cv2.resize(moves[..., axis].copy(), seen.shape[::-1]) for axis in range(2)])


def _with_jumps(seen: Floats, low: Floats, high: Floats, levels: float) -> Floats:
    """Held between `low` and `high`, except where those fit a whole length of edge after a jump, as a scanner makes."""
    explained = seen.clip(low, high)
    if not (np.abs(explained - seen) > levels).any():
        return explained
    for axis, jump in product(range(2), (-JUMP_PX, JUMP_PX)):
        off = (seen < np.roll(low, jump, axis) - levels) | (seen > np.roll(high, jump, axis) + levels)
        along = (1, JUMP_LENGTH_PX) if axis == 0 else (JUMP_LENGTH_PX, 1)
        # The window reaches across the edge, or a thin line that is missing would have jumped out of it.
        spoiled = cv2.dilate(off.view(np.uint8), np.ones(np.maximum(along, 4 * JUMP_PX + 1), np.uint8))
        explained = np.where(cv2.erode(spoiled, np.ones(along, np.uint8)), explained, seen)
    return explained


def _held_near(plane: Floats, other: Floats, levels: float) -> Floats:
    return _with_jumps(plane, floats(cv2.erode(other, _NEIGHBOURS)), floats(cv2.dilate(other, _NEIGHBOURS)), levels)


def _explained(seen: Floats, design: Floats, edge_levels: float) -> Floats:
    """Held both ways round. Else a thin stroke could be missing, as if both of its edges had strayed inwards."""
    lacking = _held_near(design, seen, edge_levels / 3) - design
    stroke = np.abs(lacking) > STROKE_SHARE * edge_levels
    if stroke.any():  # a short one may have run into its neighbour, or fallen under the threshold
        _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(stroke.view(np.uint8), _LETTER_GAP))
        stroke &= (stats[:, 2:4].max(axis=1) >= STROKE_PX + len(_LETTER_GAP) - 1)[labels]
    return floats(np.where(stroke, seen - np.sign(lacking) * edge_levels, _held_near(seen, design, edge_levels / 3)))


def as_line_work(patch: Floats, expected: Floats, edge_levels: float) -> Floats:
    """The patch, as far as the design explains it when it bends smoothly and each edge may stray by a pixel."""
    places = np.indices(patch.shape[1:], np.float32)[::-1].copy()
    seen, wanted = patch.sum(axis=0), expected.sum(axis=0)

    def moved(plane: Floats) -> Floats:
        return floats(cv2.remap(plane, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    for blur_px in FLOW_BLURS_PX:
        places += _flow(blurred(seen, blur_px), blurred(moved(wanted), blur_px))
    explained = [_explained(plane, moved(design), edge_levels) for plane, design in zip(patch, expected, strict=True)]
    # An edge may have strayed in from outside. That lies in the margin which the next patch overlaps.
    last = np.array(patch.shape[:0:-1])[:, None, None] - 1
    return floats(np.where(((places < STRAY_PX) | (places > last - STRAY_PX)).any(axis=0), patch, explained))
