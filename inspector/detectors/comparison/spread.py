"""How far a good print strays from its prediction, pixel by pixel, learned from the patch itself."""

from typing import NamedTuple

import numpy as np

from acquisition.kernels import F, kernel
from inspector.detectors.comparison.arrays import Floats, Indices, invert, quantile, typical_size

COMMON_EDGES = 0.93
QUIETEST_SHARE = 0.75  # of the patch's typical spread
BORDER_CONTRAST = 3  # what lies just outside an image may or may not blur into it
MEAN_SIZE_TO_SPREAD = 1.2533  # for a Gaussian


class Surroundings(NamedTuple):
    expected: Floats  # inks, rows, columns
    usual: Floats  # the low and the high end of each ink's tones in this patch
    worth: Floats  # of one level, in noise units, for each kind of fault; the inks come first
    fine: bool


class Spread(NamedTuple):
    """Grain depends on the tone, and errors of the fit on the contrast."""

    weights: Floats  # for each kind of fault: of each ink's tone, of the contrast, and a constant
    least: Floats
    common_contrast: float  # errors at edges are learned only from edges that are common; a rare one may be the defect
    typical: float  # the mean over the kinds of fault
    loudest: float  # and the highest, as measured


@kernel
def _causes(surroundings: Surroundings, pixels: Indices) -> Floats:
    """Each ink's tone; in noise units how steep the design is there, or how far from its usual tones; and 1."""
    expected, usual, worth, fine = surroundings
    inks, rows, columns = expected.shape
    levels, causes = expected.reshape(inks, -1), np.empty((inks + 2, len(pixels)), F)
    for n in range(len(pixels)):
        at = np.int64(pixels[n])
        x = at % columns
        up, down = np.uint32(at - columns * (at >= columns)), np.uint32(at + columns * (at < (rows - 1) * columns))
        left, right = np.uint32(at - (x > 0)), np.uint32(at + (x < columns - 1))
        contrast = F(0)
        for ink in range(inks):
            here, low, high = levels[ink, pixels[n]], usual[0, ink], usual[1, ink]
            one, two, three, four = levels[ink, up], levels[ink, down], levels[ink, left], levels[ink, right]
            steep = max(here, one, two, three, four, low) - min(here, one, two, three, four, high)
            contrast = max(contrast, steep * worth[ink])
            causes[ink, n] = min(max(here, low), high)
        at_border = fine and (up == at or down == at or left == at or right == at)
        causes[inks, n], causes[inks + 1, n] = BORDER_CONTRAST * contrast if at_border else contrast, 1
    return causes


@kernel
def _dot(one: Floats, other: Floats) -> float:
    total = F(0)
    for n in range(len(one)):
        total += one[n] * other[n]
    return total  # type: ignore[return-value]


@kernel
def learn_spread(sizes: Floats, surroundings: Surroundings, pixels: Indices, most: float, floors: Floats) -> Spread:
    """From a sample of the pixels. A spread over `most` is no grain, and is not believed."""
    faults, count, flat = len(sizes), len(pixels), sizes.reshape(len(sizes), -1)
    causes = _causes(surroundings, pixels)
    slopes = len(causes) - 1
    common = F(quantile(causes[slopes - 1], COMMON_EDGES))
    contrast, means, normal = np.empty(count, F), np.empty(slopes), np.empty((slopes, slopes))
    for n in range(count):
        contrast[n] = causes[slopes - 1, n] = min(causes[slopes - 1, n], common)
    for one in range(slopes):
        means[one] = mean = F(_dot(causes[one], causes[slopes]) / count)
        for n in range(count):
            causes[one, n] -= mean
        for other in range(one + 1):
            normal[one, other] = normal[other, one] = _dot(causes[one], causes[other])
        normal[one, one] = normal[one, one] * (1 + 50 / count) + count / 2  # few or alike samples: no slope
    invert(normal)

    weights, least, some, total = np.zeros((faults, slopes + 1), F), np.empty(faults, F), np.empty(count, F), 0.0
    loudest = 0.0
    for fault in range(faults):
        for n in range(count):
            some[n] = flat[fault, pixels[n]]
        floor = floors[fault]
        measured = typical_size(some)
        typical, loudest = max(measured, floor), max(measured, loudest)
        held = min(1.0, max(most, floor) / typical)
        for n in range(count):
            some[n] = F(held * MEAN_SIZE_TO_SPREAD) * min(some[n], F(3.5 * typical) + F(0.5) * contrast[n])
        weights[fault, slopes] = _dot(some, causes[slopes]) / count
        for other in range(slopes):
            product = _dot(some, causes[other])
            for one in range(slopes):
                weights[fault, one] += normal[one, other] * product
                weights[fault, slopes] -= normal[one, other] * product * means[one]
        least[fault] = max(QUIETEST_SHARE * held * typical, floor)
        total += typical
    return Spread(weights, least, float(common), total / faults, loudest)


@kernel
def _candidates(sizes: Floats, least: Floats, above: float) -> Indices:
    faults, rows, columns = sizes.shape
    pixels, count, over = np.empty(rows * columns, np.uint32), 0, np.empty(columns, np.uint32)
    for y in range(rows):
        for x in range(columns):
            over[x] = 0
        any_over = np.uint32(0)
        for fault in range(faults):
            limit = F(above * least[fault])
            for x in range(columns):
                flag = np.uint32(not sizes[fault, y, x] < limit)  # a NaN is kept
                over[x] |= flag
                any_over = np.uint32(any_over | flag)
        if any_over:
            for x in range(columns):
                if over[x]:
                    pixels[count] = y * columns + x
                    count += 1
    return pixels[:count]


@kernel
def odd_pixels(
    sizes: Floats, surroundings: Surroundings, spread: Spread, edge_error: float, above: float
) -> tuple[Indices, Floats]:
    """The pixels that may be more than `above` spreads off, and how far each is."""
    pixels, flat = _candidates(sizes, spread.least, above), sizes.reshape(len(sizes), -1)
    causes, weights = _causes(surroundings, pixels), spread.weights
    oddness, inks = np.zeros(len(pixels), F), len(causes) - 2
    for n in range(len(pixels)):
        contrast = causes[inks, n]
        for fault in range(len(sizes)):
            usual = weights[fault, inks] * min(contrast, F(spread.common_contrast)) + weights[fault, inks + 1]
            for ink in range(inks):
                usual += weights[fault, ink] * causes[ink, n]
            odd = flat[fault, pixels[n]] / max(usual, spread.least[fault], F(edge_error) * contrast)
            oddness[n] = np.maximum(oddness[n], odd)
    return pixels, oddness
