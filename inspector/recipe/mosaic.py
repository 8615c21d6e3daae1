"""Laying one print over an image of others, to a fraction of a pixel."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.patch import Box, Planes, to_planes
from inspector.detectors.comparison.alignment import align
from inspector.detectors.comparison.arrays import Doubles, F, Floats, blurred, detail, floats, halved
from inspector.detectors.comparison.design import Design
from inspector.detectors.comparison.fit import GAIN, OFFSET
from inspector.detectors.comparison.printing import Printing

STEP_PX = 4  # of the overviews that are searched
LEAST_OVERLAP_PX = 96
LEAST_CORRELATION = 0.6
TILE_PX, FIELD_STEP_PX = 128, 32
SAME_PRINTING = Printing(blur_px=0.1)

Known = NDArray[np.bool_]


class Layer(NamedTuple):
    planes: Planes
    known: Known
    x: int = 0  # of its first pixel
    y: int = 0

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, *self.known.shape[::-1])

    def within(self, box: Box) -> "Layer":
        """Cut to the box, or padded to it with unknown pixels."""
        planes, known = np.zeros((len(self.planes), box.height, box.width), np.uint8), np.zeros(box[:1:-1], bool)
        if shared := box.overlap(self.box):
            source, target = shared.moved(-self.x, -self.y), shared.moved(-box.x, -box.y)
            target.cut(planes)[:], target.cut(known[None])[:] = source.cut(self.planes), source.cut(self.known[None])
        return Layer(planes, known, box.x, box.y)

    def under(self, other: "Layer") -> "Layer":
        """The other, and this where that is unknown."""
        box = self.box.union(other.box)
        below, above = self.within(box), other.within(box)
        return Layer(np.where(above.known, above.planes, below.planes), above.known | below.known, box.x, box.y)


class Overlay(NamedTuple):
    correlation: float
    x: int  # of the print's first pixel
    y: int


def _overview(layer: Layer) -> tuple[Floats, Floats]:
    """Its detail, and where that is known."""
    known = cv2.erode(floats(halved(floats(layer.known[None]), 2)[0] > 0.99), np.ones((9, 9), np.uint8))
    total = halved(layer.planes.sum(axis=0, dtype=F, keepdims=True), 2)[0]
    return floats(detail(blurred(total, 0.6)) * known), floats(known)


def overlays(print_: Layer, base: Layer, most: int = 1) -> list[Overlay]:
    """Where the print shows the same as the base, the best supported first."""
    (fixed, fixed_known), (moving, moving_known) = _overview(base), _overview(print_)
    shape = [cv2.getOptimalDFTSize(one + other) for one, other in zip(fixed.shape, moving.shape, strict=True)]

    def correlated(one: Floats, other: Floats) -> Floats:
        first, second = [
            cv2.dft(np.pad(a, [(0, n - side) for n, side in zip(shape, a.shape, strict=True)])) for a in (one, other)
        ]
        product = cv2.mulSpectrums(first, second, 0, conjB=True)
        return floats(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE))

    area = correlated(fixed_known, moving_known)
    energies = correlated(fixed**2, moving_known).clip(min=0) * correlated(fixed_known, moving**2).clip(min=0)
    likeness = correlated(fixed, moving) / np.sqrt(energies + (0.1 * area) ** 2 + 1)
    ys, xs = ((np.arange(n) + side) % n - side for n, side in zip(shape, moving.shape, strict=True))
    rows, columns = (
        np.minimum(at + side, whole) - np.maximum(at, 0)
        for at, side, whole in zip((ys, xs), moving.shape, fixed.shape, strict=True)
    )
    least = LEAST_OVERLAP_PX // STEP_PX
    likeness *= (area > 2 * least**2) & (rows[:, None] >= least) & (columns >= least)
    peaks = (likeness > LEAST_CORRELATION) & (likeness == cv2.dilate(likeness, np.ones((13, 13), np.uint8)))
    peaks &= likeness > 0.85 * likeness.max()
    found = sorted(zip(*np.nonzero(peaks), strict=True), key=lambda at: -likeness[at] * area[at] ** 0.1)
    return [
        Overlay(float(likeness[y, x]), base.x + STEP_PX * int(xs[x]), base.y + STEP_PX * int(ys[y]))
        for y, x in found[:most]
    ]


def _tile_offsets(print_: Layer, base: Layer) -> tuple[Doubles, Doubles]:
    """The centres of tiles that both show, and in each every ink's move onto the base, and its excess."""
    design = Design(base.planes, (1, 1), (1, 1), ("cut", "cut"))
    shared = print_.box.overlap(base.box)
    assert shared
    side = min(TILE_PX, shared.width - 24, shared.height - 24)
    lefts, tops = (
        np.linspace(start + 12, end - 12 - side, max(2, (end - start) // side)).astype(int).tolist()
        for start, end in ((shared.x, shared.right), (shared.y, shared.bottom))
    )
    centres, offsets, move = [], [], np.zeros(2)
    for row, top in enumerate(tops):
        for left in lefts[:: -1 if row % 2 else 1]:  # to and fro, so that each starts from its neighbour's move
            around = Box(left - 10, top - 10, side + 20, side + 20)
            if not (base.within(around).known.all() and print_.within(around).known.all()):
                continue
            start = np.array([left - base.x, top - base.y])
            tile = print_.within(Box(left, top, side, side)).planes
            found = align(tile, design, SAME_PRINTING, design.pose_at(*(start + move)), rounds=10)
            if found.settled and np.median(found.fit.terms[:, GAIN]) > -60:
                middle = np.full(2, (side - 1) / 2)
                moves = found.pose.matrix @ [*middle, 1] + found.pose.ink_shifts_px - start - middle
                move = moves.mean(axis=0)
                centres.append(middle + np.array([left, top]))
                offsets.append(np.c_[moves, found.fit.terms[:, OFFSET]])
    return np.array(centres), np.array(offsets)


def field_between(print_: Layer, base: Layer) -> Floats | None:
    """(inks, 3, rows, columns) over the print, coarsely: its x and y move onto the base, and its excess in levels."""
    centres, offsets = _tile_offsets(print_, base)
    if len(centres) < 2:
        return None
    box, values = print_.box, offsets.reshape(len(offsets), -1)
    xs, ys = (
        start + (np.arange(count := max(2, side // FIELD_STEP_PX)) + 0.5) * side / count - 0.5
        for start, side in ((box.x, box.width), (box.y, box.height))
    )
    places, middle = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2), centres.mean(axis=0)

    # A Gaussian process: a plane, which also leads beyond the tiles, and smooth bumps on it.
    def covariance(one: Doubles, other: Doubles) -> Doubles:
        squares = np.square(one[:, None, 0] - other[:, 0]) + np.square(one[:, None, 1] - other[:, 1])
        return np.asarray(100 + (one - middle) @ (other - middle).T / 2000**2 + 0.3 * np.exp(-squares / 2 / 400**2))

    among, doubts = covariance(centres, centres), np.full(len(centres), 0.01)
    for _ in range(3):  # a tile with a defect in it, or with nothing to hold on to, is doubted more
        weights = np.linalg.solve(among + np.diag(doubts), values)
        doubts = 0.01 + np.square((among @ weights - values).reshape(offsets.shape)[..., :2]).max(axis=(1, 2))
    field = np.concatenate([covariance(part, centres) @ weights for part in np.array_split(places, len(ys))])
    return floats(field.T.reshape(*offsets.shape[1:], len(ys), len(xs)))


def warped(layer: Layer, field: Floats) -> Layer:
    """Each pixel is taken from where `field` says that it came, and loses its excess."""
    rows, columns = layer.known.shape
    y, x = np.indices((rows, columns), F)
    planes, known = [], layer.known.copy()
    for plane, coarse in zip(layer.planes, field, strict=True):
        move_x, move_y, excess = (floats(cv2.resize(part, (columns, rows))) for part in coarse)
        sources = x - move_x, y - move_y
        planes.append(
            to_planes(cv2.remap(floats(plane), *sources, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT) - excess)
        )
        known &= cv2.remap(255 * layer.known.view(np.uint8), *sources, cv2.INTER_LINEAR) > 250
    return layer._replace(planes=np.stack(planes), known=known)


def laid_on(print_: Layer, base: Layer) -> Layer | None:
    """The print in the base's place and tones, if they overlap."""
    for _, x, y in overlays(print_, base):
        placed = print_._replace(x=x, y=y)
        if (field := field_between(placed, base)) is not None:
            whole_x, whole_y = np.rint(field[:, :2].mean(axis=(0, 2, 3))).astype(int).tolist()
            field[:, :2] -= floats([whole_x, whole_y])[:, None, None]
            return warped(placed._replace(x=x + whole_x, y=y + whole_y), field)
    return None
