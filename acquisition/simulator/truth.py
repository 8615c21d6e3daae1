"""The defects that the press really printed, and their log."""

from pathlib import Path

from pydantic import ValidationError

from acquisition.errors import InputError, naming_the_file
from acquisition.models import Model, explain
from acquisition.patch import Ink
from acquisition.simulator.settings import DefectKind


class TrueDefect(Model):
    kind: DefectKind
    ink: Ink
    box_mm: tuple[float, float, float, float]  # x, y, width and height on the web, as the cameras see it
    size_mm: float  # the longer side; along the web for a web-wide kind
    nozzle: int | None = None  # if one is dead or deflected: its column of the repeated design


def append_truth(path: Path, defects: list[TrueDefect]) -> None:
    """One unbuffered write, so that the lines of several processes do not mix."""
    with naming_the_file(path), path.open("ab", buffering=0) as log:
        log.write("".join(f"{defect.model_dump_json(exclude_none=True)}\n" for defect in defects).encode())


def read_truth(path: Path) -> list[TrueDefect]:
    """In order along the web. A defect that a restarted camera logged again counts once."""
    try:
        with naming_the_file(path):
            defects = {TrueDefect.model_validate_json(line) for line in path.read_bytes().splitlines()}
    except ValidationError as error:
        raise InputError(f"{path}: not a truth log: {explain(error)}") from error
    return sorted(defects, key=lambda defect: (defect.box_mm[1], defect.box_mm[0]))
