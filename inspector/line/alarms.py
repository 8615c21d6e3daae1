"""Alarms with the life cycle of ISA-18.2: active or cleared, acknowledged or not, and shelved for a time."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from inspector.outputs.commands import CommandRefusedError
from inspector.outputs.events import AlarmEvent, Priority
from inspector.store.batch import AuditRow, Batch

OFF_DELAY_SECONDS = 3.0  # so that a condition that comes and goes is one alarm
MOST_OPEN = 500  # beyond it, the oldest cleared alarm is closed without an acknowledgement


class Condition(NamedTuple):
    key: str
    priority: Priority
    text: str  # what is wrong, and what to do
    count: int = 1  # type: ignore[assignment]
    defect: int | None = None


class Alarms:
    """`now` is a steady clock that starts at 0."""

    def __init__(self, alarms: Iterable[AlarmEvent], last_id: int) -> None:
        self.last_id = last_id
        self._open = {alarm.key: alarm for alarm in alarms}
        self._held_at: dict[str, float] = {}

    @property
    def open(self) -> list[AlarmEvent]:
        return list(self._open.values())

    @property
    def unacknowledged(self) -> int:
        return sum(not alarm.acknowledged and alarm.shelved_until is None for alarm in self._open.values())

    def hold(self, conditions: Iterable[Condition], now: float, batch: Batch) -> None:
        """All that is wrong at this moment."""
        for condition in conditions:
            self._held_at[condition.key] = now
            if alarm := self._open.get(condition.key):
                acknowledged = alarm.acknowledged and alarm.active
                self._change(alarm, batch, **condition._asdict(), active=True, acknowledged=acknowledged)
            else:
                self.last_id += 1
                self._open[condition.key] = AlarmEvent(id=self.last_id, raised_at=time.time(), **condition._asdict())
                batch.events.append(self._open[condition.key])
        for alarm in self.open:
            active = alarm.active and now - self._held_at.get(alarm.key, 0) < OFF_DELAY_SECONDS
            if alarm.shelved_until is not None and alarm.shelved_until <= time.time():
                self._change(alarm, batch, active=active, shelved_until=None, acknowledged=not active)
            elif not (active or alarm.acknowledged) and len(self._open) > MOST_OPEN:
                batch.audit.append(AuditRow(time.time(), "line", "alarm_closed_unacknowledged", str(alarm.id)))
                self._change(alarm, batch, active=False, acknowledged=True)
            else:
                self._change(alarm, batch, active=active)

    def acknowledge(self, number: int, batch: Batch) -> None:
        self._change(self._numbered(number), batch, acknowledged=True)

    def shelve(self, number: int, seconds: float, batch: Batch) -> None:
        self._change(self._numbered(number), batch, shelved_until=time.time() + seconds)

    def _numbered(self, number: int) -> AlarmEvent:
        for alarm in self._open.values():
            if alarm.id == number:
                return alarm
        raise CommandRefusedError("unknown_alarm", f"no open alarm has the id {number}")

    def _change(self, alarm: AlarmEvent, batch: Batch, **changes: object) -> None:
        if all(getattr(alarm, name) == value for name, value in changes.items()):
            return
        alarm = self._open[alarm.key] = alarm.model_copy(update=changes)
        batch.events.append(alarm)
        if alarm.closed:
            del self._open[alarm.key]
            self._held_at.pop(alarm.key, None)
