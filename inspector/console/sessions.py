"""Logins. They last until the console stops, or their user changes."""

import secrets
import time
from collections import OrderedDict
from pathlib import Path
from threading import Lock

from fastapi import HTTPException
from pydantic import BaseModel

from inspector.choices import Role
from inspector.console.users import NOBODY, User, read_users

IDLE_SECONDS = 12 * 3600
MOST_SESSIONS = 1000
FREE_TRIES, PAUSE_SECONDS = 5, 30.0


class Person(BaseModel):
    name: str
    role: Role
    has_login: bool = True


class Sessions:
    def __init__(self, users: Path | None) -> None:
        self._path, self._users, self._read_at = users, dict[str, User](), 0.0
        self._open: OrderedDict[str, tuple[str, User, float]] = OrderedDict()
        self._failures: OrderedDict[tuple[str, str], tuple[int, float]] = OrderedDict()
        self._lock, self._hashing = Lock(), Lock()

    def person(self, token: str | None) -> Person | None:
        if self._path is None:
            return Person(name="console", role="engineer", has_login=False)
        with self._lock:
            name, user, used_at = self._open.pop(token or "", ("", None, 0.0))
            if user is None or self._user(name) != user or time.monotonic() - used_at > IDLE_SECONDS:
                return None
            self._open[token or ""] = name, user, time.monotonic()
        return Person(name=name, role=user.role)

    def log_in(self, name: str, password: str, address: str) -> str:
        """Gives the session's token. One password is tried at a time, which bounds what guessing costs the line."""
        if not self._hashing.acquire(timeout=1):
            raise HTTPException(429, "the console is busy with other logins; try again")
        try:
            failures, failed_at = self._failures.get((name, address), (0, 0.0))
            if failures >= FREE_TRIES and time.monotonic() - failed_at < PAUSE_SECONDS:
                raise HTTPException(429, f"too many wrong passwords; wait {PAUSE_SECONDS:g} s")
            self._failures.pop((name, address), None)
            if not (user := self._user(name) or NOBODY).has_password(password):
                self._failures[name, address] = failures + 1, time.monotonic()
                if len(self._failures) > MOST_SESSIONS:
                    self._failures.popitem(last=False)
                raise HTTPException(401, "wrong name or password")
        finally:
            self._hashing.release()
        with self._lock:
            self._open[token := secrets.token_urlsafe(32)] = name, user, time.monotonic()
            if len(self._open) > MOST_SESSIONS:
                self._open.popitem(last=False)
        return token

    def log_out(self, token: str | None) -> None:
        with self._lock:
            self._open.pop(token or "", None)

    def _user(self, name: str) -> User | None:
        if self._path and time.monotonic() - self._read_at > 1:
            self._users, self._read_at = read_users(self._path), time.monotonic()
        return self._users.get(name)
