"""What is wrong with the inspection itself, as faults for the controller and conditions for alarms."""

from collections.abc import Iterable
from typing import NamedTuple, get_args

from acquisition.patch import Box
from inspector.line.alarms import Condition
from inspector.outputs.events import Fault, Priority

HOLD_SECONDS = 2.0  # a fault of coverage stays this long, so that no controller polls past it
ON_DELAY_SECONDS = 5.0  # before a process that is missing, or a controller, is an alarm
START_SECONDS = 60.0  # the same at a start

PLANNED_CAUSES = ("masked", "not_taught", "setup", "job_change", "stopped")
_BLINDNESS = {
    "out_of_focus": "is out of focus: clean and focus the lens",
    "noisy": "is far noisier than when the job was taught: check its gain and lamps",
    "weak_flash": "has a weak flash: check the lamps and their driver",
    "dead_flash": "has a dead flash: check the lamps and their trigger",
    "saturated": "is saturated: lower the exposure",
    "dirty_lens": "has dirt in its view: clean the lens and its window",
}
_ENCODER_CAUSES = ("encoder", "position_behind")
_ALARMS: dict[Fault, tuple[Priority, str]] = {
    "no_worker": ("high", "no worker has the job's recipe: check their logs"),
    "encoder": ("high", "the encoder's position cannot be believed: check its wheel and cable, then latch again"),
    "late": ("high", "a result came too late for the marker: hold the roll, then reset"),
    "overrun": ("high", "the controller did not collect its results, and some were lost: hold the roll, then reset"),
    "controller_silent": ("high", "no heartbeat from the controller: check its connection"),
    "not_latched": ("medium", "the controller's encoder count is not latched to the cameras': latch it"),
}
_DELAYED: tuple[Fault, ...] = ("no_worker", "controller_silent", "not_latched")


class _Gap(NamedTuple):
    at: float
    bottom_px: int


class Health:
    """`now` is a steady clock that starts at 0."""

    def __init__(self, pitch_px: float) -> None:
        self.started = False
        self._pitch_px = pitch_px
        self._gaps: dict[tuple[str, str], _Gap] = {}  # the latest, by camera and cause
        self._since: dict[str, float] = {}

    def note_gap(self, camera: str, cause: str, box: Box, now: float) -> None:
        if cause not in PLANNED_CAUSES:
            self._gaps[camera, cause] = _Gap(now, box.bottom)

    def start_over(self) -> None:
        self._gaps = {key: gap._replace(bottom_px=-(2**62)) for key, gap in self._gaps.items()}

    def faults(self, others: Iterable[Fault], now: float) -> list[Fault]:
        """These go by time alone. Else a controller that stops for one could never start again."""
        faults = {*others, *(_fault(cause) for (_, cause), gap in self._gaps.items() if now - gap.at < HOLD_SECONDS)}
        self.started |= not faults & {"camera_silent", "no_worker"}
        if not self.started:
            faults.add("starting")
        return [fault for fault in get_args(Fault) if fault in faults]

    def conditions(self, faults: list[Fault], silent: list[str], cleared_px: int | None, now: float) -> list[Condition]:
        """A camera counts as blind until it has seen web again."""
        self._gaps = {
            (camera, cause): gap
            for (camera, cause), gap in self._gaps.items()
            if now - gap.at < HOLD_SECONDS
            or (cause in _BLINDNESS and (cleared_px or 0) < gap.bottom_px + 2 * self._pitch_px)
        }
        prompt = [Condition(fault, *_ALARMS[fault]) for fault in faults if fault in _ALARMS and fault not in _DELAYED]
        for camera, cause in self._gaps:
            if cause in _BLINDNESS:
                prompt.append(Condition(f"{cause} {camera}", "high", f"camera {camera} {_BLINDNESS[cause]}"))
        if causes := sorted({cause for _, cause in self._gaps if _fault(cause) == "coverage"}):
            prompt.append(
                Condition("coverage", "high", f"web went uninspected ({', '.join(causes)}): hold that length")
            )
        delayed = [Condition(fault, *_ALARMS[fault]) for fault in faults if fault in _DELAYED]
        for camera in silent:
            text = f"camera {camera} sends no frames: check its process, power and cables"
            delayed.append(Condition(f"camera_silent {camera}", "high", text))
        self._since = {each.key: self._since.get(each.key, now) for each in delayed}
        delay_seconds = ON_DELAY_SECONDS if self.started else START_SECONDS
        return prompt + [each for each in delayed if now - self._since[each.key] >= delay_seconds]


def _fault(cause: str) -> Fault:
    return "blind" if cause in _BLINDNESS else "encoder" if cause in _ENCODER_CAUSES else "coverage"
