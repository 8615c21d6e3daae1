"""One exposure, as a camera delivers it."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

Band = NDArray[np.uint8]  # (rows, columns) of grey levels


@dataclass(frozen=True)
class Frame:
    flash: int
    y_px: float  # of its first row on the web
    bands: list[Band]  # one, or red, green and blue
    arrived_at: float  # time.time()


class Unwrapper:
    """Follows a counter that wraps, forwards and backwards, by taking the shorter way round."""

    def __init__(self, period: int, near: int | None = None) -> None:
        self._period = period
        self._value = near

    def __call__(self, reading: int) -> int:
        if self._value is None:
            self._value = reading
        half = self._period // 2
        self._value += (reading - self._value + half) % self._period - half
        return self._value


class ArrivalClock:
    """When each frame came, by the camera's own timestamps, however long it then lay in its buffer."""

    DRIFT = 5e-4  # between the two clocks, at most
    LONGEST_WAIT_SECONDS = 30.0  # beyond it, the camera's clock has stood

    def __init__(self) -> None:
        self._stamp_seconds, self._offset_seconds = inf, 0.0

    def __call__(self, stamp_seconds: float, fetched_at: float) -> float:
        """On the steady clock of `fetched_at`. No frame is fetched early, so the least delay ties the two."""
        elapsed, offset = stamp_seconds - self._stamp_seconds, fetched_at - stamp_seconds
        self._offset_seconds = min(offset, self._offset_seconds + self.DRIFT * elapsed) if elapsed > 0 else offset
        if offset - self._offset_seconds > self.LONGEST_WAIT_SECONDS:
            self._offset_seconds = offset
        self._stamp_seconds = stamp_seconds
        return stamp_seconds + self._offset_seconds
