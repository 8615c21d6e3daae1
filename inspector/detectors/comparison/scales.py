"""Judging the evidence against its expected spread, at several scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from acquisition.kernels import F, kernel
from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Floats, Indices, Mask, floats, shrunk
from inspector.detectors.comparison.evidence import Filters, evidence_of, filtered_sizes, matched_filters
from inspector.detectors.comparison.spread import Spread, Surroundings, learn_spread, odd_pixels


class Scale(NamedTuple):
    name: str
    tall_px: int
    wide_px: int
    source: int  # the scale that it is made from


# In the order in which they are searched. What one finds is taken out before the next looks.
SCALES = (
    Scale("speck", 1, 1, 0),
    Scale("streak", 64, 1, 0),
    Scale("long streak", 512, 1, 1),
    Scale("spot", 2, 2, 0),
    Scale("drop", 4, 4, 3),
    Scale("blot", 8, 8, 4),
    Scale("band", 4, 256, 4),
    Scale("smear", 16, 16, 5),
)

OUTLINE_SHARE = 0.4  # of the threshold: a finding spreads over the neighbouring pixels that reach it
OUTLINE_GAP = 3  # cells, that it may jump
TAKEN_RIM_PX = 2
STREAK_EVIDENCE = 4.0  # the most that one pixel adds to a streak, so that one strong spot does not add up to one
NOISE_SAMPLES, SPREAD_SAMPLES = 5000, 2000


class Limits(NamedTuple):
    thresholds: Sequence[float]  # for each scale, in spreads
    most_spreads: Sequence[float]  # a patch full of defects must not pass for a noisy one
    edge_errors: Sequence[float]  # the least spread at an edge, as a share of its contrast
    least_spread_levels: float = 0.3  # so nothing fainter than about 2 levels is reported, however smooth the print
    least_score: float = 1  # of what is outlined


@dataclass(frozen=True)
class Survey:
    expected: Floats
    filters: Filters
    scores: Floats | None  # where something was found: the score, which is 1 at the threshold
    score: float
    spreads: list[Spread]
    least_spread: float
    oddness: list[Floats]  # if asked for: each scale's whole map, in spreads


@lru_cache(maxsize=64)
def _spread_evenly(cells: int, count: int) -> Indices:
    return np.arange(0, cells, cells // count | 1, dtype=np.uint32)


def _sample(shape: tuple[int, ...], count: int, strictness: Floats | None) -> Indices:
    if strictness is None or not strictness.any():
        return _spread_evenly(shape[-2] * shape[-1], count)
    judged = np.flatnonzero(strictness > 0.5 * min(strictness.max(), 0.2))
    return judged[_spread_evenly(len(judged), count)].astype(np.uint32)


@kernel
def _outline(pixels: Indices, score: Floats, seed: float, down: int, across: int, scores: Floats, taken: Mask) -> None:
    """Enters the pixels over `seed`, and those that hang together with them, into the patch's `scores` and `taken`."""
    rows, columns = scores.shape
    waiting, stack, count = np.zeros(down * across, F), np.empty(len(pixels), np.uint32), 0
    for n in range(len(pixels)):
        if score[n] > seed:
            waiting[pixels[n]], stack[count] = -score[n], pixels[n]
            count += 1
        elif score[n] > OUTLINE_SHARE:
            waiting[pixels[n]] = score[n]
    while count:
        count -= 1
        row, column = divmod(int(stack[count]), across)
        top, bottom = row * rows // down, (row + 1) * rows // down
        left, right = column * columns // across, (column + 1) * columns // across
        for y in range(top, bottom):
            for x in range(left, right):
                scores[y, x] = max(scores[y, x], -waiting[stack[count]])
        for y in range(max(top - TAKEN_RIM_PX, 0), min(bottom + TAKEN_RIM_PX, rows)):
            for x in range(max(left - TAKEN_RIM_PX, 0), min(right + TAKEN_RIM_PX, columns)):
                taken[y, x] = 255
        for y in range(max(row - OUTLINE_GAP, 0), min(row + OUTLINE_GAP + 1, down)):
            for x in range(max(column - OUTLINE_GAP, 0), min(column + OUTLINE_GAP + 1, across)):
                if waiting[y * across + x] > 0:
                    waiting[y * across + x], stack[count] = -waiting[y * across + x], y * across + x
                    count += 1


@kernel
def _take_out(evidence: Floats, taken: Mask) -> None:
    for fault in range(len(evidence)):
        for y in range(taken.shape[0]):
            for x in range(taken.shape[1]):
                evidence[fault, y, x] = evidence[fault, y, x] if taken[y, x] < 128 else F(0)


def _on_the_grid(plane: Floats | Mask, like: Floats) -> np.ndarray:
    return cv2.resize(plane, like.shape[:0:-1], interpolation=cv2.INTER_AREA)


def survey(
    patch: Planes,
    expected: Floats,
    noise_levels: Floats,
    limits: Limits,
    strictness: Floats | None = None,
    whole_maps: bool = False,
) -> Survey:
    """`strictness` multiplies each pixel's score. Where it is 0, the patch is not looked at."""
    filters = matched_filters(patch, expected, noise_levels, _sample(patch.shape, NOISE_SAMPLES, strictness))
    evidences, expecteds = [evidence_of(patch, expected, filters.matrix)], [expected]
    strictest = 1.0
    if strictness is not None:
        _take_out(evidences[0], 255 * (strictness == 0).view(np.uint8))
        strictest = max(float(strictness.max()), 1)
    floors = F(limits.least_spread_levels) * filters.doubt
    scores: Floats | None = None
    peak, spreads, maps = F(0), [], []
    for index, (scale, threshold) in enumerate(zip(SCALES, limits.thresholds, strict=True)):
        if index:
            source = SCALES[scale.source]
            tall, wide = scale.tall_px // source.tall_px, scale.wide_px // source.wide_px
            evidences.append(shrunk(evidences[scale.source], tall, wide, STREAK_EVIDENCE if index == 1 else np.inf))
            expecteds.append(shrunk(expecteds[scale.source], tall, wide, np.inf))
        sizes = filtered_sizes(evidences[index], scale.tall_px <= scale.wide_px, scale.tall_px == scale.wide_px)
        around = Surroundings(expecteds[index], filters.usual, filters.worth, scale.tall_px <= 2)
        own_strictness = None if strictness is None else _on_the_grid(strictness, sizes)
        sample = _sample(sizes.shape, SPREAD_SAMPLES, own_strictness)
        cut_short = max(scale.tall_px / patch.shape[1], 1) * max(scale.wide_px / patch.shape[2], 1)  # in a small image
        spread = learn_spread(sizes, around, sample, limits.most_spreads[index] * cut_short**0.5, floors)
        spreads.append(spread)

        # The second stage has no good streaks and bands to learn from, so it is shown none below the threshold.
        least_score = float(limits.least_score if scale.tall_px == scale.wide_px else max(limits.least_score, 1))
        # Few pixels come near the threshold. Only when one is over it are the many looked at that could outline it.
        for share in (0 if whole_maps else 0.7 * least_score, OUTLINE_SHARE):
            pixels, oddness = odd_pixels(
                sizes, around, spread, limits.edge_errors[index], share * threshold / strictest
            )
            if own_strictness is not None:
                oddness *= own_strictness.ravel()[pixels]
            if whole_maps and not share:
                maps.append(oddness.reshape(sizes.shape[1:]))
            highest = oddness.max(initial=0) / threshold
            peak = np.maximum(peak, highest)  # unlike max(), this keeps a NaN
            if not highest > least_score:
                break
        else:
            scores = np.zeros(patch.shape[1:], F) if scores is None else scores
            taken = np.zeros(patch.shape[1:], np.uint8)
            _, down, across = sizes.shape
            _outline(pixels, floats(oddness / threshold), least_score, down, across, scores, taken)
            for still_needed in {later.source for later in SCALES[index + 1 :] if later.source <= index}:
                _take_out(evidences[still_needed], _on_the_grid(taken, evidences[still_needed]))
    return Survey(expected, filters, scores, float(peak), spreads, float(floors.mean()), maps)
