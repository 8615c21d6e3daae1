"""Randomness that is a pure function of the seed and a place, so that separate processes see one web."""

from itertools import product
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acquisition.patch import Box

Floats = NDArray[np.float32]

_BLOCK_PX = 128
_WAVES = 4


def generator(seed: int, purpose: str, *place: int) -> np.random.Generator:
    """An independent stream for each purpose and place."""
    key = [crc32(purpose.encode()), *(index % 2**32 for index in place)]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


class Drift:
    """A smooth function of position within ±`peak`: waves of unrelated lengths, so it never repeats."""

    def __init__(self, random: np.random.Generator, peak: float, shortest: float, longest: float) -> None:
        wavelengths = shortest * (longest / shortest) ** ((np.arange(_WAVES) + random.random(_WAVES)) / _WAVES)
        weights = np.sqrt(wavelengths)  # slow changes are the larger ones
        self._amplitudes = peak * weights / weights.sum()
        self._rates = 2 * np.pi / wavelengths
        self._phases = random.uniform(0, 2 * np.pi, _WAVES)

    def at(self, position: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.sin(self._angles(position)) @ self._amplitudes)

    def integral(self, position: ArrayLike) -> NDArray[np.float64]:
        """From 0 to `position`."""
        return np.asarray((np.cos(self._phases) - np.cos(self._angles(position))) @ (self._amplitudes / self._rates))

    def _angles(self, position: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(position, np.float64)[..., None] * self._rates + self._phases


def web_noise(seed: int, purpose: str, area: Box) -> Floats:
    """White noise of unit variance that is fixed to the web: areas agree where they overlap."""
    rows = range(area.y // _BLOCK_PX, (area.bottom - 1) // _BLOCK_PX + 1)
    columns = range(area.x // _BLOCK_PX, (area.right - 1) // _BLOCK_PX + 1)
    blocks = np.empty((len(rows), _BLOCK_PX, len(columns), _BLOCK_PX), np.uint8)
    for row, column in product(rows, columns):
        words = generator(seed, purpose, row, column).bit_generator.random_raw(_BLOCK_PX**2 // 8)
        blocks[row - rows.start, :, column - columns.start] = words.view(np.uint8).reshape(_BLOCK_PX, _BLOCK_PX)
    inside = area.moved(-columns.start * _BLOCK_PX, -rows.start * _BLOCK_PX)
    noise: Floats = inside.cut(blocks.reshape(1, len(rows) * _BLOCK_PX, -1))[0].astype(np.float32)
    noise -= 127.5
    noise *= 12**0.5 / 256
    return noise
