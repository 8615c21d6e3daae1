"""Running one task at a time, in a process of its own, and entering the version that it makes."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from threading import RLock, Thread
from typing import Literal

from fastapi import HTTPException
from pydantic import BaseModel, ValidationError

from acquisition.errors import InputError
from inspector.config import LineConfig
from inspector.console.orders import Adjust, News, Order, Retrain, Teach
from inspector.recipe.library import Card, Library

Audit = Callable[[str, str, str], object]  # who, what and detail


class Task(BaseModel):
    job: int
    version: int
    task: str
    state: Literal["running", "done", "failed"] = "running"
    step: str = "Starting"
    share: float | None = None  # of the step
    error: str | None = None


class Workshop:
    def __init__(self, config: LineConfig, audit: Audit) -> None:
        self.task: Task | None = None  # the latest
        self.lock = RLock()  # around each change of the library
        self._config, self._library, self._audit = config, Library(config), audit
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: Thread | None = None

    def change(self, job: int, change: Callable[[Card], dict[str, object]]) -> Card:
        with self.lock:
            card = self._library.card(job)
            self._library.save(job, card := card.model_copy(update=change(card)))
            return card

    def require_idle(self, job: int | None = None) -> None:
        if self.task and self.task.state == "running" and job in (None, self.task.job):
            raise HTTPException(409, f"a version of job {self.task.job} is being made; wait for it, or cancel it")

    def start(self, job: int, request: Teach | Adjust | Retrain, who: str, running: str | None) -> Task:
        with self.lock:
            self.require_idle()
            zones = Counter(zone.treatment for zone in request.zones) if isinstance(request, Adjust) else None
            detail = request.model_dump_json(exclude={"task", "zones"}) + (f", zones: {dict(zones)}" if zones else "")
            self._audit(who, request.task, f"job {job}: {detail}")
            version = self.change(job, lambda card: {"last_version": card.last_version + 1}).last_version
            scratch = self._library.folder / ".scratch"
            shutil.rmtree(scratch, ignore_errors=True)
            order = Order(
                config=self._config,
                request=request,
                job=job,
                version=version,
                who=who,
                running=running,
                scratch=scratch,
            )
            self.task = task = Task(job=job, version=version, task=request.task)
            # The console's own threads are set to one, which would make teaching slow.
            environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", "inspector.console.tasks"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment | {"OMP_WAIT_POLICY": "passive"},
            )
            self._thread = Thread(target=self._follow, args=(process, order, task))
            self._thread.start()
            return task

    def cancel(self) -> None:
        if self._process and self._thread:
            self._process.terminate()
            self._thread.join()

    def _follow(self, process: subprocess.Popen[bytes], order: Order, task: Task) -> None:
        assert process.stdin
        assert process.stdout
        news = News()
        with suppress(BrokenPipeError), process:
            process.stdin.write(order.model_dump_json().encode() + b"\n")
            process.stdin.flush()
            for line in process.stdout:
                with suppress(ValidationError):  # a library may print too
                    news = News.model_validate_json(line)
                    task.step, task.share = news.step, news.share
        ended = "cancelled" if process.returncode == -15 else f"it ended with status {process.returncode}; see the log"
        error = news.error or (None if news.version else ended)
        try:
            if version := news.version:
                self.change(order.job, lambda card: {"versions": [*card.versions, version]})
        except InputError as failure:
            error = str(failure)
        if error:
            shutil.rmtree(self._library.own_folder(order.job, order.version), ignore_errors=True)
        shutil.rmtree(order.scratch, ignore_errors=True)
        task.error, task.state = error, "failed" if error else "done"
        with suppress(InputError, HTTPException):  # its start is in the trail, and it changes nothing on the line
            detail = f"job {order.job}, version {order.version}: {error or (version and version.recipe)}"
            self._audit(order.who, "version_failed" if error else "version_made", detail)
