"""The error that commands show as one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """Something that the user gave us cannot be used. The message names it and the cause."""


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Turns the system's refusal to read or write into one line."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
