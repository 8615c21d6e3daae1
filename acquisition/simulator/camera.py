"""One camera with its lamps: lens, sensor and faults."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, hypot, prod

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from acquisition.patch import Box
from acquisition.simulator.randomness import Drift, Floats, generator
from acquisition.simulator.settings import FLASHES, Fault, FaultKind, PressSettings

DARK_LEVEL = 4
PAPER_LEVEL = 220  # in the centre of the frame
_DEFOCUS_PX = 3.0
_DIRT_PX, _DIRT_SHADE = 12, 0.5
_LIGHT_FACTORS: dict[FaultKind, float] = {"weak_flash": 0.5, "dead_flash": 0.0, "saturation": 3.0}


@dataclass(frozen=True)
class Exposure:
    flash: int
    position_mm: float  # the web y of the first row
    pixels: NDArray[np.uint8]
    incomplete: bool


class Camera:
    def __init__(self, settings: PressSettings, index: int) -> None:
        self._settings, self._index = settings, index
        variance = settings.variance
        random = generator(settings.seed, "camera", index)
        self._flash_drifts = [Drift(random, variance.flash_drift, 500, 50_000) for _ in range(FLASHES)]

        seed, mounting = settings.camera_seed + (index in settings.mounting.swapped), settings.mounting
        self._askew, lamps = _askew(settings, generator(seed, "mounting", index)), generator(seed, "lamps", index)
        self._reach_px = ceil(np.abs(self._askew).max())
        random = generator(seed, "optics", index)
        # Both run to 1 in the frame's corners.
        half_diagonal_px = hypot(settings.frame_width_px, settings.frame_height_px) / 2
        x = (np.arange(settings.frame_width_px) - settings.frame_width_px / 2) / half_diagonal_px
        y = (np.arange(settings.frame_height_px)[:, None] - settings.frame_height_px / 2) / half_diagonal_px
        axis_x, axis_y = random.uniform(-0.05, 0.05, 2)
        lens = 1 - variance.vignetting * random.uniform(0.8, 1) * ((x - axis_x) ** 2 + (y - axis_y) ** 2)
        sensor = lens * (1 + variance.fixed_pattern * random.standard_normal(lens.shape, np.float32))
        self._paper_levels = []
        for _ in range(FLASHES):
            across, along = (Drift(random, variance.lamp_unevenness / 2, 0.7, 5) for _ in range(2))
            lamp = (1 + across.at(x) + along.at(y)) * (1 - lamps.uniform(0, mounting.lamp))
            self._paper_levels.append(((PAPER_LEVEL - DARK_LEVEL) * lamp * sensor).astype(np.float32))

    def field_of_view(self, number: int, faults: list[list[Fault]]) -> Box:
        """All of the web that sends light into a capture."""
        settings = self._settings
        margin = _radius_px(max(map(self._blur_px, faults))) + 2 + (self._reach_px and self._reach_px + 2)
        top, last = (floor(settings.position_mm(number, flash) / settings.mm_per_px) for flash in (0, FLASHES - 1))
        width, height = settings.frame_width_px, settings.frame_height_px + last - top
        return Box(settings.camera_x_px(self._index) - margin, top - margin, width + 2 * margin, height + 2 * margin)

    def expose(self, number: int, flash: int, reflectance: Floats, view: Box, faults: list[Fault]) -> Exposure:
        """`reflectance` covers the capture's field of view."""
        variance = self._settings.variance
        random = generator(self._settings.seed, "exposure", self._index, number, flash)
        position_mm = self._settings.position_mm(number, flash)

        light = (1 + float(self._flash_drifts[flash].at(position_mm))) * random.lognormal(0, variance.flash_jitter)
        light *= prod(fault.strength or _LIGHT_FACTORS[fault.kind] for fault in faults if fault.kind in _LIGHT_FACTORS)
        signal = self._focus(position_mm, self._blur_px(faults), reflectance, view) * self._paper_levels[flash]
        signal *= light
        if any(fault.kind == "dirty_lens" for fault in faults):
            signal *= self._past_dirt
        noise = signal.clip(0, None) * (variance.shot_noise**2 * (PAPER_LEVEL - DARK_LEVEL))
        noise += variance.read_noise_levels**2
        np.sqrt(noise, out=noise)
        noise *= random.standard_normal(noise.shape, np.float32)
        pixels = np.asarray(cv2.addWeighted(signal, 1, noise, 1, DARK_LEVEL, dtype=cv2.CV_8U), np.uint8)

        incomplete = any(fault.kind == "incomplete_frame" for fault in faults)
        if incomplete:
            pixels[random.integers(1, len(pixels)) :] = 0
        return Exposure(flash, position_mm, pixels, incomplete)

    @cached_property
    def _past_dirt(self) -> Floats:
        """The share of light that a speck of dirt leaves, somewhere in the middle half of the frame."""
        shape = self._paper_levels[0].shape
        centre = generator(self._settings.camera_seed, "dirt", self._index).uniform(0.25, 0.75, 2) * shape
        y, x = (np.indices(shape).T - centre).T / _DIRT_PX
        return np.asarray(1 - _DIRT_SHADE * np.exp(-(x**2 + y**2) / 2), np.float32)

    def _focus(self, position_mm: float, blur_px: float, reflectance: Floats, view: Box) -> Floats:
        """Blur and the fraction of a pixel that the web has travelled, in one filter."""
        settings = self._settings
        radius = _radius_px(blur_px)
        row, fraction = divmod(position_mm / settings.mm_per_px, 1)
        across = cv2.getGaussianKernel(2 * radius + 1, blur_px).ravel()
        along = np.convolve(across, _cubic_weights(fraction))
        image = cv2.sepFilter2D(reflectance, -1, across, along, anchor=(radius, radius + 1))
        top, left = int(row) - view.y, settings.camera_x_px(self._index) - view.x
        if self._reach_px:
            x, y = np.indices(self._askew.shape[1:], np.float32)[::-1] + self._askew
            return np.asarray(cv2.remap(image, x + left, y + top, cv2.INTER_CUBIC), np.float32)
        return np.asarray(image[top:, left:][: settings.frame_height_px, : settings.frame_width_px], np.float32)

    def _blur_px(self, faults: list[Fault]) -> float:
        defocus = [fault.strength or _DEFOCUS_PX for fault in faults if fault.kind == "defocus"]
        return hypot(self._settings.variance.blur_px, *defocus)


def _askew(settings: PressSettings, random: Generator) -> Floats:
    """For each pixel, how far in x and y the web that it sees lies from the plan."""
    limits, shape = settings.mounting, (settings.frame_height_px, settings.frame_width_px)
    shift_px, angle = limits.position_mm / settings.mm_per_px, np.radians(limits.rotation_degrees)
    shift_x, shift_y, turn, scale, bulge = random.uniform(-1, 1, 5) * [
        shift_px,
        shift_px,
        angle,
        limits.scale,
        limits.distortion,
    ]
    y, x = np.indices(shape) - np.reshape(shape, (2, 1, 1)) / 2
    axis_x, axis_y = random.uniform(-0.02, 0.02, 2) * shape[::-1]  # no lens is quite centred
    out = bulge * ((x - axis_x) ** 2 + (y - axis_y) ** 2) / (hypot(*shape) / 2) ** 2
    seen_x, seen_y = (1 + scale) * x + out * (x - axis_x), (1 + scale) * y + out * (y - axis_y)
    cos, sin = np.cos(turn), np.sin(turn)
    return np.array([cos * seen_x - sin * seen_y + shift_x - x, sin * seen_x + cos * seen_y + shift_y - y], np.float32)


def _radius_px(blur_px: float) -> int:
    return ceil(3 * blur_px)


def _cubic_weights(fraction: float) -> NDArray[np.float64]:
    """Lagrange weights of rows −1 to 2. Linear ones would blur a frame more the further it lies between rows."""
    return np.linalg.solve(np.vander(np.arange(-1.0, 3), increasing=True).T, fraction ** np.arange(4))
