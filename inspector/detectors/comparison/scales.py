"""Judging the difference between print and prediction against its expected spread, at several scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from inspector.detectors.comparison.arrays import Floats, Mask, floats, mixed, quantile, shrunk
from inspector.detectors.comparison.spread import Spread, Surroundings


class Scale(NamedTuple):
    name: str
    tall_px: int
    wide_px: int
    source: str  # the scale that it is made from


# In the order in which they are searched. What one finds is taken out before the next looks.
SCALES = (
    Scale("speck", 1, 1, "speck"),
    Scale("streak", 64, 1, "speck"),
    Scale("long streak", 512, 1, "streak"),
    Scale("spot", 2, 2, "speck"),
    Scale("drop", 4, 4, "spot"),
    Scale("blot", 8, 8, "drop"),
    Scale("band", 4, 256, "drop"),
    Scale("smear", 16, 16, "blot"),
)

OUTLINE_SHARE = 0.4  # of the threshold: a finding spreads over the neighbouring pixels that reach it
ORDINARY_SPREADS = 3.6  # what stays below this need not be looked at
STREAK_EVIDENCE = 4.0  # the most that one pixel adds to a streak
BLOCK_PX = 128  # thresholds are fitted to the peaks of blocks of this side

_SMOOTH, _ONE = floats([0.25, 0.5, 0.25]), floats([1])
_RIDGE = floats(np.array([-1, -1, -1, -1, 0, 2, 4, 2, 0, -1, -1, -1, -1]) / 8)  # blind to anything broad
_SQUARE = np.ones((3, 3), np.uint8)


class Limits(NamedTuple):
    thresholds: Sequence[float]  # for each scale, in spreads
    most_spreads: Sequence[float]  # a patch full of defects must not pass for a noisy one
    edge_errors: Sequence[float]  # the least spread at an edge, as a share of its contrast
    least_spread_levels: float = 0.3  # so nothing fainter than about 2.5 levels is reported, however smooth the print


@dataclass(frozen=True)
class Survey:
    expected: Floats
    residual: Floats  # in levels
    evidence: Floats  # the difference, as each kind of fault would show in it, in units of the noise
    scores: Floats | None  # where something was found: the score, which is 1 at the threshold
    score: float
    spreads: list[float]
    oddness: list[Floats]  # each scale's difference in spreads


def _matched_filters(residual: Floats, levels: Floats, noise_levels: Floats) -> tuple[Floats, Floats]:
    """For a fault in each ink alone and in all together. Separation correlates the inks' noise, so they are whitened.

    Also gives how many noise units one level is worth in each.
    """
    inks = len(residual)
    limit = 4 * noise_levels[:, None]
    some = residual[:, ::5, ::5].reshape(inks, -1).clip(-limit, limit)
    covariance = some @ some.T / some.shape[1] + np.diag(0.1 * noise_levels**2 + 0.25)
    faults = np.vstack([np.eye(inks), (levels + 1) / (levels.max() + 1)]) if inks > 1 else np.eye(1)
    filters = faults @ np.linalg.inv(covariance)
    worth = np.sqrt((filters * faults).sum(axis=1))
    return floats(filters / worth[:, None]), floats(worth)


def _filtered(planes: Floats, scale: Scale) -> Floats:
    along: Floats = _SMOOTH
    across: Floats = _SMOOTH
    if scale.tall_px > scale.wide_px:
        along, across = _ONE, _RIDGE
    elif scale.wide_px > scale.tall_px:
        across = _ONE
    result = np.empty_like(planes)
    for plane, out in zip(planes, result, strict=True):
        cv2.sepFilter2D(plane, -1, across, along, out, borderType=cv2.BORDER_CONSTANT)
    return result


def _shrunk_all(planes: Floats, tall: int, wide: int) -> Floats:
    return np.stack([shrunk(plane, tall, wide) for plane in planes])


def _found(oddness: Floats, threshold: float) -> Floats:
    """The score of each pixel that belongs to a region with one over the threshold; 0 elsewhere."""
    outlined = oddness > OUTLINE_SHARE * threshold
    count, regions = cv2.connectedComponents(cv2.dilate(outlined.view(np.uint8), _SQUARE))
    labels = np.asarray(regions, np.int32)
    seeded = np.zeros(count, bool)
    seeded[labels[oddness > threshold]] = True
    return floats(oddness * (seeded[labels] & outlined) / threshold)


def _resized(plane: Floats, like: Floats) -> Floats:
    return floats(cv2.resize(plane, like.shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT))


def survey(residual: Floats, expected: Floats, noise_levels: Floats, limits: Limits) -> Survey:
    some = expected[:, ::9, ::9].reshape(len(expected), -1)
    usual = np.stack([quantile(some, 0.02), quantile(some, 0.98)])
    filters, worth = _matched_filters(residual, some.mean(axis=1), noise_levels)
    evidence = mixed(filters, residual)
    scores: Floats | None = None
    peak, spreads, maps = 0.0, [], []
    evidences, expecteds = {"speck": evidence}, {"speck": expected}
    sizes = {scale.name: (scale.tall_px, scale.wide_px) for scale in SCALES}
    for index, (scale, threshold, most) in enumerate(zip(SCALES, limits.thresholds, limits.most_spreads, strict=True)):
        if index:
            factors = scale.tall_px // sizes[scale.source][0], scale.wide_px // sizes[scale.source][1]
            source = evidences[scale.source]
            if scale.name == "streak":  # one strong spot must not add up to a streak
                source = source.clip(-STREAK_EVIDENCE, STREAK_EVIDENCE)
            evidences[scale.name] = _shrunk_all(source, *factors)
            expecteds[scale.name] = _shrunk_all(expecteds[scale.source], *factors)
        surroundings = Surroundings(expecteds[scale.name], usual, worth, fine=scale.tall_px <= 2)
        size = _filtered(evidences[scale.name], scale)
        spread = Spread(
            np.abs(size, out=size), surroundings, most, limits.edge_errors[index], limits.least_spread_levels
        )
        oddness = spread.oddness(above=min(OUTLINE_SHARE * threshold, ORDINARY_SPREADS))
        highest = float(oddness.max()) / threshold
        peak = float(np.maximum(peak, highest))  # unlike max(), this keeps a NaN
        spreads.append(spread.typical)
        maps.append(oddness)
        if highest > 1:
            found = _resized(_found(oddness, threshold), evidence)
            scores = found if scores is None else np.maximum(scores, found)
            taken: Mask = np.asarray(cv2.dilate((found > 0).view(np.uint8), _SQUARE, iterations=2), np.uint8)
            for name in {later.source for later in SCALES[index + 1 :]} & evidences.keys():
                kept = 1 - cv2.resize(floats(taken), evidences[name].shape[:0:-1], interpolation=cv2.INTER_AREA)
                evidences[name] = evidences[name] * floats(kept > 0.5)
    return Survey(expected, residual, evidence, scores, peak, spreads, maps)
