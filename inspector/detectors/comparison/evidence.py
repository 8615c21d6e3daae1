"""The difference between print and prediction, as each kind of fault would show in it, in units of the noise."""

from typing import NamedTuple

import numpy as np

from acquisition.kernels import F, kernel
from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Floats, Indices, invert, quantile

USUAL_SHARE = 0.02  # of an ink's tones lie beyond each end of its usual ones
CLIPPED_DOUBT = 2


class Filters(NamedTuple):
    """For a fault in each ink alone, and in all together."""

    matrix: Floats  # from the inks' differences to the evidence
    worth: Floats  # how many noise units one level is
    usual: Floats  # the low and the high end of each ink's tones
    doubt: Floats  # like `worth`, but more where inks are cut off at 0 or 255, as the fit knows them less well


@kernel
def matched_filters(patch: Planes, expected: Floats, noise_levels: Floats, pixels: Indices) -> Filters:
    """Separation correlates the inks' noise, so they are whitened, by a sample of the pixels."""
    inks, count = len(patch), len(pixels)
    seen, wanted = patch.reshape(inks, -1), expected.reshape(inks, -1)
    faults = np.zeros((inks + 1 if inks > 1 else 1, inks))
    residual, levels, usual = np.empty((inks, count), F), np.empty(count, F), np.empty((2, inks), F)
    precision, clipped, heaviest = np.empty((inks, inks)), np.zeros(inks), 0.0
    for ink in range(inks):
        limit, total = F(4) * noise_levels[ink], F(0)
        for n in range(count):
            levels[n] = wanted[ink, pixels[n]]
            residual[ink, n] = min(max(F(seen[ink, pixels[n]]) - levels[n], -limit), limit)
            total += levels[n]
            clipped[ink] += seen[ink, pixels[n]] % 255 == 0
        usual[0, ink], usual[1, ink] = quantile(levels, USUAL_SHARE), quantile(levels, 1 - USUAL_SHARE)
        faults[-1, ink] = total / count + 1
        heaviest = max(heaviest, faults[-1, ink])
        for other in range(ink + 1):
            total = F(0)
            for n in range(count):
                total += residual[ink, n] * residual[other, n]
            precision[ink, other] = precision[other, ink] = total / count
        precision[ink, ink] += 0.1 * noise_levels[ink] ** 2 + 0.25
    invert(precision)
    for ink in range(inks):
        faults[-1, ink] /= heaviest
        faults[ink, ink] = 1
    matrix, worth, doubt = np.zeros(faults.shape, F), np.zeros(len(faults), F), np.zeros(len(faults), F)
    for fault in range(len(faults)):
        for ink in range(inks):
            for other in range(inks):
                matrix[fault, ink] += faults[fault, other] * precision[other, ink]
            worth[fault] += matrix[fault, ink] * faults[fault, ink]
        worth[fault] = np.sqrt(worth[fault])
        for ink in range(inks):
            matrix[fault, ink] /= worth[fault]
            doubt[fault] += CLIPPED_DOUBT * abs(matrix[fault, ink]) * (clipped[ink] / count) ** 2
        doubt[fault] += worth[fault]
    return Filters(matrix, worth, usual, doubt)


@kernel
def evidence_of(patch: Planes, expected: Floats, matrix: Floats) -> Floats:
    inks, rows, columns = patch.shape
    evidence, residual = np.empty((len(matrix), rows, columns), F), np.zeros((4, columns), F)
    weights = np.zeros(4, F)
    for y in range(rows):
        for ink in range(inks):
            for x in range(columns):
                residual[ink, x] = F(patch[ink, y, x]) - expected[ink, y, x]
        for fault in range(len(matrix)):
            for ink in range(inks):
                weights[ink] = matrix[fault, ink]
            c, m, yellow, k = weights[0], weights[1], weights[2], weights[3]
            for x in range(columns):
                evidence[fault, y, x] = (
                    c * residual[0, x] + m * residual[1, x] + yellow * residual[2, x] + k * residual[3, x]
                )
    return evidence


@kernel
def filtered_sizes(evidence: Floats, along: bool, across: bool) -> Floats:
    """The size of the evidence, smoothed along the web and across it. Beyond the patch there is none.

    What is not smoothed along the web is a streak's, and gets a ridge filter, which is blind to anything broad.
    """
    faults, rows, columns = evidence.shape
    sizes, line = np.empty_like(evidence), np.zeros(columns + 12, F)
    side, centre = (F(0.25), F(0.5)) if across else (F(0), F(1))
    for fault in range(faults):
        for y in range(rows):
            up, down = max(y - 1, 0), min(y + 1, rows - 1)
            above, below = F(0.25 * (along and y > 0)), F(0.25 * (along and y < rows - 1))
            own = F(0.5 if along else 1)
            for x in range(columns):
                line[x + 6] = (
                    above * evidence[fault, up, x] + own * evidence[fault, y, x] + below * evidence[fault, down, x]
                )
            if along:
                for x in range(columns):
                    sizes[fault, y, x] = abs(side * (line[x + 5] + line[x + 7]) + centre * line[x + 6])
            else:
                for x in range(columns):
                    left = line[x] + line[x + 1] + line[x + 2] + line[x + 3]
                    right = line[x + 9] + line[x + 10] + line[x + 11] + line[x + 12]
                    ridge = F(0.25) * (line[x + 5] + line[x + 7]) + F(0.5) * line[x + 6]
                    sizes[fault, y, x] = abs(ridge - F(0.125) * (left + right))
    return sizes
