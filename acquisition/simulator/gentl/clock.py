"""The moment at which a press's web starts, agreed between the processes that watch it."""

import fcntl
import hashlib
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from acquisition.errors import InputError
from acquisition.models import Model

ARMING_SECONDS = 15.0  # the web starts this long after the first camera, if the others never come


class _Run(Model):
    starts_at: float  # time.monotonic(), which all processes of a host share
    armed: frozenset[int]


def _private_folder() -> Path:
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()) / f"virtual-press-{os.getuid()}"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise InputError(f"{folder}: must be a folder that only you can use")
    return folder


class WebClock:
    """A run lasts while some camera holds a shared lock on its file, so a crash leaves nothing stale."""

    def __init__(self, press_file: Path, cameras: int) -> None:
        self._path = _private_folder() / hashlib.sha256(os.fsencode(press_file.resolve())).hexdigest()[:32]
        self._cameras = cameras

    @contextmanager
    def arm(self, camera: int) -> Iterator[float]:
        """Take part in the run. Gives the seconds for which the web had been moving already."""
        with self._turn():
            file = self._path.open("ab")
            now = time.monotonic()
            run = _Run(starts_at=now + ARMING_SECONDS, armed=frozenset()) if _is_only(file.fileno()) else self._read()
            fcntl.flock(file, fcntl.LOCK_SH)
            armed = run.armed | {camera}
            starts_at = min(run.starts_at, now) if len(armed) >= self._cameras else run.starts_at
            self._path.write_text(_Run(starts_at=starts_at, armed=armed).model_dump_json())
        try:
            yield max(now - starts_at, 0)
        finally:
            with self._turn(), file:
                if _is_only(file.fileno()):
                    self._path.unlink()

    def starts_at(self) -> float:
        """For an armed camera. While it lies in the future, it may yet be brought forward."""
        with self._turn():
            return self._read().starts_at

    def _read(self) -> _Run:
        return _Run.model_validate_json(self._path.read_bytes())

    @contextmanager
    def _turn(self) -> Iterator[None]:
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _is_only(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
