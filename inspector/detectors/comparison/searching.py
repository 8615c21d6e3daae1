"""Finding the places of the whole design that look like a patch."""

import math
from functools import cached_property

import cv2
import numpy as np

from inspector.detectors.comparison.arrays import Floats, blurred, detail, floats, typical_size
from inspector.detectors.comparison.design import Design, Pose

OVERVIEW_STEP_PX = 4
CELL = 8  # of the overview, for the coarse maps of its tones and its strength
CANDIDATES = 6
RIVAL_SHARE = 0.8  # a place that correlates this well, beside the best, is looked at too
CLEAR_CORRELATION = 0.6  # with less at the best place, the patch may be a flat one
LEAST_DETAIL_LEVELS = 0.3


def _telling(plane: Floats) -> Floats:
    """Detail with its strongest features held down, so that they cannot outvote the rest."""
    fine = detail(blurred(plane, 0.6))  # else a place between the overview's pixels would seem less alike
    limit = 4 * typical_size(fine.ravel()) + 4
    return fine.clip(-limit, limit)


def _mean_ahead(plane: Floats, rows: int, columns: int) -> Floats:
    """Over the box that starts at each pixel, and goes on around the repeat."""
    wrapped = np.pad(plane, ((0, rows), (0, columns)), "wrap")
    return floats(cv2.blur(wrapped, (columns, rows), anchor=(0, 0))[: plane.shape[0], : plane.shape[1]])


class Overview:
    """The design with one pixel for every `OVERVIEW_STEP_PX` of the camera's."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._strength: tuple[tuple[int, int], Floats] | None = None  # under a patch of the latest size

    @cached_property
    def _maps(self) -> tuple[Floats, Floats, Floats]:
        """The detail, its spectrum, and each ink's tones."""
        sides = zip(self._design.planes.shape[:0:-1], self._design.scale, strict=True)
        size = [max(2, round(side / scale / OVERVIEW_STEP_PX)) for side, scale in sides]
        total, tones = np.zeros(size[::-1], np.float32), []
        for plane in self._design.planes:
            small = cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
            total += small
            tones.append(cv2.resize(small, [-(-side // CELL) for side in size], interpolation=cv2.INTER_AREA))
        fine = _telling(total)
        return fine, floats(cv2.dft(fine)), floats(tones)

    def _strength_under(self, rows: int, columns: int) -> Floats:
        latest = self._strength
        if latest is None or latest[0] != (rows, columns):
            energy = _mean_ahead(np.square(self._maps[0]), rows, columns)
            self._strength = latest = (rows, columns), np.sqrt(energy.clip(min=0) + LEAST_DETAIL_LEVELS**2)
        return latest[1]

    def search(self, small: Floats) -> list[Pose]:
        """The likeliest first, to within a few pixels. `small` is the patch at the overview's step."""
        spectrum = self._maps[1]
        rows, columns = np.minimum(small.shape[1:], spectrum.shape).tolist()
        canvas = np.zeros_like(spectrum)
        canvas[:rows, :columns] = seen = _telling(small.sum(axis=0))[:rows, :columns]
        product = cv2.mulSpectrums(spectrum, cv2.dft(canvas, nonzeroRows=rows), 0, conjB=True)
        strength = self._strength_under(rows, columns)
        likeness = floats(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)) / strength
        best = float(likeness.max())
        places: list[tuple[float, float]] = []
        while len(places) < CANDIDATES:
            _, peak, _, (x, y) = cv2.minMaxLoc(likeness)
            if places and peak <= RIVAL_SHARE * best:
                break
            places.append((x, y))
            around = (np.arange(at - 6, at + 7) % n for at, n in zip((y, x), likeness.shape, strict=True))
            likeness[np.ix_(*around)] = -np.inf
        if best <= CLEAR_CORRELATION * math.sqrt(rows * columns) * float(np.linalg.norm(seen)):
            places.append(self._flattest(small[:, :rows, :columns], strength))
        step_y, step_x = np.divide(self._design.planes.shape[1:], likeness.shape)
        # The correlation wraps around. On a design that does not, a patch lies mostly before the end.
        ends = [
            side if edge == "repeats" else side - min(own, side) / 2
            for side, own, edge in zip(likeness.shape[::-1], (columns, rows), self._design.edges, strict=True)
        ]
        unwrapped = np.where(np.greater(places, ends), np.subtract(places, likeness.shape[::-1]), places)
        return [self._design.pose_at(x * step_x, y * step_y) for x, y in unwrapped.tolist()]

    def _flattest(self, small: Floats, strength: Floats) -> tuple[float, float]:
        """Of the places with about the patch's tones."""
        cells = [max(1, side // CELL) for side in small.shape[1:]]
        off = sum(
            np.abs(_mean_ahead(tones, *cells) - plane.mean()) for tones, plane in zip(self._maps[2], small, strict=True)
        )
        x, y = cv2.minMaxLoc(blurred(floats(strength[::CELL, ::CELL] + 0.01 * off), 1))[2]
        return CELL * x, CELL * y
