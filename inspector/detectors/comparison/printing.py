"""Predicting the camera's image from the design: dot gain, blur, tone and cross-talk."""

from functools import cached_property

import cv2
import numpy as np
from pydantic import Field

from acquisition.kernels import F, kernel
from acquisition.models import Model
from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Floats, floats

BLUR_REACH_PX = 3
RIM_PX = 1  # of prediction around a patch, for the gradients
MARGIN_PX = BLUR_REACH_PX + RIM_PX  # of design around a patch
POWERS = 3


def inside(predicted: Floats) -> Floats:
    return predicted[:, RIM_PX:-RIM_PX, RIM_PX:-RIM_PX]


@kernel
def _predict(design: Planes, dot_gain: float, taps: Floats, tone: Floats) -> Floats:
    """Row by row, so that nothing but the result leaves the nearest cache."""
    inks, rows, columns = design.shape
    width, linear, square = columns - 6, F((1 + 4 * dot_gain) / 255), F(-4 * dot_gain / 255**2)
    far, near, next_to, centre = taps[0], taps[1], taps[2], taps[3]
    predicted = np.empty((len(tone), rows - 6, width), F)
    line, recent, cover = np.empty(columns, F), np.empty((inks, 8, width), F), np.zeros((4, width), F)
    weights = np.zeros((4, POWERS), F)
    for y in range(rows):
        for ink in range(inks):
            for x in range(columns):
                nominal = F(design[ink, y, x])
                line[x] = nominal * (linear + square * nominal)
            for x in range(width):
                recent[ink, y & 7, x] = (
                    far * (line[x] + line[x + 6])
                    + near * (line[x + 1] + line[x + 5])
                    + next_to * (line[x + 2] + line[x + 4])
                    + centre * line[x + 3]
                )
        if y < 6:
            continue
        for ink in range(inks):
            for x in range(width):
                cover[ink, x] = (
                    far * (recent[ink, (y - 6) & 7, x] + recent[ink, y & 7, x])
                    + near * (recent[ink, (y - 5) & 7, x] + recent[ink, (y - 1) & 7, x])
                    + next_to * (recent[ink, (y - 4) & 7, x] + recent[ink, (y - 2) & 7, x])
                    + centre * recent[ink, (y - 3) & 7, x]
                )
        for plane in range(len(tone)):
            constant, out = tone[plane, POWERS * inks], predicted[plane, y - 6]
            for ink in range(inks):
                for power in range(POWERS):
                    weights[ink, power] = tone[plane, power * inks + ink]
            (c1, c2, c3), (m1, m2, m3), (y1, y2, y3), (k1, k2, k3) = weights
            for x in range(width):
                c, m, yellow, k = cover[0, x], cover[1, x], cover[2, x], cover[3, x]
                out[x] = (
                    constant
                    + c * (c1 + c * (c2 + c * c3))
                    + m * (m1 + m * (m2 + m * m3))
                    + yellow * (y1 + yellow * (y2 + yellow * y3))
                    + k * (k1 + k * (k2 + k * k3))
                )
    return predicted


class Printing(Model):
    """Without `tone`, the print is taken to look like the blurred design."""

    dot_gain: float = Field(default=0.0, ge=0, le=0.25)  # at 50 % coverage
    blur_px: float = Field(default=0.7, gt=0, le=2)
    # For each ink's level, the weights of each ink's coverage, of their squares, of their cubes, and a constant.
    tone: list[list[float]] | None = None

    @cached_property
    def _taps(self) -> Floats:
        side = 5 if self.blur_px < 0.9 else 7
        return floats(np.pad(cv2.getGaussianKernel(side, self.blur_px).ravel(), BLUR_REACH_PX - side // 2))

    @cached_property
    def _tone(self) -> Floats:
        return floats(self.tone)

    def coverage(self, design: Planes, solid: float = 1) -> Floats:
        """After dot gain and blur. Like `predict`, it is smaller than `design` by the blur's reach."""
        return _predict(
            design, self.dot_gain, self._taps, floats(solid * np.eye(len(design), POWERS * len(design) + 1))
        )

    def predict(self, design: Planes) -> Floats:
        if self.tone is None:
            return self.coverage(design, solid=255)
        if self._tone.shape != (len(design), POWERS * len(design) + 1):
            raise ValueError("the tone curves are for another number of inks")
        return _predict(design, self.dot_gain, self._taps, self._tone)
