"""Defects as conditions for alarms: one for each kind and ink, or lasting fault, and one for a flood."""

import time
from dataclasses import dataclass, field

from inspector.line.alarms import Condition
from inspector.line.marks import Ruling
from inspector.outputs.events import DefectEvent, Priority

FLOOD_ALARMS, FLOOD_SECONDS = 10, 600
CLEAN_MM = 1000  # of web without the fault, before its alarm clears

_INKS = {"C": "cyan", "M": "magenta", "Y": "yellow", "K": "black"}
_ADVICE = {
    "nozzle": "purge the head",
    "banding": "check the web's speed and tension",
    "drift": "check the ink's supply and temperature",
    "misregistration": "check the register",
    "wrong_design": "check that the job is the one being printed",
}


@dataclass
class _Fault:
    text: str
    priority: Priority
    end_mm: float
    defects: int
    defect: int


@dataclass
class PrintFaults:
    faults: dict[str, _Fault] = field(default_factory=dict)
    raised_at: list[float] = field(default_factory=list)

    def note(self, event: DefectEvent, ruling: Ruling) -> None:
        if ruling.action == "record":
            return
        key, text = _described(event, ruling)
        priority: Priority = "high" if ruling.action == "stop" else "low" if ruling.action == "warn" else "medium"
        if key not in self.faults:
            self.raised_at = [at for at in self.raised_at if at > time.time() - FLOOD_SECONDS]
            if len(self.raised_at) >= FLOOD_ALARMS:
                # What stops the line must not hide among small defects.
                key = "flood stop" if priority == "high" else "flood"
                text, priority = f"a flood of defects; the latest is {text}", "high" if priority == "high" else "medium"
            else:
                self.raised_at.append(time.time())
        end_mm = event.box_mm[1] + event.box_mm[3]
        fault = self.faults.setdefault(key, _Fault(text, priority, end_mm, not event.opened, event.id))
        fault.end_mm, fault.defects = max(fault.end_mm, end_mm), fault.defects + event.opened
        fault.priority = max(fault.priority, priority, key=("low", "medium", "high").index)
        if event.opened:
            fault.text, fault.defect = text, event.id

    def conditions(self, cleared_mm: float | None) -> list[Condition]:
        """A web that stands still clears nothing."""
        if cleared_mm is not None:
            self.faults = {key: each for key, each in self.faults.items() if cleared_mm < each.end_mm + CLEAN_MM}
        return [Condition(key, f.priority, f.text, f.defects, f.defect) for key, f in self.faults.items()]


def _described(event: DefectEvent, ruling: Ruling) -> tuple[str, str]:
    key = f"nozzle {ruling.run.id}" if ruling.run and event.kind == "nozzle" else f"{event.kind} {event.ink or '-'}"
    facts = [event.kind.replace("_", " "), _INKS.get(event.ink or "")]
    if event.kind == "nozzle":
        facts = [f"head {event.head}, nozzle {event.nozzle}" if event.head else f"nozzle at x {event.box_mm[0]:.1f} mm"]
        facts.insert(0, _INKS.get(event.ink or ""))
    advice = _ADVICE.get(event.kind, "look at the web")
    if event.recurs_mm:
        advice = f"it recurs every {event.recurs_mm:g} mm, so check a roller of that circumference"
    return key, f"{', '.join(filter(None, facts))}: {advice}"
