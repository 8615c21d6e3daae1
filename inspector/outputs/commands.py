"""What controllers and operators ask of the line service, and the desk at which they wait for the answer."""

import socket
import time
from concurrent.futures import Future
from contextlib import suppress
from queue import Full, Queue
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import Field, TypeAdapter, model_validator

from acquisition.models import Model
from inspector.outputs.events import AlarmEvent, Event, ResultEvent, StateEvent
from inspector.plant import JobNumber

MAX_WAITING = 1000
ONE_LINE = r"^[^\x00-\x1f\x7f-\x9f]*$"

# Their order gives the numbers that controllers read, from 1, so new ones go last.
Refusal = Literal[
    "malformed",
    "store",
    "not_latched",
    "passed",
    "unknown_job",
    "not_prepared",
    "speed",
    "unknown_alarm",
    "busy",
    "unknown_defect",
]
Counts = Annotated[int, Field(ge=0, lt=2**32)]
Id = Annotated[int, Field(ge=0, lt=2**63)]


class CommandRefusedError(Exception):
    def __init__(self, reason: Refusal, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Audited(Model):
    by: str | None = Field(default=None, max_length=100, pattern=ONE_LINE)  # the person for whom a client asks


class AtPosition(Audited):
    """The web that passes the cameras' first row at this count, or has this y. Without either, the next to come."""

    at_counts: Counts | None = None
    at_mm: float | None = Field(default=None, ge=-1e12, le=1e12)

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if self.at_counts is not None and self.at_mm is not None:
            raise ValueError("give at_counts or at_mm, not both")
        return self


class Heartbeat(Model):
    command: Literal["heartbeat"] = "heartbeat"
    speed_mm_per_second: float | None = Field(default=None, ge=-1e5, le=1e5)


class Latch(Audited):
    command: Literal["latch"] = "latch"
    counts: Counts
    at_trigger: bool = False


class FireTestMark(AtPosition):
    command: Literal["test_mark"] = "test_mark"


class Reset(Audited):
    command: Literal["reset"] = "reset"


class AcknowledgeResults(Model):
    """Of the Modbus queue, which alone has this command."""

    id: Id


class PrepareJob(Audited):
    command: Literal["prepare_job"] = "prepare_job"
    job: JobNumber
    version: Id | None = None  # without it, the job's active one


class ChangeJob(AtPosition):
    command: Literal["change_job"] = "change_job"
    job: JobNumber


class StartRoll(AtPosition):
    command: Literal["start_roll"] = "start_roll"
    name: str = Field(max_length=100, pattern=ONE_LINE)


class EndRoll(AtPosition):
    command: Literal["end_roll"] = "end_roll"


class SetUp(AtPosition):
    command: Literal["setup"] = "setup"
    on: bool


class WatchOnly(Audited):
    command: Literal["watch_only"] = "watch_only"
    on: bool


class AcknowledgeAlarm(Audited):
    command: Literal["acknowledge_alarm"] = "acknowledge_alarm"
    id: Id


class ShelveAlarm(Audited):
    command: Literal["shelve_alarm"] = "shelve_alarm"
    id: Id
    seconds: float = Field(ge=0, le=86_400)  # 0 takes it off the shelf


class LabelDefect(Audited):
    command: Literal["label_defect"] = "label_defect"
    id: Id
    label: Literal["real", "false"] | None
    note: str = Field(default="", max_length=500, pattern=ONE_LINE)


class Note(Audited):
    """A line in the audit trail, for what is done outside the line service."""

    command: Literal["note"] = "note"
    what: str = Field(pattern=r"^[a-z_]{1,32}$")
    detail: str = Field(default="", max_length=800)


class GetState(Model):
    command: Literal["state"] = "state"


class Replay(Model):
    """The stored events after this one."""

    command: Literal["replay"] = "replay"
    start: Id
    sequence: Id


Request = (
    Heartbeat
    | Latch
    | FireTestMark
    | Reset
    | PrepareJob
    | ChangeJob
    | StartRoll
    | EndRoll
    | SetUp
    | WatchOnly
    | AcknowledgeAlarm
    | ShelveAlarm
    | LabelDefect
    | Note
    | GetState
    | Replay
)
REQUESTS: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="command")])
Command = Request | AcknowledgeResults | CommandRefusedError  # the last, for one that an output could not read


class Reply(Model):
    error: Refusal | None = None
    message: str = ""
    at_mm: float | None = None  # where it takes effect
    result: ResultEvent | None = None  # of a test mark
    state: StateEvent | None = None
    alarms: list[AlarmEvent] | None = None
    events: list[Annotated[Event, Field(discriminator="type")]] | None = None
    more: bool | None = None
    complete: bool | None = None

    @property
    def error_number(self) -> int:
        return get_args(Refusal).index(self.error) + 1 if self.error else 0


class Order(NamedTuple):
    command: Command
    who: str  # for the audit trail
    number: int | None  # a command that repeats the latest number is not carried out again
    at: float
    reply: Future[Reply]


class Desk:
    """Outputs hand in commands from any thread. The line service answers once it has stored their effect."""

    def __init__(self) -> None:
        self._orders: Queue[Order] = Queue(MAX_WAITING)
        self._bell, self._bell_pull = socket.socketpair()
        self._bell.setblocking(False)
        self._bell_pull.setblocking(False)

    def submit(self, command: Command, who: str, number: int | None = None) -> Future[Reply]:
        reply: Future[Reply] = Future()
        reply.set_running_or_notify_cancel()  # so a client that leaves cannot cancel it
        try:
            self._orders.put_nowait(Order(command, who, number, time.time(), reply))
        except Full:
            reply.set_result(Reply(error="busy", message="too many commands are waiting"))
        with suppress(OSError):  # it is ringing already
            self._bell_pull.send(b"!")
        return reply

    def fileno(self) -> int:
        return self._bell.fileno()

    def take(self) -> list[Order]:
        with suppress(BlockingIOError):
            self._bell.recv(4096)
        return [self._orders.get() for _ in range(self._orders.qsize())]

    def close(self) -> None:
        self._bell.close()
        self._bell_pull.close()
