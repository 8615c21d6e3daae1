"""The printed web without its defects. Positions are pixels of the web, as the cameras see it."""

from math import floor

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from acquisition.images import DESIGN_UM_PER_PX
from acquisition.patch import INKS, Box
from acquisition.simulator.design import design_planes
from acquisition.simulator.randomness import Drift, Floats, generator
from acquisition.simulator.settings import PressSettings


class Web:
    """Nozzles and design pixels are counted alike: nozzle n prints column n of the repeated design."""

    def __init__(self, settings: PressSettings) -> None:
        self.mm_per_px = settings.mm_per_px
        self.width_px = settings.web_width_px
        self._design = np.zeros((len(INKS), 1, 1), np.uint8) if settings.bare_paper else design_planes(settings)
        self._nozzles_per_px = settings.um_per_px / DESIGN_UM_PER_PX
        self._centre_px = settings.web_width_px / 2

        def drift(purpose: str, peak: float, shortest_mm: float, longest_mm: float) -> Drift:
            random = generator(settings.seed, purpose)
            return Drift(random, peak, shortest_mm / self.mm_per_px, longest_mm / self.mm_per_px)

        variance = settings.variance
        register_px = variance.register_mm / self.mm_per_px
        self._wander_px = drift("wander", variance.wander_mm / self.mm_per_px, 300, 6_000)
        self._stretch_along = drift("stretch along", variance.stretch_along, 300, 6_000)
        self._stretch_across = drift("stretch across", variance.stretch_across, 1_000, 20_000)
        self._register_x_px = [drift(f"register x {ink}", register_px, 150, 10_000) for ink in INKS]
        self._register_y_px = [drift(f"register y {ink}", register_px, 150, 10_000) for ink in INKS]
        self._ink_drift = [drift(f"ink {ink}", variance.ink_drift, 500, 50_000) for ink in INKS]

    def nozzle_at(self, ink: int, x_px: ArrayLike, y_px: ArrayLike) -> NDArray[np.float64]:
        """The fractional nozzle that printed at a position."""
        origin_px, nozzles_per_px = self._head(ink, y_px)
        return (np.asarray(x_px, np.float64) - origin_px) * nozzles_per_px

    def track_px(self, ink: int, nozzle: float, y_px: ArrayLike) -> NDArray[np.float64]:
        """The x at which a nozzle's print appears."""
        origin_px, nozzles_per_px = self._head(ink, y_px)
        return origin_px + nozzle / nozzles_per_px

    def coverage(self, ink: int, area: Box, shift_px: tuple[float, float] = (0, 0)) -> Floats:
        """How much of an ink lies on each pixel, from 0 to 1, if it lands `shift_px` from where it should."""
        y = np.arange(area.y, area.bottom)[:, None] - shift_px[1]
        columns = self.nozzle_at(ink, np.arange(area.x, area.right) - shift_px[0], y)
        rows = (y - self._stretch_along.integral(y) - self._register_y_px[ink].at(y)) * self._nozzles_per_px

        # Cut the window out first: float32 maps are precise only near their origin.
        top, left = floor(rows.min()), floor(columns[:, 0].min())
        plane = self._design[ink]
        window_rows = np.arange(top, floor(rows.max()) + 2) % plane.shape[0]
        window_columns = np.arange(left, floor(columns[:, -1].max()) + 2) % plane.shape[1]
        window = plane[window_rows].take(window_columns, axis=1).astype(np.float32)
        map_x = (columns - left).astype(np.float32)
        map_y = (rows - top).astype(np.float32).repeat(area.width, axis=1)
        coverage = np.asarray(cv2.remap(window, map_x, map_y, cv2.INTER_LINEAR), np.float32)
        coverage *= ((1 + self._ink_drift[ink].at(y)) / 255).astype(np.float32)
        return coverage.clip(0, 1, out=coverage)

    def _head(self, ink: int, y_px: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Where nozzle 0 appears, and the nozzles in a pixel. The paper swells about its centre line."""
        swell = self._stretch_across.at(y_px)
        origin_px = self._wander_px.at(y_px) + self._register_x_px[ink].at(y_px) - swell * self._centre_px
        return origin_px, self._nozzles_per_px / (1 + swell)
