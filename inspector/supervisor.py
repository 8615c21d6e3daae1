"""A whole line on this host: starts its processes in order, restarts them, and stops them in order."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Self

from acquisition.errors import InputError
from acquisition.lifecycle import stop_on_signals
from inspector.child import News, Role
from inspector.config import LineConfig
from inspector.outputs.events import StatusEvent
from inspector.recipe.store import recipe_hash

FIRST_PAUSE_SECONDS = 0.25  # before a restart; it doubles with each crash
LONGEST_PAUSE_SECONDS = 2.0
HEALTHY_SECONDS = 30.0  # a child that ran this long starts again with the first pause
MAX_FAILED_STARTS = 3  # of a child that has never been ready
FROZEN_SECONDS = 5.0  # without a pulse; then a child is killed and restarted
STOP_SECONDS = 10.0  # then a child is killed

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")

log = logging.getLogger(__name__)


class _Child:
    def __init__(self, config: LineConfig, module: str, role: Role, name: str = "") -> None:
        self.title = f"{role} {name}".strip()
        self.process: subprocess.Popen[bytes] | None = None
        self.ready = False
        self.was_ready = False
        self.account: StatusEvent | None = None
        self._config = config
        self._command = [sys.executable, "-P", "-m", module, role, name]
        self._threads = config.workers.threads_each if role == "worker" else 1
        self._error: str | None = None
        self._crashes = 0
        self._start_at = self._supervised_at = self._silent_seconds = 0.0

    def supervise(self) -> None:
        if self.process is None:
            if time.monotonic() >= self._start_at:
                self._start()
        elif self.process.poll() is None:
            self._silent_seconds += min(time.monotonic() - self._supervised_at, 0.5)  # not for our own pauses
            self._read_news()
            if self.ready and self._silent_seconds > FROZEN_SECONDS:
                self._error = "frozen"
                self.process.kill()
        else:
            self._plan_restart(self.reap(0))
        self._supervised_at = time.monotonic()

    def terminate(self) -> None:
        if self.process:
            self._read_news()
            (self.process.terminate if self.ready else self.process.kill)()  # while starting, it holds nothing

    def reap(self, timeout_seconds: float) -> int:
        """Waits for the end, and gives the exit status."""
        if self.process is None:
            return 0
        try:
            self.process.wait(timeout_seconds)
        except subprocess.TimeoutExpired:
            log.warning("%s did not stop, and is killed", self.title)
            self.process.kill()
        status = self.process.wait()
        self._read_news()
        self._news.close()
        self._lifeline.close()
        self.process, self.ready = None, False
        return status

    def _start(self) -> None:
        news_in, news_out = os.pipe()
        lifeline_in, lifeline_out = os.pipe()
        self.process = subprocess.Popen(
            [*self._command, str(news_out), str(log.getEffectiveLevel())],
            stdin=lifeline_in,
            pass_fds=[news_out],
            env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(self._threads)),
            process_group=0,  # Ctrl-C reaches only us, and we pass it on in order
        )
        os.close(news_out)
        os.close(lifeline_in)
        os.set_blocking(news_in, False)
        self._news, self._lifeline = os.fdopen(news_in, "rb", 0), os.fdopen(lifeline_out, "wb", 0)
        self._unread, self._error, self._start_at = b"", None, time.monotonic()
        with suppress(BrokenPipeError):  # the next step sees that it has ended
            self._lifeline.write(self._config.model_dump_json().encode() + b"\n")

    def _read_news(self) -> None:
        *lines, self._unread = (self._unread + (self._news.read() or b"")).split(b"\n")
        for news in map(News.model_validate_json, lines):
            self._silent_seconds = 0
            self.ready |= news.ready
            self.was_ready |= news.ready
            self._error = news.error or self._error
            self.account = news.account or self.account

    def _plan_restart(self, status: int) -> None:
        cause = self._error or (f"killed by signal {-status}" if status < 0 else f"exit status {status}")
        self._crashes = (
            1 if self.was_ready and time.monotonic() - self._start_at > HEALTHY_SECONDS else self._crashes + 1
        )
        if self.title == "console" and not self.was_ready:  # inspection never waits for it
            log.warning("the console cannot start (%s); trying again in %g s", cause, HEALTHY_SECONDS)
            self._start_at = time.monotonic() + HEALTHY_SECONDS
            return
        if not self.was_ready and self._error:
            raise InputError(self._error)
        if not self.was_ready and self._crashes >= MAX_FAILED_STARTS:
            raise InputError(f"{self.title} failed to start {self._crashes} times: {cause}")
        pause_seconds = min(FIRST_PAUSE_SECONDS * 2 ** min(self._crashes - 1, 16), LONGEST_PAUSE_SECONDS)
        log.warning("%s ended (%s); restarting it in %g s", self.title, cause, pause_seconds)
        self._start_at = time.monotonic() + pause_seconds


def _stop(children: Sequence[_Child], timeout_seconds: float) -> None:
    for child in children:
        child.terminate()
    give_up_at = time.monotonic() + timeout_seconds
    for child in children:
        child.reap(max(give_up_at - time.monotonic(), 0))


class RunningLine:
    """Call `supervise` a few times a second inside the `with` block. After the block, `account` is the final status.

    `child_module` runs in each process; another one can set things up before it calls `inspector.child.main`.
    """

    def __init__(self, config: LineConfig, child_module: str = "inspector.child") -> None:
        recipe_hash(config.recipe)
        self._config = config
        self._line = _Child(config, child_module, "line")
        self._workers = [_Child(config, child_module, "worker", str(index)) for index in range(config.workers.count)]
        self._cameras = [_Child(config, child_module, "camera", name) for name in config.camera_names]
        self._consoles = [_Child(config, child_module, "console")] * config.console.enabled

    def __enter__(self) -> Self:
        self.supervise()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            _stop(self._cameras, self._config.drain_seconds + STOP_SECONDS)
            _stop(self._workers, STOP_SECONDS)
            _stop([self._line, *self._consoles], STOP_SECONDS)
        finally:  # a KeyboardInterrupt cuts the stop short
            _stop([*self._cameras, *self._workers, self._line, *self._consoles], 0)

    @property
    def account(self) -> StatusEvent | None:
        """None if the line service was not running at the stop."""
        return self._line.account

    @property
    def pids(self) -> dict[str, int]:
        """Of the children that are ready, by titles such as `line`, `worker 0` and `camera left`."""
        children = (self._line, *self._workers, *self._cameras, *self._consoles)
        return {child.title: child.process.pid for child in children if child.process and child.ready}

    def supervise(self) -> None:
        """Starts what is due, without waiting. Raises the `InputError` of a child that has never been ready."""
        consumers = [self._line, *self._workers]
        for child in [*consumers, *self._consoles]:
            child.supervise()
        if all(child.was_ready for child in consumers):
            for child in self._cameras:
                child.supervise()


@contextmanager
def console_beside(config: LineConfig) -> Iterator[None]:
    """In a process of its own, so that no page, query or upload can hold up the line service."""
    consoles, ending = [_Child(config, "inspector.child", "console")] * config.console.enabled, Event()

    def supervise() -> None:
        while not ending.wait(0.25):
            for console in consoles:
                console.supervise()
        _stop(consoles, STOP_SECONDS)

    thread = Thread(target=supervise)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join()


def run_supervisor(config: LineConfig, child_module: str = "inspector.child") -> None:
    """Until SIGINT or SIGTERM."""
    with RunningLine(config, child_module) as line, stop_on_signals() as stop:
        while not stop.is_set():
            time.sleep(0.05)
            line.supervise()
        log.info("stopping; patches in flight have %g s", config.drain_seconds)
