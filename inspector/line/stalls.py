"""Web that the controller has moved and no capture has shown: a dead encoder, or cameras that are all down."""

import time
from math import ceil
from typing import NamedTuple

from inspector.line.account import HEARD_SECONDS
from inspector.line.motion import Motion

GRACE_SECONDS = 1.0  # for a frame to arrive and be reported


class Overdue(NamedTuple):
    until_px: int
    cause: str


class Stalls:
    """`now` is a steady clock."""

    def __init__(self, motion: Motion, pitch_px: float, silence_seconds: float) -> None:
        self._motion, self._pitch_px, self._silence_seconds = motion, pitch_px, silence_seconds
        self._acquiring: dict[str, tuple[float, float]] = {}  # by camera: since when, and when last heard
        self._overdue: Overdue | None = None

    @property
    def encoder_is_dead(self) -> bool:
        moving = self._motion.px_per_second(time.time()) > 0
        return moving and self._overdue is not None and self._overdue.cause == "encoder"

    def hear(self, camera: str, acquiring: bool, now: float) -> None:
        since, heard_at = self._acquiring.pop(camera, (now, now))
        if acquiring:
            self._acquiring[camera] = since if now - heard_at < HEARD_SECONDS else now, now

    def acquiring(self, now: float) -> set[str]:
        return {camera for camera, (_, heard_at) in self._acquiring.items() if now - heard_at < HEARD_SECONDS}

    def watch(self, front_px: int | None, now: float) -> Overdue | None:
        """The encoder is to blame if a camera has been waiting for a trigger all the while."""
        at = time.time()
        waiting = [now - since for since, heard_at in self._acquiring.values() if now - heard_at < HEARD_SECONDS / 3]
        stalled = (max(waiting, default=0) - GRACE_SECONDS) * max(
            self._motion.px_per_second(at), 0
        ) > 2 * self._pitch_px
        until_px = self._motion.overdue_px(at - (GRACE_SECONDS if stalled else self._silence_seconds), front_px)
        if until_px is None:
            return None
        self._overdue = Overdue(round(until_px), "encoder" if stalled else "camera_silent")
        return self._overdue

    def uncounted_until_px(self, top_px: int) -> int | None:
        """Call for each capture. Gives where it really lies, if the encoder has lost counts since the last one."""
        overdue, self._overdue = self._overdue, None
        if overdue is None or overdue.cause != "encoder" or top_px >= overdue.until_px - self._pitch_px:
            return None
        return ceil((self._motion.position_px(time.time()) or overdue.until_px) + self._pitch_px)

    def start_over(self) -> None:
        self._overdue = None
