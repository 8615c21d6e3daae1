"""The API of the running line: logins, its state, and commands."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from pydantic import Field

from acquisition.models import Model
from inspector.console.context import Console, Operator, Viewer, found, is_viewer, require
from inspector.console.feed import TICK_SECONDS, Live
from inspector.console.sessions import Person
from inspector.console.users import LONGEST_PASSWORD
from inspector.outputs import commands as c

router = APIRouter(tags=["line"])

Command = c.AcknowledgeAlarm | c.ShelveAlarm | c.StartRoll | c.EndRoll | c.SetUp | c.Reset | c.LabelDefect | c.WatchOnly


class Login(Model):
    name: str = Field(max_length=64)
    password: str = Field(max_length=LONGEST_PASSWORD)


@router.post("/session")
def log_in(login: Login, console: Console, request: Request, response: Response) -> Person:
    """Sets the session's cookie."""
    settings, address = console.config.console, request.client.host if request.client else ""
    token = console.sessions.log_in(login.name, login.password, address)
    secure = bool(settings.certificate or settings.behind_proxy)
    response.set_cookie(console.cookie, token, httponly=True, samesite="strict", secure=secure)
    return found(console.sessions.person(token), "such user")


@router.get("/session")
def session(console: Console, request: Request) -> Person | None:
    """Null before a login."""
    return console.sessions.person(request.cookies.get(console.cookie))


@router.delete("/session", status_code=204)
def log_out(console: Console, request: Request, response: Response) -> None:
    console.sessions.log_out(request.cookies.get(console.cookie))
    response.delete_cookie(console.cookie)


@router.get("/live", dependencies=[is_viewer])
def live(console: Console) -> Live:
    return console.feed.latest()


@router.get("/live/events", response_class=EventSourceResponse)
async def live_events(console: Console, request: Request, _: Viewer) -> AsyncIterator[Live]:
    """The push channel: server-sent events, four a second. Treat 2 s without one as a lost connection."""
    while console.sessions.person(request.cookies.get(console.cookie)) and not console.is_stopping():
        yield await run_in_threadpool(console.feed.latest)
        await asyncio.sleep(TICK_SECONDS)


@router.get("/live/view.jpg", dependencies=[is_viewer], response_class=Response)
def live_view(console: Console) -> Response:
    """The latest capture of each camera, side by side. A camera without one is striped."""
    return Response(console.view.jpeg(), media_type="image/jpeg")


@router.post("/commands", response_model_exclude_none=True)
def command(command: Annotated[Command, Body(discriminator="command")], console: Console, person: Operator) -> c.Reply:
    """For operators; `watch_only` is for engineers. It is answered once its effect is stored."""
    require(person, "engineer" if isinstance(command, c.WatchOnly) else "operator")
    return console.command(command, person.name)
