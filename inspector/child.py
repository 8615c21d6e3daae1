"""A process that the supervisor started: `python -m inspector.child ROLE NAME NEWS_FD LOG_LEVEL`.

Its config is the first line of standard input, which then stays open for as long as the supervisor lives.
"""

import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Literal

from acquisition.errors import InputError
from acquisition.models import Model
from inspector.config import LineConfig
from inspector.logs import log_as
from inspector.outputs.events import StatusEvent

ORPHAN_SECONDS = 3.0
PULSE_SECONDS = 0.5

Role = Literal["line", "worker", "camera", "console"]


class News(Model):
    """One line from a child to the supervisor."""

    ready: bool = False
    error: str | None = None
    account: StatusEvent | None = None


def _end_with_the_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(ORPHAN_SECONDS)
    os._exit(1)


def main() -> None:
    role, name, news_fd, log_level = sys.argv[1:]
    logging.basicConfig(level=int(log_level), format=f"{role} {name}".strip() + ": %(message)s")
    config = LineConfig.model_validate_json(sys.stdin.buffer.readline())
    log_as(config.log_format, f"{role} {name}".strip())
    threading.Thread(target=_end_with_the_supervisor, daemon=True).start()

    def tell(news: News) -> None:
        with suppress(BrokenPipeError):
            os.write(int(news_fd), news.model_dump_json().encode() + b"\n")

    def pulse() -> None:
        while True:
            tell(News(ready=True))
            time.sleep(PULSE_SECONDS)

    def on_ready() -> None:
        threading.Thread(target=pulse, daemon=True).start()

    try:  # each role imports only what it needs
        if role == "line":
            from inspector.line.service import run_line

            tell(News(account=run_line(config, on_ready)))
        elif role == "worker":
            from inspector.worker.service import run_worker

            run_worker(config, int(name), on_ready)
        elif role == "console":
            from inspector.console.service import run_console

            run_console(config, on_ready)
        else:
            from inspector.acquire import run_camera

            run_camera(config, name, on_ready)
    except InputError as error:
        tell(News(error=str(error)))
        sys.exit(2)


if __name__ == "__main__":
    main()
