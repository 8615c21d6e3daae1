"""How a patch differs from its prediction: a small move, and each ink's register, gain, offset and sharpness."""

from typing import NamedTuple

import numpy as np

from acquisition.kernels import F, kernel
from acquisition.patch import PATCH_PX, Planes
from inspector.detectors.comparison.arrays import Doubles, Floats, Indices, invert, quantile, typical_size

LEAST_NOISE_LEVELS = 0.5
EDGE_ERROR = 0.1  # of the local contrast; sets a sample's weight
OUTLIER_SPREADS = 5.0
TONE_END_SHARE, TONE_END_LEVELS = 0.005, 5  # an ink's tones end this many levels beyond that quantile

# The terms of each ink's fit. x and y run from −1 to 1 over the patch, and the contrast is in hundreds of levels.
OFFSET, TILT_X, TILT_Y, GAIN, CURVE, SHARPNESS, SHIFT_X, SHIFT_Y = range(8)
OWN_TERMS, SHARED_TERMS = 8, 6  # the shared ones are an affine move of all inks
# How far each is expected to be from 0, which holds it where a flat ink says nothing about it.
OWN_PRIORS = np.array([100, 3, 3, 30, 4, 0.3, 1.5, 1.5])
SHARED_PRIORS = np.array([1, 1, 5, 1, 1, 5.0])
HELD_REGISTER_PX = 0.15

# Each term's row among the samples. A shared shift has the same row as an ink's own.
_ROWS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 6, 10, 11, 7])
_DIFFERENCE, _CURVATURE_Y, _EDGE_VARIANCE = 12, 13, 14


class Samples(NamedTuple):
    seen_at: Indices  # in a flattened plane of the patch
    wanted_at: Indices  # and of the prediction
    x: Floats
    y: Floats


class Fit(NamedTuple):
    terms: Doubles  # inks × OWN_TERMS
    move: Doubles  # 2 × 3, over x, y and 1
    errors: Doubles  # the standard errors of `terms`
    tones: Doubles  # each ink's low, mean and high level, as predicted; its gain is known only between those
    noise_levels: Floats
    clipped: Doubles  # the share of each ink that reads 0
    seen_levels: Floats  # the mean of each ink


@kernel
def _gather(patch: Planes, predicted: Floats, samples: Samples) -> tuple[Floats, Doubles, Doubles]:
    inks, count, width = len(patch), len(samples.x), np.uint32(predicted.shape[2])
    seen, wanted = patch.reshape(inks, -1), predicted.reshape(inks, -1)
    seen_at, wanted_at, xs, ys = samples
    rows, tones, clipped = np.empty((inks, _EDGE_VARIANCE + 1, count), F), np.empty((3, inks)), np.empty(inks)
    here, one = np.empty(count, F), np.uint32(1)
    for ink in range(inks):
        total, zeros = F(0), 0
        for n in range(count):
            at, level = wanted_at[n], seen[ink, seen_at[n]]
            left, right, up, down = (
                wanted[ink, at - one],
                wanted[ink, at + one],
                wanted[ink, at - width],
                wanted[ink, at + width],
            )
            here[n] = value = wanted[ink, at]
            rows[ink, SHARPNESS, n] = left + right + up + down - F(4) * value
            rows[ink, _CURVATURE_Y, n] = up + down - F(2) * value
            rows[ink, SHIFT_X, n] = F(0.5) * (right - left)
            rows[ink, SHIFT_Y, n] = F(0.5) * (down - up)
            rows[ink, _DIFFERENCE, n] = F(level) - value
            total += value
            zeros += level == 0
        mean = total / F(count)
        low = F(quantile(here, TONE_END_SHARE) - TONE_END_LEVELS)
        high = F(quantile(here, 1 - TONE_END_SHARE) + TONE_END_LEVELS)
        tones[0, ink], tones[1, ink], tones[2, ink], clipped[ink] = low, mean, high, zeros / count
        for n in range(count):
            rows[ink, OFFSET, n], rows[ink, TILT_X, n], rows[ink, TILT_Y, n] = 1, xs[n], ys[n]
        for n in range(count):
            contrast = F(0.01) * (min(max(here[n], low), high) - mean)
            rows[ink, GAIN, n], rows[ink, CURVE, n] = contrast, contrast * contrast
        for row in range(4):
            for n in range(count):
                rows[ink, OWN_TERMS + row, n] = rows[ink, SHIFT_X + row // 2, n] * rows[ink, TILT_X + row % 2, n]
        for n in range(count):
            edge = F(EDGE_ERROR) * (abs(rows[ink, SHIFT_X, n]) + abs(rows[ink, SHIFT_Y, n]) + abs(here[n] - mean))
            rows[ink, _EDGE_VARIANCE, n] = edge * edge
    return rows, tones, clipped


@kernel
def _weighted_products(rows: Floats, left_over: Floats) -> Doubles:
    """Of one ink's rows with each other, under Tukey's weights."""
    count, noise = len(left_over), F(max(typical_size(left_over), LEAST_NOISE_LEVELS))
    weights, weighted = np.empty(count, F), np.empty(count, F)
    for n in range(count):
        precision = F(1) / (noise * noise + rows[_EDGE_VARIANCE, n])
        kept = max(F(1) - left_over[n] * left_over[n] * precision * F(OUTLIER_SPREADS**-2), F(0))
        weights[n] = kept * kept * precision
    products = np.empty((_DIFFERENCE + 1, _DIFFERENCE + 1))
    for one in range(_DIFFERENCE):
        for n in range(count):
            weighted[n] = weights[n] * rows[one, n]
        for other in range(one, _DIFFERENCE + 1):
            total = F(0)
            for n in range(count):
                total += weighted[n] * rows[other, n]
            products[one, other] = products[other, one] = total
    return products


@kernel
def _slot(ink: int, term: int, inks: int) -> int:
    return ink * OWN_TERMS + term if term < OWN_TERMS else (inks - 1) * OWN_TERMS + term


@kernel
def _take_out_bend(rows: Floats, shift: Doubles, move: Doubles) -> None:
    """The second-order part of one ink's move, which `fitted` applies, and which would else pass for blur."""
    for n in range(rows.shape[1]):
        x, y, curvature_y = rows[TILT_X, n], rows[TILT_Y, n], rows[_CURVATURE_Y, n]
        dx = min(abs(F(shift[0] + move[2]) + F(move[0]) * x + F(move[1]) * y), F(1))
        dy = min(abs(F(shift[1] + move[5]) + F(move[3]) * x + F(move[4]) * y), F(1))
        rows[_DIFFERENCE, n] -= F(0.5) * (dx * dx * (rows[SHARPNESS, n] - curvature_y) + dy * dy * curvature_y)


@kernel
def _solve(rows: Floats, ink_shifts_px: Doubles, shared_priors: Doubles, held: bool) -> tuple[Doubles, Doubles, Floats]:
    inks, _, count = rows.shape
    own, unknowns = inks * OWN_TERMS, inks * OWN_TERMS + SHARED_TERMS
    left_over, solution, errors = np.empty((inks, count), F), np.empty(unknowns), np.empty(unknowns)
    for ink in range(inks):
        median = F(quantile(rows[ink, _DIFFERENCE], 0.5))
        for n in range(count):
            left_over[ink, n] = rows[ink, _DIFFERENCE, n] - median
    for round_ in range(2):
        normal, target = np.zeros((unknowns, unknowns)), np.zeros(unknowns)
        for slot in range(unknowns):
            normal[slot, slot] = 1 / (OWN_PRIORS[slot % OWN_TERMS] if slot < own else shared_priors[slot - own]) ** 2
        for ink in range(inks):
            for axis in range(2):  # each ink's register is held near 0, not near the hint
                slot = ink * OWN_TERMS + SHIFT_X + axis
                target[slot] = -ink_shifts_px[ink, axis] / OWN_PRIORS[SHIFT_X] ** 2
                normal[slot, slot] += held / HELD_REGISTER_PX**2
            products = _weighted_products(rows[ink], left_over[ink])
            for one in range(len(_ROWS)):
                target[_slot(ink, one, inks)] += products[_ROWS[one], _DIFFERENCE]
                for other in range(len(_ROWS)):
                    normal[_slot(ink, one, inks), _slot(ink, other, inks)] += products[_ROWS[one], _ROWS[other]]
        invert(normal)
        for slot in range(unknowns):
            solution[slot], errors[slot] = 0, np.sqrt(normal[slot, slot])
            for other in range(unknowns):
                solution[slot] += normal[slot, other] * target[other]
        for ink in range(inks):
            if round_ == 0:
                _take_out_bend(rows[ink], solution[ink * OWN_TERMS + SHIFT_X :], solution[own:])
            for n in range(count):
                left_over[ink, n] = rows[ink, _DIFFERENCE, n]
            for term in range(len(_ROWS)):
                weight, row = F(solution[_slot(ink, term, inks)]), _ROWS[term]
                for n in range(count):
                    left_over[ink, n] -= weight * rows[ink, row, n]
    noise = np.empty(inks, F)
    for ink in range(inks):
        noise[ink] = max(typical_size(left_over[ink]), LEAST_NOISE_LEVELS)
    return solution, errors, noise


def fit(patch: Planes, predicted: Floats, samples: Samples, ink_shifts_px: Doubles, held: bool = False) -> Fit:
    """Robust least squares over all inks at once. With `held`, their register is hardly changed."""
    rows, tones, clipped = _gather(patch, predicted, samples)
    across, along = min(patch.shape[2] / PATCH_PX, 1), min(patch.shape[1] / PATCH_PX, 1)  # a strip is no more skewed
    solution, errors, noise = _solve(rows, ink_shifts_px, SHARED_PRIORS * (2 * [across, along, 1]), held)
    terms, errors = (each[:-SHARED_TERMS].reshape(-1, OWN_TERMS) for each in (solution, errors))
    seen = tones[1] + rows[:, _DIFFERENCE].sum(axis=1) / len(samples.x)
    return Fit(terms, solution[-SHARED_TERMS:].reshape(2, 3), errors, tones, noise, clipped, seen)


@kernel
def fitted(predicted: Floats, terms: Doubles, move: Doubles, tones: Doubles) -> Floats:
    """The prediction with the fit applied: what the patch would look like without a defect."""
    inks, rows, columns = len(predicted), predicted.shape[1] - 2, predicted.shape[2] - 2
    expected, xs = np.empty((inks, rows, columns), F), np.empty(columns, F)
    for x in range(columns):
        xs[x] = 2 * x / max(columns - 1, 1) - 1
    for ink in range(inks):
        low, mean, high = F(tones[0, ink]), F(tones[1, ink]), F(tones[2, ink])
        gain, curve = F(terms[ink, GAIN] / 100), F(terms[ink, CURVE] / 100**2)
        tilt, sharpness = F(terms[ink, TILT_X]), F(terms[ink, SHARPNESS])
        stretch, skew = F(move[0, 0] / 2), F(move[1, 0] / 2)
        for y in range(rows):
            along = 2 * y / max(rows - 1, 1) - 1
            offset = F(terms[ink, OFFSET] + terms[ink, TILT_Y] * along)
            half_dx = F((terms[ink, SHIFT_X] + move[0, 1] * along + move[0, 2]) / 2)
            half_dy = F((terms[ink, SHIFT_Y] + move[1, 1] * along + move[1, 2]) / 2)
            for x in range(columns):
                left, here, right = predicted[ink, y + 1, x], predicted[ink, y + 1, x + 1], predicted[ink, y + 1, x + 2]
                up, down = predicted[ink, y, x + 1], predicted[ink, y + 2, x + 1]
                contrast = min(max(here, low), high) - mean
                # To the second order, which is exact for a shift of a whole pixel.
                dx, dy = half_dx + stretch * xs[x], half_dy + skew * xs[x]
                twist = (predicted[ink, y + 2, x + 2] - predicted[ink, y + 2, x]) - (
                    predicted[ink, y, x + 2] - predicted[ink, y, x]
                )
                level = (
                    here
                    + offset
                    + tilt * xs[x]
                    + contrast * (gain + curve * contrast)
                    + (sharpness + F(2) * dx * dx) * (left + right - F(2) * here)
                    + (sharpness + F(2) * dy * dy) * (up + down - F(2) * here)
                    + dx * (right - left + dy * twist)
                    + dy * (down - up)
                )
                expected[ink, y, x] = min(max(level, F(0)), F(255))
    return expected
