"""Laying one print over an image of others, to a fraction of a pixel."""

from typing import NamedTuple

import cv2
import numpy as np

from acquisition.kernels import F
from acquisition.patch import Box, Planes, to_planes
from inspector.detectors.comparison.arrays import Floats, blurred, detail, floats, halved
from inspector.recipe.bending import REACH_PX, Known, bending

STEP_PX = 4  # of the overviews that are searched
LEAST_OVERLAP_PX = 96
LEAST_CORRELATION = 0.25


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


def field_between(print_: Layer, base: Layer) -> Floats | None:
    """The field of `bending`, for a print that lies roughly in its place."""
    there = base.within(Box(print_.x - REACH_PX, print_.y - REACH_PX, *np.add(print_.box[2:], 2 * REACH_PX).tolist()))
    return bending(print_.planes, print_.known, there.planes, there.known)


def laid_at(print_: Layer, base: Layer, at: Overlay) -> Layer | None:
    """The print in the base's place and tones, if it does show the same there."""
    if (field := field_between(print_._replace(x=at.x, y=at.y), base)) is None:
        return None
    whole_x, whole_y = np.rint(field[:, :2].mean(axis=(0, 2, 3))).astype(int).tolist()
    field[:, :2] -= floats([whole_x, whole_y])[:, None, None]
    return warped(print_._replace(x=at.x + whole_x, y=at.y + whole_y), field)
