"""Predicting the camera's image from the design: dot gain, blur, tone and cross-talk."""

from functools import cached_property

import cv2
import numpy as np
from pydantic import Field

from acquisition.models import Model
from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Floats, mixed

MARGIN_PX = 4  # of design around a patch, for the blur and the gradients
POWERS = 3


def inside(predicted: Floats) -> Floats:
    return predicted[:, MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]


class Printing(Model):
    """Without `tone`, the print is taken to look like the blurred design."""

    dot_gain: float = Field(default=0.0, ge=0, le=0.25)  # at 50 % coverage
    blur_px: float = Field(default=0.7, gt=0, le=2)
    tone: list[list[float]] | None = None  # for each ink's level, a weight for each of `terms`

    @cached_property
    def _coverages(self) -> Floats:
        nominal = np.linspace(0, 1, 256, dtype=np.float32)
        return (nominal + 4 * self.dot_gain * nominal * (1 - nominal)).astype(np.float32)

    def terms(self, design: Planes, powers: int = POWERS) -> Floats:
        """Each ink's blurred coverage, its higher powers, and a constant."""
        inks = len(design)
        terms = np.empty((powers * inks + 1, *design.shape[1:]), np.float32)
        for plane, coverage in zip(design, terms, strict=False):
            cv2.GaussianBlur(
                cv2.LUT(plane, self._coverages), (5, 5) if self.blur_px < 0.9 else (7, 7), self.blur_px, coverage
            )
        for power in range(1, powers):
            np.multiply(
                terms[:inks], terms[(power - 1) * inks : power * inks], out=terms[power * inks : (power + 1) * inks]
            )
        terms[-1] = 1
        return terms

    def predict(self, design: Planes) -> Floats:
        if self.tone is None:
            return self.terms(design, powers=1)[:-1] * np.float32(255)
        return mixed(np.array(self.tone), self.terms(design))
