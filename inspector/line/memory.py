"""What the line service stores with each commit, so that it goes on from there after a restart."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from acquisition.errors import InputError
from acquisition.models import explain
from inspector.line.account import Camera
from inspector.line.ledger import SavedLedger
from inspector.line.marks import MarksState
from inspector.line.plan import Job, Plan
from inspector.line.print_faults import PrintFaults
from inspector.line.rolls import OpenRoll


@dataclass
class Memory:
    """It is part of the store's format: a change needs defaults, or a migration."""

    plan: Plan
    um_per_px: float
    ledger: SavedLedger = field(default_factory=SavedLedger)
    cameras: dict[str, Camera] = field(default_factory=dict)
    rolls: dict[int, OpenRoll] = field(default_factory=dict)
    marks: MarksState = field(default_factory=MarksState)
    print_faults: PrintFaults = field(default_factory=PrintFaults)
    next_job: Job | None = None
    origins: int = 0  # how often positions have started over
    last_defect: int = 0
    last_alarm: int = 0
    command_number: int = 0
    command_error: int = 0

    def saved(self) -> bytes:
        return _MEMORY.dump_json(self)


_MEMORY = TypeAdapter(Memory)


def read_memory(saved: bytes, path: Path) -> Memory:
    try:
        return _MEMORY.validate_json(saved)
    except ValidationError as error:
        raise InputError(f"{path}: damaged store: {explain(error)}") from error
