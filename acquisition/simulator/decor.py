"""A generated decor: flat-sawn oak at 600 dpi that repeats without a seam in both directions."""

from math import ceil

import cv2
import numpy as np

from acquisition.patch import Planes
from acquisition.simulator.randomness import Floats, generator

_RING_PX = 60  # the width of a growth ring where the grain runs straight
_ARCH_PX = 520  # the distance between cathedral arches along the board

# Coverage of C, M, Y and K from the palest latewood to the bottom of a pore.
_SHADES = (0.0, 0.3, 0.6, 1.0)
_INK_RAMPS = ((0.07, 0.15, 0.24, 0.36), (0.19, 0.32, 0.45, 0.60), (0.35, 0.51, 0.65, 0.78), (0.01, 0.05, 0.14, 0.38))
_WARMTH = (-0.010, 0.008, 0.006, 0.0)  # redder and greyer zones, so that no ink is a function of another


class _Board:
    def __init__(self, rows: int, columns: int, seed: int) -> None:
        self.rows, self.columns = rows, columns
        self.random = generator(seed, "decor")

    def noise(self, along_px: float, across_px: float) -> Floats:
        """Smooth noise of about unit variance, with features of this size, that wraps at the edges."""
        cells = ceil(self.rows / along_px), ceil(self.columns / across_px)
        grid = np.pad(self.random.standard_normal(cells, np.float32), 3, "wrap")
        scale_y, scale_x = self.rows / cells[0], self.columns / cells[1]
        field = cv2.resize(grid, None, fx=scale_x, fy=scale_y, interpolation=cv2.INTER_CUBIC)
        top, left = ceil(2 * scale_y), ceil(2 * scale_x)
        return np.asarray(field[top : top + self.rows, left : left + self.columns], np.float32)

    def rings(self) -> tuple[Floats, Floats]:
        """How much of the wood is porous earlywood, and the shade that the growth rings give it."""
        years = max(1, round(self.rows / _ARCH_PX))
        # The saw cuts a tapering log: rings are hyperbolas about the heart line, and crowd far from it.
        across = (np.arange(self.columns) / self.columns - self.random.uniform(0.35, 0.65) + 0.5) % 1 - 0.5
        from_heart = np.hypot(across, 0.13) - 0.012 * np.exp((np.abs(across) - 0.5) / 0.012)
        age = (from_heart * self.columns / _RING_PX).astype(np.float32)
        age = age + np.linspace(0, years, self.rows, endpoint=False, dtype=np.float32)[:, None]
        age += 0.42 * self.noise(900, 300) + 0.13 * self.noise(330, 80)
        age += 0.035 * self.noise(110, 16) + 0.035 * self.noise(60, 4)  # feathered ring borders

        steps = 256
        season = np.linspace(0, 1, steps, endpoint=False)
        share = self.random.uniform(0.24, 0.42, (years, 1))
        earlywood = np.minimum(season / 0.05, 1) / (1 + np.exp((season - share) / 0.06))
        shade = 0.13 * earlywood + self.random.uniform(0.04, 0.09, (years, 1)) * np.cos(np.pi * season / 2)
        index = np.floor(age * steps).astype(np.intp)
        index %= years * steps
        return earlywood.astype(np.float32).take(index), shade.astype(np.float32).take(index)

    def swayed(self, field: Floats) -> Floats:
        """Fibres are never quite straight."""
        x, y = np.meshgrid(np.arange(self.columns, dtype=np.float32), np.arange(self.rows, dtype=np.float32))
        x += 5 * self.noise(420, 260)
        return np.asarray(cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP), np.float32)


def wood_decor(rows: int, columns: int, seed: int) -> Planes:
    board = _Board(rows, columns, seed)
    earlywood, shade = board.rings()
    vessels = board.swayed(board.noise(44, 2.7) + 0.4 * board.noise(6, 2.5))
    shade += 0.36 * np.clip(vessels + 1.6 * earlywood - 1.7, 0, 1)  # pores: vessels that the saw cut open
    rays = np.clip(board.noise(120, 3.5) - 1.5, 0, 0.7)
    shade += board.swayed(0.2 * rays + 0.028 * board.noise(36, 2) + 0.024 * board.noise(260, 8))
    shade += 0.16 + 0.035 * board.noise(1100, 240) + 0.025 * board.noise(600, 40)

    levels = np.clip(shade * 255, 0, 255).astype(np.uint8)
    warmth = board.noise(700, 110)
    planes = np.empty((len(_INK_RAMPS), rows, columns), np.uint8)
    for plane, ramp, weight in zip(planes, _INK_RAMPS, _WARMTH, strict=True):
        coverage = cv2.LUT(levels, np.interp(np.linspace(0, 1, 256), _SHADES, ramp).astype(np.float32))
        plane[:] = cv2.addWeighted(coverage, 255, warmth, 255 * weight, 0, dtype=cv2.CV_8U)
    return planes
