"""Finding the places of the whole design that look like a patch."""

import math
from functools import cached_property

import cv2
import numpy as np

from acquisition.patch import to_planes
from inspector.detectors.comparison.arrays import Doubles, Floats, blurred, detail, floats, typical_size
from inspector.detectors.comparison.design import Design, Pose

OVERVIEW_STEP_PX = 4
LARGE_PX = 64_000_000  # a larger design is searched in two steps
ROUGH_CANDIDATES, ROUGH_CELL = 150, 8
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

    def likeness(self, small: Floats) -> tuple[Floats, Floats, Floats]:
        """At each place; the strength of the design's detail there; and the patch's detail."""
        spectrum = self._maps[1]
        rows, columns = np.minimum(small.shape[1:], spectrum.shape).tolist()
        canvas = np.zeros_like(spectrum)
        canvas[:rows, :columns] = seen = _telling(small.sum(axis=0))[:rows, :columns]
        cv2.mulSpectrums(spectrum, cv2.dft(canvas, canvas, nonzeroRows=rows), 0, canvas, conjB=True)
        strength = self._strength_under(rows, columns)
        likeness = floats(cv2.idft(canvas, canvas, cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE))
        likeness /= strength
        return floats(likeness), strength, seen

    def search(self, small: Floats) -> list[Pose]:
        """The likeliest first, to within a few pixels. `small` is the patch at the overview's step."""
        likeness, strength, seen = self.likeness(small)
        rows, columns = seen.shape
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
            places.append(self.flattest(small[:, :rows, :columns], strength))
        step_y, step_x = np.divide(self._design.planes.shape[1:], likeness.shape)
        # The correlation wraps around. On a design that does not, a patch lies mostly before the end.
        ends = [
            side if edge == "repeats" else side - min(own, side) / 2
            for side, own, edge in zip(likeness.shape[::-1], (columns, rows), self._design.edges, strict=True)
        ]
        unwrapped = np.where(np.greater(places, ends), np.subtract(places, likeness.shape[::-1]), places)
        return [self._design.pose_at(x * step_x, y * step_y) for x, y in unwrapped.tolist()]

    def flattest(self, small: Floats, strength: Floats) -> tuple[float, float]:
        """Of the places with about the patch's tones."""
        cells = [max(1, side // CELL) for side in small.shape[1:]]
        off = sum(
            np.abs(_mean_ahead(tones, *cells) - plane.mean()) for tones, plane in zip(self._maps[2], small, strict=True)
        )
        x, y = cv2.minMaxLoc(blurred(floats(strength[::CELL, ::CELL] + 0.01 * off), 1))[2]
        return CELL * x, CELL * y


class LargeOverview:
    """The design's stored overview is itself searched through an overview, and the best places are looked at in it."""

    def __init__(self, design: Design) -> None:
        if (stored := design.overview) is None:
            size = [side // OVERVIEW_STEP_PX for side in design.planes.shape[:0:-1]]
            planes = [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in design.planes]
            stored = to_planes(np.stack(planes).mean(axis=0, dtype=np.float32, keepdims=True))
        # Sides that the transform is quick for.
        sides = np.array(stored.shape[:0:-1])
        self._rough_step = sides / [cv2.getOptimalDFTSize(max(side // OVERVIEW_STEP_PX, 2)) for side in sides.tolist()]
        x, y = (self._rough_step / OVERVIEW_STEP_PX).tolist()
        self._design, self._fine = design, Design(stored, (x, y), (1, 1), design.edges)
        self._step, self._rough = design.planes.shape[:0:-1] / sides, Overview(self._fine)

    def search(self, small: Floats) -> list[Pose]:
        def resized(plane: Floats, steps: Doubles) -> Floats:
            size = np.maximum(np.rint(plane.shape[::-1] / steps), 2).astype(int).tolist()
            return floats(cv2.resize(plane, size, interpolation=cv2.INTER_AREA))

        fine = resized(floats(small.mean(axis=0)), self._step / self._design.scale / OVERVIEW_STEP_PX)
        rough = resized(fine, self._rough_step)[None]
        likeness, strength, _ = self._rough.likeness(rough)
        seen = _telling(len(small) * fine)
        found = sorted((self._refined(seen, place * self._rough_step) for place in _peaks(likeness)), reverse=True)
        places = [place for peak, place in found[:CANDIDATES] if peak > RIVAL_SHARE * found[0][0]] or [found[0][1]]
        if found[0][0] <= CLEAR_CORRELATION:
            places.append((self._rough.flattest(rough, strength) * self._rough_step).tolist())
        return [self._design.pose_at(*(place * self._step).tolist()) for place in places]

    def _refined(self, seen: Floats, near: Doubles) -> tuple[float, list[float]]:
        reach = 2 * OVERVIEW_STEP_PX
        (left, top), (rows, columns) = (np.rint(near).astype(int) - reach).tolist(), seen.shape
        window = self._fine.window(0, top, top + rows + 2 * reach, left, left + columns + 2 * reach)
        wanted = _telling(len(self._design.planes) * floats(window))
        _, peak, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(wanted, seen, cv2.TM_CCORR_NORMED))
        return peak, [left + x, top + y]


def _peaks(likeness: Floats) -> list[Doubles]:
    """x and y of the highest, with one in each cell at most."""
    highest = cv2.dilate(likeness, np.ones((ROUGH_CELL,) * 2, np.uint8), anchor=(0, 0))[::ROUGH_CELL, ::ROUGH_CELL]
    count = min(ROUGH_CANDIDATES, highest.size)
    cells = np.unravel_index(np.argpartition(-highest.ravel(), count - 1)[:count], highest.shape)
    peaks = []
    for top, left in (ROUGH_CELL * np.transpose(cells)).tolist():
        x, y = cv2.minMaxLoc(likeness[top : top + ROUGH_CELL, left : left + ROUGH_CELL])[3]
        peaks.append(np.array([left + x, top + y], float))
    return peaks


def overview_of(design: Design) -> Overview | LargeOverview:
    return (
        LargeOverview(design) if design.overview is not None or design.planes[0].size > LARGE_PX else Overview(design)
    )
