"""Defects that a person has called real or false, and how another version of their recipe would score them."""

from statistics import median
from typing import NamedTuple

import numpy as np

from acquisition.patch import Planes
from inspector.choices import DEFAULT_UM_PER_PX
from inspector.detectors.comparison.crops import CROP_PX
from inspector.recipe.manifest import ComparisonManifest


class Labelled(NamedTuple):
    real: bool
    found_with: ComparisonManifest
    peak: float
    size_mm: float
    design_mm: tuple[float, float]
    stored_crop: bytes

    @property
    def crop(self) -> Planes | None:
        """Strong findings, streaks and faults of whole patches have none."""
        return np.frombuffer(self.stored_crop, np.uint8).reshape(2, CROP_PX, CROP_PX) if self.stored_crop else None

    def peak_with(self, other: ComparisonManifest) -> float:
        """An estimate, since the patch is gone. It is 0 where that recipe would not look for it."""
        return self.peak * self._keenness(other) / (self._keenness(self.found_with) or 1)

    def _keenness(self, recipe: ComparisonManifest) -> float:
        place = np.array(self.design_mm)
        zones = [
            z for z in recipe.zones if ((z.box_mm[:2] <= place) & (place < np.add(z.box_mm[:2], z.box_mm[2:]))).all()
        ]
        if self.size_mm < recipe.min_size_mm or any(zone.treatment == "masked" for zone in zones):
            return 0
        threshold = median(recipe.baseline.limits(recipe.false_alarms, DEFAULT_UM_PER_PX).thresholds)
        return 1 / (threshold * (zones[-1].tolerance if zones else 1))
