"""From the texture model's score maps to boxes."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.patch import INKS, PATCH_PX, Box, Finding, Ink
from inspector.detectors.views import View

GRID_PX = 8  # every view's windows are made of squares of this side
OUTLINE_SCORE = 0.75  # a finding spreads over the neighbouring windows that come this near to the threshold
# When another ink is this odd beside the oddest, no single ink is at fault. In large windows the inks
# predict each other so well that a fault in one shows in all.
SECOND_INK_SHARE_SMALL, SECOND_INK_SHARE_LARGE = 0.6, 0.9
MAX_FINDINGS = 64  # more in one patch are reported as one

Mask = NDArray[np.bool_]


class ScoreMap(NamedTuple):
    view: View
    scores: NDArray[np.float32]  # rows, columns, inks
    distances: NDArray[np.float32]


def _grown(mask: Mask, rows: int, columns: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * rows + 1, 2 * columns + 1), np.uint8)) > 0


def _ink_at_fault(distances: NDArray[np.float32], view: View) -> Ink | None:
    if len(distances) != len(INKS):
        return None
    second, first = np.argsort(distances)[-2:]
    share = SECOND_INK_SHARE_SMALL if view.height_px == GRID_PX else SECOND_INK_SHARE_LARGE
    return None if distances[second] > share * distances[first] else INKS[first]


def _regions(score: NDArray[np.float32], explained: Mask, view: View) -> Iterator[Mask]:
    """Groups of windows with one over the threshold, away from what a finer view has already placed."""
    reach = view.reach_px // GRID_PX
    rows, columns = score.shape
    free = ~_grown(explained, reach, reach).reshape(rows, view.height_px // GRID_PX, columns, -1).any(axis=(1, 3))
    seeds = free & (score > 1)
    if view.height_px > view.width_px:  # a streak runs on through the stretches that a finer view saw too
        seeds[1:-1] |= np.minimum.reduce([score[:-2], score[1:-1], score[2:]]) > 1  # longer than any spot
        free |= _grown(seeds, rows, 0)
    _, labels = cv2.connectedComponents((free & (score > OUTLINE_SCORE)).view(np.uint8))
    for label in np.unique(labels[seeds]):
        yield labels == label


def locate(maps: Sequence[ScoreMap], rows: int, columns: int) -> list[Finding]:
    """Findings in a patch of this size. Deep layers see a defect from far off, so the finest view draws its box."""
    explained = np.zeros((PATCH_PX // GRID_PX,) * 2, bool)
    findings = []
    for view, scores, distances in maps:
        score = scores.max(axis=2)
        for region in list(_regions(score, explained, view)):
            explained |= region.repeat(view.height_px // GRID_PX, 0).repeat(view.width_px // GRID_PX, 1)
            left, top, width, height = cv2.boundingRect(region.view(np.uint8))
            x, y = left * view.width_px, top * view.height_px
            box = Box(x, y, min(width * view.width_px, columns - x), min(height * view.height_px, rows - y))
            ink = _ink_at_fault(distances[region].max(axis=0), view)
            findings.append(Finding(box_px=box, ink=ink, kind="anomaly", score=float(score[region].max())))
    if len(findings) > MAX_FINDINGS:
        whole = reduce(Box.union, (finding.box_px for finding in findings))
        return [Finding(box_px=whole, ink=None, kind="anomaly", score=max(finding.score for finding in findings))]
    return findings
