"""A camera's scale, rotation and distortion, and straightening its frames."""

from functools import lru_cache
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from acquisition.frames import Band
from acquisition.kernels import F, kernel
from acquisition.models import Model

RUN_PX = 32  # along which the mapping is taken to be straight
TAPS_PX = 3  # that interpolation reaches, a run's own slant included

Points = NDArray[np.complex128]  # x + iy, in pixels


def from_the_middle(points: Points, columns: int, rows: int) -> tuple[Points, NDArray[np.float64]]:
    """Also the squared distance, which is 1 in the corners."""
    middle = complex(columns - 1, rows - 1) / 2
    return points - middle, np.square(np.abs(points - middle) / abs(middle))


class Lens(Model):
    scale: float = Field(ge=0.95, le=1.05)  # of its pixels on the web, against the rig's
    rotation_degrees: float = Field(ge=-2, le=2)
    distortion: float = Field(ge=-0.03, le=0.03)  # how much further out a corner really lies

    def straight(self, raw: Points, columns: int, rows: int) -> Points:
        offsets, squares = from_the_middle(raw, columns, rows)
        turn = self.scale * np.exp(1j * np.radians(self.rotation_degrees))
        return np.asarray(raw + offsets * (turn - 1 + self.distortion * squares), np.complex128)

    def raw(self, straight: Points, columns: int, rows: int) -> Points:
        raw = straight
        for _ in range(8):
            raw = raw + straight - self.straight(raw, columns, rows)
        return raw

    def inset_px(self, columns: int, rows: int) -> tuple[int, int]:
        return _inset_px(self, columns, rows)


@lru_cache(maxsize=256)
def _inset_px(lens: Lens, columns: int, rows: int) -> tuple[int, int]:
    xs, ys = np.linspace(0, columns - 1, 33), np.linspace(0, rows - 1, 33)
    sides = np.array([1j * ys, columns - 1 + 1j * ys, xs, xs + 1j * (rows - 1)])
    left, right, top, bottom = lens.straight(sides, columns, rows) - sides
    return ceil(max(*left.real, *-right.real, 0)) + TAPS_PX, ceil(max(*top.imag, *-bottom.imag, 0)) + TAPS_PX


@kernel
def _resample(band: Band, xs: NDArray[np.float32], ys: NDArray[np.float32], out: Band) -> None:
    """Catmull-Rom. `xs` and `ys` say how far off the source lies at the ends of each run."""
    rows, columns = band.shape
    flat, width, ramp = band.reshape(-1), np.uint32(columns), np.arange(RUN_PX).astype(F)
    one, two, three, half = np.uint32(1), np.uint32(2), np.uint32(3), F(0.5)
    levels = np.empty(RUN_PX, F)
    for y in range(rows):
        for run in range(xs.shape[1] - 1):
            left, top = floor(half * (xs[y, run] + xs[y, run + 1])), floor(half * (ys[y, run] + ys[y, run + 1]))
            first_x, step_x = F(xs[y, run] - left), (xs[y, run + 1] - xs[y, run]) / F(RUN_PX)
            first_y, step_y = F(ys[y, run] - top), (ys[y, run + 1] - ys[y, run]) / F(RUN_PX)
            start = (y + top - 1) * columns + run * RUN_PX + left - 1
            start = np.uint32(min(max(start, 0), len(flat) - 3 * columns - RUN_PX - 3))
            for n in range(np.uint32(RUN_PX)):
                f, h = first_x + step_x * ramp[n], first_y + step_y * ramp[n]
                g, k = F(1) - f, F(1) - h
                a, d = -half * f * g * g, -half * g * f * f
                b, c = g * (F(1) + f - F(1.5) * f * f), f * (F(1) + g - F(1.5) * g * g)
                p, q, r, s = start + n, start + n + width, start + n + two * width, start + n + three * width
                above = a * F(flat[p]) + b * F(flat[p + one]) + c * F(flat[p + two]) + d * F(flat[p + three])
                own = a * F(flat[q]) + b * F(flat[q + one]) + c * F(flat[q + two]) + d * F(flat[q + three])
                below = a * F(flat[r]) + b * F(flat[r + one]) + c * F(flat[r + two]) + d * F(flat[r + three])
                last = a * F(flat[s]) + b * F(flat[s + one]) + c * F(flat[s + two]) + d * F(flat[s + three])
                levels[n] = (
                    k * (F(1) + h - F(1.5) * h * h) * own
                    + h * (F(1) + k - F(1.5) * k * k) * below
                    - half * h * k * (k * above + h * last)
                )
            for n in range(np.uint32(RUN_PX)):
                out[y, np.uint32(run * RUN_PX) + n] = min(max(np.int32(levels[n] + half), np.int32(0)), np.int32(255))


class Straightener:
    """What lies within the lens's inset is of no use afterwards."""

    def __init__(self, lens: Lens, columns: int, rows: int) -> None:
        grid = np.add.outer(1j * np.arange(rows), np.arange(0, columns + RUN_PX, RUN_PX))
        off = lens.raw(grid, columns, rows) - grid
        self._xs, self._ys = off.real.astype(F), off.imag.astype(F)
        self(np.zeros((rows, columns), np.uint8))  # compiles, before any frame waits for it

    def __call__(self, band: Band) -> Band:
        out = np.empty((len(band), (self._xs.shape[1] - 1) * RUN_PX), np.uint8)
        _resample(np.require(band, np.uint8, ["C", "W"]), self._xs, self._ys, out)
        return out[:, : band.shape[1]]
