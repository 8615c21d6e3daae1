"""Bringing the prediction onto one patch, to a fraction of a pixel."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from acquisition.kernels import F
from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Doubles, Floats, detail, floats, halved
from inspector.detectors.comparison.design import Design, Pose
from inspector.detectors.comparison.fit import GAIN, SHIFT_X, Fit, Samples, fit, fitted
from inspector.detectors.comparison.lazy import lazy
from inspector.detectors.comparison.printing import MARGIN_PX, RIM_PX, Printing, inside
from inspector.detectors.comparison.zones import Zoning

SAMPLE_STEP_PX, BAND_SAMPLE_STEP_PX = 6, 4
BAND_ROWS = 24
MOST_ROUNDS, MOST_BAND_ROUNDS = 6, 5
SETTLED_PX = 0.9  # a smaller shift is applied to the prediction, without sampling the design again
NEARLY_PX = 1.1  # after a step this short, the next is far shorter
REACH_PX = 32  # of the search around a pose
CLEAR_GAIN = 0.03  # of correlation, before that search moves an ink
LEAST_COMPARED_SHARE = 0.03  # of a patch, to fit it by


@dataclass(frozen=True)
class Alignment:
    pose: Pose
    predicted: Floats  # with a rim, as the baseline has it
    fit: Fit  # how the patch differs from that
    coverages: Doubles  # each ink's mean in the design, from 0 to 1
    settled: bool
    zoning: Zoning

    @lazy
    def expected(self) -> Floats:
        return fitted(self.predicted, self.fit.terms, self.fit.move, self.fit.tones)


@lru_cache(maxsize=32)
def _samples(rows: int, columns: int, tops: tuple[int, ...], band_rows: int, step_px: int) -> Samples:
    """Each row of them starts elsewhere, so that a periodic design cannot hide between them."""
    band, row, column = np.meshgrid(
        np.arange(len(tops)), np.arange(0, band_rows, step_px), np.arange(0, columns, step_px), indexing="ij"
    )
    in_band = np.minimum(row + column // step_px % step_px, band_rows - 1).ravel()
    x = np.minimum(column + row // step_px % step_px, columns - 1).ravel()
    y = np.array(tops)[band.ravel()] + in_band
    wanted_y = band.ravel() * (band_rows + 2 * MARGIN_PX) + in_band + RIM_PX
    return Samples(
        (y * columns + x).astype(np.uint32),
        (wanted_y * (columns + 2 * RIM_PX) + x + RIM_PX).astype(np.uint32),
        floats(2 * x / max(columns - 1, 1) - 1),
        floats(2 * y / max(rows - 1, 1) - 1),
    )


def _compared(samples: Samples, zoning: Zoning) -> Samples:
    if zoning.strictness is None or not zoning.unseen or zoning.compared_share < LEAST_COMPARED_SHARE:
        return samples
    kept = zoning.strictness.ravel()[samples.seen_at] > 0
    return Samples._make(part[kept] for part in samples) if kept.any() else samples


def _stepped(pose: Pose, found: Fit, rows: int, columns: int) -> tuple[Pose, float]:
    """Also gives about how far any pixel moved."""
    # The gradients are the baseline's, so a print with more contrast seems to have moved further.
    gains = np.minimum(np.maximum(1 + found.terms[:, GAIN, None] / 100, 0.5), 2)
    shifts, move = found.terms[:, SHIFT_X:] / gains, found.move * (len(gains) / gains.sum())
    to_unit = np.array([[2 / max(columns - 1, 1), 0, -1], [0, 2 / max(rows - 1, 1), -1], [0, 0, 1]])
    step_px = (np.abs(shifts + move[:, 2]) + 0.5 * np.abs(move[:, :2]).sum(axis=1)).max()
    return pose.adjusted(move @ to_unit, shifts), float(step_px)


def _by_bands(patch: Planes, design: Design, printing: Printing, pose: Pose) -> Pose:
    """Two narrow bands get near enough for one prediction of the whole patch to do, at a tenth of its cost."""
    _, rows, columns = patch.shape
    if rows < 8 * BAND_ROWS or design.zones.on_patch(pose.matrix, rows, columns).unseen:
        return pose
    tops = rows // 6, rows - rows // 6 - BAND_ROWS
    samples, stepped = _samples(rows, columns, tops, BAND_ROWS, BAND_SAMPLE_STEP_PX), pose
    for _ in range(MOST_BAND_ROUNDS):
        predicted = printing.predict(design.sample(stepped, BAND_ROWS, columns, MARGIN_PX, tops))
        found = fit(patch, predicted, samples, stepped.ink_shifts_px, held=True)
        stepped, step_px = _stepped(stepped, found, rows, columns)
        if step_px < NEARLY_PX:
            return stepped
    return pose


def align(patch: Planes, design: Design, printing: Printing, pose: Pose, rounds: int = MOST_ROUNDS) -> Alignment:
    """From a pose that is a few pixels off at most."""
    _, rows, columns = patch.shape
    pose, everywhere = _by_bands(patch, design, printing, pose), _samples(rows, columns, (0,), rows, SAMPLE_STEP_PX)
    for _ in range(rounds):
        zoning = design.zones.on_patch(pose.matrix, rows, columns)
        sampled = design.sample(pose, rows, columns, MARGIN_PX)
        predicted = printing.predict(sampled)
        found = fit(patch, predicted, _compared(everywhere, zoning), pose.ink_shifts_px)
        pose, step_px = _stepped(pose, found, rows, columns)
        if step_px < SETTLED_PX:
            break
    coverages = np.array([cv2.mean(plane[::8])[0] / 255 for plane in sampled])
    return Alignment(pose, predicted, found, coverages, step_px < SETTLED_PX, zoning)


def best_shift(seen: Floats, wanted: Floats, reach: int) -> tuple[int, int] | None:
    """The move in x and y that clearly makes two planes more alike, if there is one. `wanted` is `reach` larger."""
    likeness = cv2.matchTemplate(wanted, seen, cv2.TM_CCORR_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    return (x - reach, y - reach) if best > max(likeness[reach, reach], 0.1) + CLEAR_GAIN else None


def jumped(patch: Planes, alignment: Alignment) -> Pose | None:
    """Where the patch lies, or one of its inks, if that is further off than the gradient can lead."""
    reach = min(REACH_PX, min(patch.shape[1:]) // 4) // 2
    if reach < 2:
        return None
    pairs = zip(halved(patch.astype(F)), halved(floats(inside(alignment.predicted))), strict=True)
    shifts = [
        best_shift(detail(seen)[reach:-reach, reach:-reach], detail(wanted), reach) or (0, 0) for seen, wanted in pairs
    ]
    if not np.any(shifts):
        return None
    places = alignment.pose.ink_shifts_px + 2.0 * np.array(shifts)
    shared = np.median(places, axis=0)
    return alignment.pose.adjusted(np.c_[np.zeros((2, 2)), shared], places - shared - alignment.pose.ink_shifts_px)
