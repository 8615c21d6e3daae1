"""What every detector offers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from acquisition.patch import Finding, InkReading, Lock, Phase, Planes, Unseen


class Suspect(NamedTuple):
    """A finding that is faint enough for a second stage to judge."""

    finding: Finding
    peak: float
    crop: Planes


class Assessment(NamedTuple):
    score: float  # of the most suspect spot, where 1 is the threshold; NaN when the patch could not be judged
    findings: list[Finding]
    lock: Lock | None = None
    unseen: Sequence[Unseen] = ()
    inks: Sequence[InkReading] = ()
    phase: Phase | None = None  # only with a sure lock
    faint: Sequence[Suspect] = ()  # some of the findings again, for teaching


class Detector(Protocol):
    @property
    def batch_size(self) -> int:
        """How many patches at once keep the device busy."""

    def inspect(self, patches: Sequence[Planes], hints: Sequence[Lock | None]) -> list[Assessment]:
        """One assessment a patch, which depends on that patch and its hint alone."""
