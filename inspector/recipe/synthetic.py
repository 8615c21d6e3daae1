"""Outliers made from good print: the paper's shuffled noise, and synthetic defects as its known outliers."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from acquisition.patch import Planes, to_planes

PITCH_PX = 64  # one defect in each square of this side

Canvas = NDArray[np.uint8]


def shuffled(planes: Planes, rng: Generator) -> Planes:
    """Each ink's levels with their order destroyed."""
    return rng.permuted(planes.reshape(len(planes), -1), axis=1).reshape(planes.shape)


def _near_middle(rng: Generator) -> NDArray[np.int64]:
    return PITCH_PX // 2 + rng.integers(-16, 16, 2)


def spot(canvas: Canvas, rng: Generator) -> float:
    radius = np.exp(rng.uniform(0, np.log(9)))
    axes = np.rint(radius * rng.uniform(0.6, 1.2, 2)).astype(int)
    cv2.ellipse(canvas, _near_middle(rng).tolist(), axes.tolist(), rng.uniform(0, 180), 0, 360, 255, -1)
    return rng.uniform(0.5, 1.2)


def speck(canvas: Canvas, rng: Generator) -> float:
    x, y = _near_middle(rng)
    canvas[y : y + rng.integers(1, 3), x : x + rng.integers(1, 3)] = 255
    return rng.uniform(0.5, 1.0)


def hair(canvas: Canvas, rng: Generator) -> float:
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, rng.uniform(0.1, 1.5), 6))
    path = np.cumsum(rng.uniform(4, 9) * np.c_[np.cos(headings), np.sin(headings)], axis=0)
    points = np.rint(path - path.mean(axis=0) + PITCH_PX // 2).astype(np.int32)
    cv2.polylines(canvas, [points], False, 255, int(rng.choice([1, 1, 2])), cv2.LINE_AA)
    return rng.uniform(0.5, 1.0)


def blot(canvas: Canvas, rng: Generator) -> float:
    middle = PITCH_PX // 2
    cv2.ellipse(canvas, (middle, middle), rng.integers(10, 25, 2).tolist(), rng.uniform(0, 180), 0, 360, 255, -1)
    return rng.uniform(1.5, 4)


# Each draws itself and returns how much it is blurred, in px.
Shape = Callable[[Canvas, Generator], float]
SHAPES: tuple[Shape, ...] = (spot, spot, spot, hair, hair, blot)


def _blend(planes: NDArray[np.float32], canvas: Canvas, blur_px: float, rng: Generator) -> NDArray[np.float32]:
    """Add or take away ink under the shape, from barely to fully. Mostly one ink; dust and dirt touch all."""
    cover = cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), blur_px)
    inks = slice(None) if rng.random() < 0.15 else slice(ink := int(rng.integers(len(planes))), ink + 1)
    target, faintest = (255, 0.04) if rng.random() < 0.55 else (0, 0.15)
    change = np.zeros_like(planes)
    change[inks] = np.exp(rng.uniform(np.log(faintest), 0)) * cover * (target - planes[inks])
    return change


def with_defects(planes: Planes, rng: Generator, streaks: bool, shapes: Sequence[Shape] = SHAPES) -> Planes:
    """A patch strewn with small defects, or crossed by streaks along the web."""
    result = planes.astype(np.float32)
    _, rows, columns = planes.shape
    if streaks:
        for left in range(0, columns, PITCH_PX // 2):
            lane = result[:, :, left : left + PITCH_PX // 2]
            canvas = np.zeros(lane.shape[1:], np.uint8)
            canvas[:, (x := int(rng.integers(6, 24))) : x + int(rng.choice([1, 1, 2]))] = 255
            lane += _blend(lane, canvas, rng.uniform(0.5, 1.0), rng)
    else:
        for top, left in np.ndindex(rows // PITCH_PX, columns // PITCH_PX):
            square = result[:, top * PITCH_PX : (top + 1) * PITCH_PX, left * PITCH_PX : (left + 1) * PITCH_PX]
            canvas = np.zeros((PITCH_PX, PITCH_PX), np.uint8)
            blur_px = shapes[int(rng.integers(len(shapes)))](canvas, rng)
            square += _blend(square, canvas, blur_px, rng)
    return to_planes(result)
