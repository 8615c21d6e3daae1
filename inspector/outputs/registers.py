"""The Modbus register map. A value of 32 bits has its high word first."""

import struct
from collections.abc import Sequence
from typing import Any, get_args

from pydantic import ValidationError

from acquisition.models import explain
from acquisition.patch import INKS, Kind
from inspector.outputs.commands import REQUESTS, Command, CommandRefusedError
from inspector.outputs.events import Fault, ResultEvent, Source, StateEvent
from inspector.plant import Action, Severity

STATE, RESULT = 0, 20
HEARTBEAT, SPEED, ACKNOWLEDGE, COMMAND_NUMBER, COMMAND, ARGUMENT, HAS_POSITION = 100, 101, 102, 104, 105, 106, 107
POSITION, NAME, END = 108, 110, 126
NO_SPEED = 0x8000

# By their numbers, from 1, with the key that the argument is for.
COMMANDS = (
    ("reset", None),
    ("latch", "at_trigger"),
    ("test_mark", None),
    ("prepare_job", "job"),
    ("change_job", "job"),
    ("start_roll", None),
    ("end_roll", None),
    ("setup", "on"),
    ("watch_only", "on"),
)
_AT_A_POSITION = ("test_mark", "change_job", "start_roll", "end_roll", "setup")


def _words(layout: str, *values: int) -> list[int]:
    wrapped = (value % 256 ** struct.calcsize(f">{code}") for code, value in zip(layout, values, strict=True))
    content = struct.pack(f">{layout}", *wrapped)
    return list(struct.unpack(f">{len(content) // 2}H", content))


def _bits(*flags: object) -> int:
    return sum(bool(flag) << bit for bit, flag in enumerate(flags))


def _number(value: str | None, choices: Sequence[str]) -> int:
    return choices.index(value) + 1 if value else 0


def double(registers: Sequence[int], address: int) -> int:
    return registers[address] << 16 | registers[address + 1]


def state_words(state: StateEvent | None, beats: int, waiting: int) -> list[int]:
    if state is None:
        return _words("HHH", 0, _bits(False, True), _bits(True))
    flags = _bits(
        state.ready,
        state.faults,
        state.stop_requested,
        state.watch_only,
        state.setup,
        state.latched,
        "overrun" in state.faults,
        state.next_job_ready,
        state.unacknowledged_alarms,
        state.cleared_counts is not None,
    )
    return _words(
        "HHHHHHIIIHH",
        beats,
        flags,
        _bits(*(fault in state.faults for fault in get_args(Fault))),
        state.job,
        state.next_job or 0,
        waiting,
        state.cleared_counts or 0,
        state.position_counts or 0,
        state.roll,
        state.command_number,
        state.command_error,
    )


def result_words(result: ResultEvent | None) -> list[int]:
    if result is None:
        return [0] * 16
    x_mm, _, width_mm, _ = result.box_mm
    return _words(
        "IHHHHHHIIHHI",
        result.id,
        get_args(Action).index(result.action),
        _number(result.source, get_args(Source)),
        _bits(result.late, result.watch_only),
        _number(result.kind, get_args(Kind)),
        _number(result.ink, INKS),
        _number(result.severity, get_args(Severity)),
        result.from_counts,
        result.to_counts,
        max(int(x_mm), 0),
        int(x_mm + width_mm) + 1,
        result.defect or 0,
    )


def speed_mm_per_second(register: int) -> float | None:
    """It is signed, in cm a minute."""
    return None if register == NO_SPEED else (register - (register & 0x8000) * 2) / 6


def command_in(registers: Sequence[int]) -> Command:
    if not 1 <= registers[COMMAND] <= len(COMMANDS):
        return CommandRefusedError("malformed", f"no command has the number {registers[COMMAND]}")
    name, key = COMMANDS[registers[COMMAND] - 1]
    request: dict[str, Any] = {"command": name} | ({key: registers[ARGUMENT]} if key else {})
    if name == "latch":
        request["counts"] = double(registers, POSITION)
    elif name in _AT_A_POSITION and registers[HAS_POSITION]:
        request["at_counts"] = double(registers, POSITION)
    if name == "start_roll":
        text = struct.pack(f">{END - NAME}H", *registers[NAME:END]).partition(b"\0")[0]
        request["name"] = text.decode("latin-1").strip()
    try:
        return REQUESTS.validate_python(request)
    except ValidationError as error:
        return CommandRefusedError("malformed", explain(error))
