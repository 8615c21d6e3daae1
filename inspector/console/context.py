"""What every request can reach, and who is asking."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Annotated, TypeVar, get_args

from fastapi import Depends, HTTPException, Path, Request

from acquisition.stream.channel import Network
from inspector.choices import Role
from inspector.config import LineConfig
from inspector.console.cameras import LiveView
from inspector.console.feed import Feed
from inspector.console.sessions import Person, Sessions
from inspector.console.workshop import Workshop
from inspector.outputs import commands
from inspector.outputs.zeromq import ask
from inspector.recipe.library import Library
from inspector.store.reader import reading

T = TypeVar("T")

COMMAND_SECONDS = 5.0


class Context:
    def __init__(self, config: LineConfig, network: Network) -> None:
        self.config, self.library, self.sessions = config, Library(config), Sessions(config.console.users)
        self.cookie = f"inspector-{config.console_address.port}"  # browsers share cookies between ports
        self.view, self.workshop = LiveView(config, network), Workshop(config, self.audit)
        self.activating = Lock()
        self.is_stopping: Callable[[], bool] = lambda: False
        self.feed, self._keys = Feed(config, network.keys, self.workshop), network.keys

    def command(self, request: commands.Request, who: str) -> commands.Reply:
        reply = ask(self.config.requests_address, request.model_copy(update={"by": who}), self._keys, COMMAND_SECONDS)
        if reply.error:
            raise HTTPException(409, reply.message)
        return reply

    def audit(self, who: str, what: str, detail: str) -> None:
        """Before the change, which is not made if this fails."""
        self.command(commands.Note(what=what, detail=detail[:800]), who)

    @contextmanager
    def store(self) -> Iterator[sqlite3.Connection]:
        with reading(self.config.store.path) as database:
            yield database

    def close(self) -> None:
        self.workshop.cancel()
        self.feed.close()


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Console = Annotated[Context, Depends(_context)]


def require(person: Person | None, role: Role) -> Person:
    if person is None:
        raise HTTPException(401, "log in first")
    if get_args(Role).index(person.role) < get_args(Role).index(role):
        raise HTTPException(403, f"only an {role} may do that")
    return person


class _AtLeast:
    def __init__(self, role: Role) -> None:
        self._role = role

    async def __call__(self, request: Request, console: Console) -> Person:
        return require(console.sessions.person(request.cookies.get(console.cookie)), self._role)


is_viewer = Depends(_AtLeast("viewer"))
Viewer = Annotated[Person, is_viewer]
Operator = Annotated[Person, Depends(_AtLeast("operator"))]
Engineer = Annotated[Person, Depends(_AtLeast("engineer"))]
Id = Annotated[int, Path(ge=0, lt=2**62)]


def found(thing: T | None, what: str) -> T:
    if thing is None:
        raise HTTPException(404, f"there is no {what}")
    return thing
