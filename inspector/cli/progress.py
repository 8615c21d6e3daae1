"""Progress on standard error."""

import sys
import time
from collections.abc import Iterable, Sequence
from typing import TypeVar

import rich.progress
from rich.console import Console
from rich.markup import escape

T = TypeVar("T")

LOG_SECONDS = 10.0


def track(steps: Sequence[T], title: str, /) -> Iterable[T]:
    """A bar on a terminal; in a log, a line now and then."""
    if sys.stderr.isatty():
        yield from rich.progress.track(steps, escape(title), console=Console(stderr=True), transient=True)
        return
    due_at = time.monotonic() + LOG_SECONDS
    for done, step in enumerate(steps):
        if time.monotonic() >= due_at:
            due_at = time.monotonic() + LOG_SECONDS
            print(f"{title}: {done} of {len(steps)}", file=sys.stderr)
        yield step
