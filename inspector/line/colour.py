"""How a change of ink looks, by the press's ICC profile."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.images.colours import built_in, read_press_profile, transformed

Inks = NDArray[np.float64]  # C, M, Y and K in each row, as shares of solid


class PressProfile:
    def __init__(self, path: Path) -> None:
        self._profile = read_press_profile(path)

    def delta_e(self, one: Inks, other: Inks) -> list[float]:
        """CIE76."""
        return list(np.linalg.norm(self._lab(one) - self._lab(other), axis=-1).round(2).tolist())

    def _lab(self, inks: Inks) -> NDArray[np.float64]:
        lab = transformed(100 * inks.clip(0, 1)[None], self._profile, built_in("lab"), ("cmyk", "lab"), np.float64)
        return np.asarray(lab[0], np.float64)
