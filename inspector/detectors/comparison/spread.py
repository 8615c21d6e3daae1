"""How far a good print strays from its prediction, pixel by pixel, learned from the patch itself."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.detectors.comparison.arrays import Floats, floats, quantile, typical_size

SAMPLES = 2000
COMMON_EDGES = 0.93
QUIETEST_SHARE = 0.75  # of the patch's typical spread
BORDER_CONTRAST = 3  # what lies just outside an image may or may not blur into it
MEAN_SIZE_TO_SPREAD = 1.2533  # for a Gaussian

Indices = NDArray[np.intp]


class Surroundings(NamedTuple):
    expected: Floats  # inks, rows, columns
    usual: Floats  # the low and the high end of each ink's tones in this patch
    worth: Floats  # of one level, in noise units, for each kind of fault; the inks come first
    fine: bool

    def at(self, pixels: Indices) -> tuple[Floats, Floats]:
        """Each ink's tone, and in noise units how steep the design is there, or how far from its usual tones."""
        inks, rows, columns = self.expected.shape
        y, x = np.divmod(pixels, columns)
        steps = np.stack([0 * y, -columns * (y > 0), columns * (y < rows - 1), -1 * (x > 0), x < columns - 1])
        around = self.expected.reshape(inks, -1).take(pixels + steps, axis=1)
        low, high = self.usual[..., None]
        steep = np.maximum(around.max(axis=1), low) - np.minimum(around.min(axis=1), high)
        contrast = (steep * self.worth[:inks, None]).max(axis=0)
        if self.fine:
            contrast[(steps[1:] == 0).any(axis=0)] *= BORDER_CONTRAST
        return floats(np.minimum(np.maximum(around[:, 0], low), high)), floats(contrast)


class Spread:
    """Grain depends on the tone, and errors of the fit on the contrast."""

    def __init__(
        self, sizes: Floats, surroundings: Surroundings, most: float, edge_error: float, least_levels: float
    ) -> None:
        self._shape, self._sizes = sizes.shape[1:], sizes.reshape(len(sizes), -1)
        self._surroundings, self._edge_error = surroundings, edge_error
        pixels = np.arange(0, self._sizes.shape[1], self._sizes.shape[1] // SAMPLES | 1)
        some, (tones, contrast) = self._sizes[:, pixels], surroundings.at(pixels)
        least = least_levels * surroundings.worth[:, None]
        typical = np.maximum(typical_size(some)[:, None], least)
        self.typical = float(typical.mean())
        # Errors at edges are learned only from edges that are common. A rare one may be the defect.
        self._common = quantile(contrast, COMMON_EDGES)
        causes = self._causes(tones, contrast).astype(np.float64)
        bounded = MEAN_SIZE_TO_SPREAD * np.minimum(some, 3.5 * typical + 0.5 * causes[-2])
        middle = np.append(causes[:-1].mean(axis=1), 0)
        causes -= middle[:, None]
        normal = causes @ causes.T
        slopes = np.diag_indices(len(normal) - 1)
        normal[slopes] = normal[slopes] * (1 + 50 / len(pixels)) + len(pixels) / 2  # few or alike samples: no slope
        weights = np.linalg.solve(normal, causes @ bounded.T).T
        weights[:, -1] -= weights @ middle
        held = np.minimum(1, np.maximum(most, least) / typical)
        self._weights, self._least = floats(weights * held), floats(np.maximum(QUIETEST_SHARE * held * typical, least))

    def _causes(self, tones: Floats, contrast: Floats) -> Floats:
        return np.vstack([tones, np.minimum(contrast, self._common), np.ones_like(contrast)])

    def oddness(self, above: float) -> Floats:
        """Each pixel's largest difference, in spreads. In a large map, what cannot be `above` is left at 0."""
        oddness = np.zeros(self._sizes.shape[1], np.float32)
        large = len(oddness) > 4 * SAMPLES
        pixels = np.flatnonzero(~(self._sizes < large * above * self._least).all(axis=0))  # a NaN is kept
        tones, contrast = self._surroundings.at(pixels)
        spread = np.maximum(self._weights @ self._causes(tones, contrast), self._least)
        oddness[pixels] = (self._sizes.take(pixels, axis=1) / np.maximum(spread, self._edge_error * contrast)).max(
            axis=0
        )
        return oddness.reshape(self._shape)
