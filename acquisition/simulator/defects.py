"""The kinds of print defect. A kind is a function from a `Site` to a `Flaw`, entered in `KINDS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil, floor
from typing import NamedTuple

import cv2
import numpy as np

from acquisition.images import DESIGN_UM_PER_PX
from acquisition.patch import INKS, Box, Ink
from acquisition.simulator.randomness import Floats
from acquisition.simulator.settings import DefectKind, Severity
from acquisition.simulator.web import Web

_TURTLE_LINE_PX = 8
_SMEARED_INK = 0.5
_FAINTEST = 0.05  # a footprint ends here, so that its box holds nothing invisible
_TRACK_STEP_PX = 64  # a nozzle's track is straight over this length
_SPECK_PX = 2


@dataclass(frozen=True)
class Site:
    """Where a defect goes, in pixels of the web."""

    web: Web
    ink: int
    x_px: float  # its centre
    y_px: float
    size_px: int  # its longer side; along the web for a web-wide kind
    random: np.random.Generator
    severity: Severity = field(default_factory=Severity)

    def box(self, width: int, height: int) -> Box:
        return Box(round(self.x_px - width / 2), round(self.y_px - height / 2), width, height)

    def across_the_web(self) -> Box:
        return self.box(1, self.size_px)._replace(x=0, width=self.web.width_px)

    def either_way(self, least: float, most: float) -> float:
        return self.random.uniform(least, most) * (1 if self.random.random() < 0.5 else -1)


@dataclass(frozen=True)
class Flaw:
    """Within `box`, an ink's coverage moves towards `target` by the share that `footprint` gives."""

    box: Box
    footprint: Callable[[Box], Floats]  # of any part of the box
    target: Callable[[Box, Floats], Floats | float]  # of that part and its good coverage
    nozzle: int | None = None

    def print_on(self, coverage: Floats, area: Box) -> None:
        """Changes `coverage`, which lies at `area`. The two must overlap."""
        x, y = max(self.box.x, area.x), max(self.box.y, area.y)
        part = Box(x, y, min(self.box.right, area.right) - x, min(self.box.bottom, area.bottom) - y)
        good = _cut(coverage, area, part)
        good += self.footprint(part) * (self.target(part, good) - good)

    def contrast(self, part: Box, good: Floats) -> float:
        """The mean change of coverage over the footprint in a part of the box, given its good coverage."""
        return float(np.average(np.abs(self.target(part, good) - good), weights=self.footprint(part)))


def _cut(plane: Floats, area: Box, part: Box) -> Floats:
    return plane[part.y - area.y : part.bottom - area.y, part.x - area.x : part.right - area.x]


def _solid(_part: Box, _good: Floats) -> float:
    return 1.0


def _bare(_part: Box, _good: Floats) -> float:
    return 0.0


def _stamp(site: Site, shape: Floats, target: Callable[[Box, Floats], Floats | float]) -> Flaw:
    drawn = Box(*cv2.boundingRect((shape >= _FAINTEST).astype(np.uint8)))
    shape = shape[drawn.y : drawn.bottom, drawn.x : drawn.right]
    box = site.box(drawn.width, drawn.height)
    return Flaw(box, lambda part: _cut(shape, box, part), target)


def _blob(site: Site, roughness: float) -> Floats:
    """A disc with an uneven rim, drawn large and shrunk for its soft edge."""
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    radii = 1 + roughness * sum(np.cos(lobes * angles + site.random.uniform(0, 7)) / lobes for lobes in range(2, 7))
    rim = np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)
    rim -= rim.min(axis=0)
    side = 4 * site.size_px
    canvas = np.zeros((side, side), np.float32)
    cv2.fillPoly(canvas, [np.rint(rim * (side - 1) / rim.max()).astype(np.int32)], (1,))
    return np.asarray(cv2.resize(canvas, (site.size_px, site.size_px), interpolation=cv2.INTER_AREA), np.float32)


def square(site: Site) -> Flaw:
    return _stamp(site, np.ones((site.size_px, site.size_px), np.float32), _solid)


def turtle(site: Site) -> Flaw:
    """Joined lines in random directions, added until the walk spans the size."""
    span = site.size_px - 1
    point = low = high = np.zeros(2)
    walk = [point]
    while (high - low).max() < span:
        angle = site.random.uniform(0, 2 * np.pi)
        point = point + _TURTLE_LINE_PX * np.array([np.cos(angle), np.sin(angle)])
        low, high = np.minimum(low, point), np.maximum(high, point)
        walk.append(point)
    corners = (np.array(walk) - low) * span / max((high - low).max(), 1)
    canvas = np.zeros((site.size_px, site.size_px), np.float32)
    cv2.polylines(canvas, [np.rint(np.append(corners, corners[-1:], axis=0)).astype(np.int32)], False, (1,))
    strength = site.severity.strength
    return _stamp(site, canvas, _solid if strength is None else lambda _part, good: np.minimum(good * strength, 1))


def drop(site: Site) -> Flaw:
    return _stamp(site, _blob(site, roughness=0.1), _solid)


def void(site: Site) -> Flaw:
    return _stamp(site, _blob(site, roughness=0.3), _bare)


def smear(site: Site) -> Flaw:
    """Wet ink dragged along the web, in streaks that thin out."""
    width = ceil(site.size_px * site.random.uniform(0.25, 0.45))
    across = np.sqrt(np.sin(np.pi * (np.arange(width) + 0.5) / width))
    lengths = across * site.random.uniform(0.6, 1, width)
    rows = np.arange(site.size_px)[:, None]
    head = np.clip(rows + 1 - width * (across.max() - across), 0, 1)  # round, where the ink was picked up
    shape = head * across * np.sqrt(np.clip(1 - rows / (site.size_px * lengths / lengths.max()), 0, 1))
    return _stamp(site, shape.astype(np.float32), lambda _part, good: np.minimum(good + _SMEARED_INK, 1))


def speck(site: Site) -> Flaw:
    return _stamp(site, np.ones((_SPECK_PX, _SPECK_PX), np.float32), _solid)


def _nearest_nozzle(site: Site) -> int:
    return round(float(site.web.nozzle_at(site.ink, site.x_px - 0.5, site.y_px)))


def _track_box(site: Site, *nozzles: float) -> Box:
    """Holds these columns of the design, which wander with the print."""
    stretch = site.box(1, site.size_px)
    rows = np.linspace(stretch.y, stretch.bottom - 1, site.size_px // _TRACK_STEP_PX + 2)
    left = floor(site.web.track_px(site.ink, min(nozzles) - 1, rows).min()) + 1
    right = ceil(site.web.track_px(site.ink, max(nozzles) + 1, rows).max())
    return Box(left, stretch.y, max(right - left, 1), stretch.height)


def _track(site: Site, number: float, part: Box) -> Floats:
    """The share of each pixel that this nozzle prints."""
    nozzles = site.web.nozzle_at(site.ink, np.arange(part.x, part.right), np.arange(part.y, part.bottom)[:, None])
    return np.asarray(np.clip(1 - np.abs(nozzles - number), 0, 1), np.float32)


def nozzle(site: Site) -> Flaw:
    """One column of the design is missing."""
    dead = _nearest_nozzle(site)
    return Flaw(_track_box(site, dead), lambda part: _track(site, dead, part), _bare, dead)


def deflected_nozzle(site: Site) -> Flaw:
    """One column of the design is missing, and its ink lands on top of a neighbour's."""
    bent = _nearest_nozzle(site)
    shift = site.severity.shift_nozzles or site.either_way(1, 2)
    shift_px = shift * DESIGN_UM_PER_PX / 1000 / site.web.mm_per_px

    def footprint(part: Box) -> Floats:
        return _track(site, bent, part) + _track(site, bent + shift, part)

    def target(part: Box, good: Floats) -> Floats:
        doubled = np.minimum(good + site.web.coverage(site.ink, part, (shift_px, 0)), 1)
        return np.asarray(doubled * _track(site, bent + shift, part) / footprint(part).clip(1e-6), np.float32)

    return Flaw(_track_box(site, bent, bent + shift), footprint, target, bent)


def _everywhere(part: Box) -> Floats:
    return np.ones((part.height, part.width), np.float32)


def density(site: Site) -> Flaw:
    """The ink is lighter or darker across the web: briefly for banding, and for long for a drift."""
    box, strength = site.across_the_web(), site.severity.strength
    factor = 1 + site.either_way(0.2, 0.4) if strength is None else strength
    ramp_px = max((site.severity.ramp_mm or 0) / site.web.mm_per_px, 1)

    def footprint(part: Box) -> Floats:
        ramp = np.minimum((np.arange(part.y, part.bottom) - box.y + 1) / ramp_px, 1)
        return _everywhere(part) * ramp.astype(np.float32)[:, None]

    return Flaw(box, footprint, lambda _part, good: np.minimum(good * factor, 1))


def misregistration(site: Site) -> Flaw:
    angle, distance_mm = site.random.uniform(0, 2 * np.pi), site.random.uniform(0.2, 0.5)
    x_mm, y_mm = site.severity.shift_mm or (distance_mm * np.cos(angle), distance_mm * np.sin(angle))
    shift_px = x_mm / site.web.mm_per_px, y_mm / site.web.mm_per_px
    return Flaw(site.across_the_web(), _everywhere, lambda part, _good: site.web.coverage(site.ink, part, shift_px))


class Kind(NamedTuple):
    make: Callable[[Site], Flaw]
    elongation: float = 1  # a random one is this many times as long as the size drawn for it
    inks: tuple[Ink, ...] = INKS  # of a random one
    sizes_mm: tuple[float, float] | None = None  # of a random one, in place of the press file's
    contrast_share: float = 1  # of `min_contrast`; a faint change shows when it covers much


KINDS: dict[DefectKind, Kind] = {
    "square": Kind(square, inks=("K",)),
    "turtle": Kind(turtle, elongation=3),
    "drop": Kind(drop),
    "void": Kind(void),
    "smear": Kind(smear, elongation=3),
    "nozzle": Kind(nozzle, elongation=20),
    "deflected_nozzle": Kind(deflected_nozzle, elongation=20, contrast_share=0.8),
    "speck": Kind(speck, inks=("K",), sizes_mm=(0.04, 0.04)),  # its size is in pixels, whatever is drawn
    "banding": Kind(density, sizes_mm=(0.3, 3), contrast_share=0.2),
    "drift": Kind(density, sizes_mm=(10, 100), contrast_share=0.2),
    "misregistration": Kind(misregistration, sizes_mm=(10, 100), contrast_share=0.08),
}
