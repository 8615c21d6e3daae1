"""What one camera's raw bands tell of its flashes and its focus, whatever is printed."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acquisition.flashes import Cause
from acquisition.frames import Band
from acquisition.settings import RigSettings

SAMPLE_STEP_PX = 13
LIT_SHARE = 0.01  # the brightest part of a band, which stands for its flash
WEAK_STEP = 0.75  # of the light on the same web, from one capture to the next
RECOVERED = 0.9
LEAST_SHARED_ROWS, LEAST_SHARED_LEVELS = 8, 4
REMEMBERED_CAPTURES = 32


class Lighting(NamedTuple):
    fault: Cause | None
    brightness: list[float]  # of each band's brightest part, as a share of full scale


def lighting_of(rig: RigSettings, camera_name: str, bands: Sequence[Band]) -> Lighting:
    """From a sample of each band."""
    columns, faults, brightness = rig.window_columns(camera_name), list[Cause](), []
    for band, dark in zip(bands, rig.dark_levels(camera_name), strict=True):
        sample = band[:, columns][::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX].ravel()
        counts = np.bincount(sample, minlength=256)
        brightest = int(np.searchsorted(counts.cumsum(), (1 - LIT_SHARE) * sample.size))
        brightness.append(max(brightest - dark, 0) / 255)
        if brightest <= dark + rig.dead_flash_level:
            faults.append("dead_flash")
        elif counts[255] > sample.size * rig.max_saturated_share:
            faults.append("saturated")
    return Lighting(faults[0] if faults else None, brightness)


def sharpness(band: Band) -> float:
    """The finest detail against the next coarser. Sensor noise cancels out, and a strong blur gives about 0.25."""
    rows = band[:: max(len(band) // 24, 1)].astype(np.float32)
    at_1, at_2, at_4 = (float(np.square(rows[:, lag:] - rows[:, :-lag]).mean()) for lag in (1, 2, 4))
    return max(at_2 - at_1, 0) / max(at_4 - at_2, 0.1 * (at_2 - at_1), 1e-3)


class FlashWatch:
    """Captures overlap, so a flash that fails shows the same web darker than a moment ago, which ink cannot do."""

    def __init__(self, rig: RigSettings, camera_name: str) -> None:
        self._columns, self._dark = rig.window_columns(camera_name), np.array(rig.dark_levels(camera_name))
        self._before: tuple[Sequence[Band], float] | None = None
        self._sound: deque[list[float]] = deque(maxlen=REMEMBERED_CAPTURES)  # the brightness of recent sound captures
        self._light = np.ones(rig.bands)  # of each flash, against the time when it was sound

    def is_weak(self, bands: Sequence[Band], y_px: float, brightness: list[float]) -> bool:
        self._light *= self._steps(bands, y_px)
        shares = np.divide(brightness, np.median(self._sound or [brightness], axis=0).clip(min=1e-3))
        # A flash that creeps back makes no step. Lighter print would raise the other bands as well.
        as_before = shares >= RECOVERED * max(shares.max(), 1)
        self._light[(self._light < 1) & (as_before | (self._light >= RECOVERED))] = 1
        self._light **= np.where(self._light > 1, 1 - 1 / REMEMBERED_CAPTURES, 1)  # more light becomes the usual
        if (self._light < 1).any():
            return True
        self._sound.append(brightness)
        return False

    def _steps(self, bands: Sequence[Band], y_px: float) -> NDArray[np.float64]:
        """1 where nothing is known, or the change is within what uneven lamps make."""
        before, self._before = self._before, (bands, y_px)
        shared = len(bands[0]) - round(y_px - before[1]) if before else 0
        if not (before and LEAST_SHARED_ROWS <= shared < len(bands[0])):
            return np.ones(len(bands))
        old, new = self._means(before[0], slice(-shared, None)), self._means(bands, slice(shared))
        steps = new.clip(min=LEAST_SHARED_LEVELS) / old.clip(min=LEAST_SHARED_LEVELS)
        return np.where((steps < np.where(self._light > 1, RECOVERED, WEAK_STEP)) | (steps > 1 / RECOVERED), steps, 1)

    def _means(self, bands: Sequence[Band], rows: slice) -> NDArray[np.float64]:
        return np.asarray([band[rows, self._columns][:, ::SAMPLE_STEP_PX].mean() for band in bands] - self._dark)
