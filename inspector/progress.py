"""How long jobs tell their progress, without knowing who listens."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    def __call__(self, steps: Sequence[T], title: str, /) -> Iterable[T]:
        """Gives the steps back, and notes each as it is taken."""


def silently(steps: Sequence[T], title: str, /) -> Iterable[T]:
    return steps
