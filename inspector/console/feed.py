"""All that the live pages show, as one message. Each replaces the one before, so a client can miss nothing."""

import time
from contextlib import suppress
from threading import Lock

from pydantic import BaseModel

from acquisition.errors import InputError
from acquisition.stream.access import Keys
from inspector.config import LineConfig
from inspector.console.workshop import Task, Workshop
from inspector.outputs.commands import GetState, Reply
from inspector.outputs.events import AlarmEvent, StateEvent
from inspector.outputs.zeromq import Requester
from inspector.recipe.library import Library
from inspector.store import queries
from inspector.store.reader import reading

TICK_SECONDS, ANSWER_SECONDS, NAME_SECONDS = 0.25, 1.0, 5.0
LATEST_DEFECTS = 6


class Live(BaseModel):
    time: float
    state: StateEvent | None  # null while the line service does not answer; then nothing else here is current
    alarms: list[AlarmEvent]
    job_name: str
    job_version: int | None
    roll: queries.Roll | None
    defects: list[queries.Defect]
    task: Task | None = None


class Feed:
    """All clients share it, and it asks nothing while there is none."""

    def __init__(self, config: LineConfig, keys: Keys | None, workshop: Workshop) -> None:
        self._config, self._workshop, self._line = config, workshop, Requester(config.requests_address, keys)
        self._latest: Live | None = None
        self._made_at, self._lock = 0.0, Lock()
        self._named: tuple[object, str, int | None] = None, "", None

    def latest(self, fresh: bool = False) -> Live:
        with self._lock:
            if fresh or self._latest is None or time.monotonic() - self._made_at > 0.8 * TICK_SECONDS:
                self._latest, self._made_at = self._made(), time.monotonic()
            return self._latest.model_copy(update={"task": self._workshop.task})

    def close(self) -> None:
        with self._lock:
            self._line.close()

    def _made(self) -> Live:
        reply, roll, defects = Reply(), None, []
        with suppress(InputError):
            reply = self._line.ask(GetState(), ANSWER_SECONDS)
        with suppress(InputError), reading(self._config.store.path) as database:  # the state tells of a store's fault
            roll = queries.roll(database, reply.state.roll) if reply.state else None
            defects = queries.latest_defects(database, LATEST_DEFECTS)
        name, version = self._job(reply.state) if reply.state else ("", None)
        return Live(
            time=time.time(),
            state=reply.state,
            alarms=reply.alarms or [],
            job_name=name,
            job_version=version,
            roll=roll,
            defects=defects,
        )

    def _job(self, state: StateEvent) -> tuple[str, int | None]:
        if (key := (state.job, state.recipe, time.monotonic() // NAME_SECONDS)) != self._named[0]:
            self._named = key, f"Job {state.job}", None
            with suppress(InputError):
                card = Library(self._config).card(state.job)
                alike = [version.number for version in card.versions if version.recipe == state.recipe]
                self._named = key, card.name, card.active if card.active in alike else next(iter(alike), None)
        return self._named[1:]
