"""Where the web is and how fast it moves, by the encoder and by the controller, and whether they agree."""

from collections import deque
from dataclasses import dataclass
from itertools import takewhile
from math import inf
from typing import NamedTuple

from acquisition.settings import RigSettings
from acquisition.stream.messages import Trigger

SPEED_TRIGGERS = 8
RECENT_SECONDS = 0.5  # cameras on one trigger report it this far apart at most
STALL_PITCHES = 2
WINDOW_SECONDS, WINDOW_CAPTURES = 1.5, 3
SLIP_PITCHES, SLIP_SHARE = 0.6, 0.03  # between two windows
SPEED_LAG_SECONDS = 0.3  # of the controller's reports, while the web speeds up or slows down
REMEMBERED_SPEEDS = 4096


class _Speed(NamedTuple):
    at: float
    travel_px: float  # since the controller's first report
    px_per_second: float


@dataclass
class _Window:
    """Some captures in a row. A frame may be late but never early, so their least lead is the true one."""

    first: Trigger
    lead_px: float = inf  # of the controller's travel over the encoder's position
    captures: int = 0
    lost_frames: bool = False  # then the camera was overloaded, and all of its frames were late


class Motion:
    """Times are Unix seconds."""

    def __init__(self, rig: RigSettings, heartbeat_seconds: float) -> None:
        self._pitch_px, self._heartbeat_seconds = rig.capture_pitch_px, heartbeat_seconds
        self._late_px = rig.buffered_captures * self._pitch_px  # a frame may wait this far before it gets its time
        self._speeds: deque[_Speed] = deque(maxlen=REMEMBERED_SPEEDS)
        self._by_camera: dict[str, Trigger] = {}
        self._triggers: deque[Trigger] = deque(maxlen=SPEED_TRIGGERS)
        self._anchor: tuple[float, float] | None = None  # a position, and the controller's travel at that moment
        self._windows: deque[_Window] = deque(maxlen=2)
        self._furthest_px = -inf
        self._furthest_travel_px: float | None = None
        self.slipping = False
        self.doubted: list[tuple[int, int]] = []  # rows over which the encoder slipped, for the caller to empty

    @property
    def latest(self) -> Trigger | None:
        return self._triggers[-1] if self._triggers else None

    def on_speed(self, px_per_second: float | None, at: float) -> None:
        if px_per_second is None or not self._is_told(at):
            self._speeds.clear()
            self._forget_slip()
            self._anchor = self._furthest_travel_px = None
        elif px_per_second == 0 and self.slipping:  # else a controller that stops for the fault could not start again
            self._forget_slip()
        if px_per_second is not None:
            self._speeds.append(_Speed(at, self._travel_px(at), px_per_second))

    def on_trigger(self, camera: str, trigger: Trigger) -> None:
        if (known := self._by_camera.get(camera)) and known.at >= trigger.at:
            return
        self._by_camera[camera] = trigger
        newest = max(each.at for each in self._by_camera.values())
        recent = [each for each in self._by_camera.values() if each.at > newest - RECENT_SECONDS]
        # A camera that was held up gives old frames a new time, so only the furthest counts.
        backwards = known is not None and trigger.y_px < known.y_px
        if trigger.at <= newest - RECENT_SECONDS or not (backwards or trigger.y_px >= max(t.y_px for t in recent)):
            return
        if self.latest and abs(trigger.y_px - self.latest.y_px) < self._pitch_px / 2:
            if trigger.at - self.latest.at < RECENT_SECONDS:
                return
            self._triggers.clear()  # the web has turned
        skipped = self.latest is not None and abs(trigger.y_px - self.latest.y_px) > 1.5 * self._pitch_px
        self._triggers.append(trigger)
        self._furthest_px = max(self._furthest_px, trigger.y_px)
        if not self._is_told(trigger.at):
            self._forget_slip()
        elif trigger.at >= self._speeds[0].at:
            self._anchor = trigger.y_px, self._travel_px(trigger.at)
            if trigger.y_px == self._furthest_px:
                self._furthest_travel_px = self._anchor[1]
            self._check_slip(trigger, self._anchor[1] - trigger.y_px, skipped)

    def start_over(self) -> None:
        """Positions have lost their meaning."""
        for history in (self._by_camera, self._triggers, self._windows):
            history.clear()
        self._anchor, self._furthest_px, self._furthest_travel_px, self.slipping = None, -inf, None, False

    def px_per_second(self, at: float) -> float:
        if self._is_told(at):
            return self._speeds[-1].px_per_second
        speed = self._measured()
        return speed if self.latest and abs(speed) * (at - self.latest.at) < 3 * self._pitch_px else 0

    def position_px(self, at: float) -> float | None:
        """Without the controller's speed, the web is taken to have gone on as it went, until a capture is overdue."""
        if self._anchor and self._is_told(at):
            return self._anchor[0] + self._travel_px(at) - self._anchor[1]
        if self.latest is None:
            return None
        return self.latest.y_px + min(self._measured() * (at - self.latest.at), 3 * self._pitch_px)

    def jumped_back_from_px(self, at: float) -> float | None:
        """Where the web really is, if the encoder shows a reversal that the controller did not make."""
        behind = self.latest is not None and self.latest.y_px < self._furthest_px - self._pitch_px / 2
        if not (self.slipping and behind):
            return None
        travel_px = 0 if self._furthest_travel_px is None else self._travel_px(at) - self._furthest_travel_px
        return self._furthest_px + max(travel_px, 0)

    def overdue_px(self, at: float, front_px: int | None) -> float | None:
        """Where the controller's speed had put the web at that time, if captures should have shown it there."""
        if not self._speeds or at < self._speeds[0].at or not self._is_told(at):
            return None
        if self._anchor is None:  # no capture since the controller began to report
            last_px = self.latest.y_px if self.latest else (front_px or 0) - self._pitch_px
            self._anchor, self._furthest_px = (last_px, self._speeds[0].travel_px), max(self._furthest_px, last_px)
        position_px = self._anchor[0] + self._travel_px(at) - self._anchor[1]
        return position_px if position_px > self._furthest_px + STALL_PITCHES * self._pitch_px else None

    def _forget_slip(self) -> None:
        self._windows.clear()
        self.slipping = False

    def _measured(self) -> float:
        if len(self._triggers) < 2:
            return 0
        first, last = self._triggers[0], self._triggers[-1]
        return (last.y_px - first.y_px) / max(last.at - first.at, 1e-3)

    def _is_told(self, at: float) -> bool:
        return bool(self._speeds) and at - self._speeds[-1].at <= self._heartbeat_seconds

    def _travel_px(self, at: float) -> float:
        before = next((each for each in reversed(self._speeds) if each.at <= at), None)
        if before is None:
            return self._speeds[0].travel_px if self._speeds else 0
        return before.travel_px + before.px_per_second * (at - before.at)

    def _check_slip(self, trigger: Trigger, lead_px: float, skipped: bool) -> None:
        windows = self._windows
        if not windows or (
            windows[-1].captures >= WINDOW_CAPTURES and trigger.at - windows[-1].first.at >= WINDOW_SECONDS
        ):
            if len(windows) == 2:
                self._compare(windows[0], windows[1], trigger)
            windows.append(_Window(trigger))
        window = windows[-1]
        window.lead_px, window.captures = min(window.lead_px, lead_px), window.captures + 1
        window.lost_frames |= skipped

    def _compare(self, before: _Window, after: _Window, now: Trigger) -> None:
        rows, since = (before.first.y_px, after.first.y_px, now.y_px), before.first.at - self._heartbeat_seconds
        told = [each.px_per_second for each in takewhile(lambda each: each.at >= since, reversed(self._speeds))]
        speeds = told or [0]
        tolerance_px = (
            SLIP_PITCHES * self._pitch_px
            + SLIP_SHARE * (max(rows) - min(rows)) / 2
            + SPEED_LAG_SECONDS * (max(speeds) - min(speeds))
            + self._late_px * (before.lost_frames or after.lost_frames)
        )
        lost_px, was_slipping = after.lead_px - before.lead_px, self.slipping
        self.slipping = abs(lost_px) > tolerance_px
        if self.slipping and not was_slipping:
            self.doubted.append((round(min(rows)), round(max(rows))))
