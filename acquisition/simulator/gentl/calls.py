"""GenTL's calling conventions: typed answers, written through the caller's pointers."""

import ctypes
import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from genicam import gentl

from acquisition.simulator.gentl.modules import Error, GenTLError

Type = gentl.INFO_DATATYPE_LIST
FunctionT = TypeVar("FunctionT", bound=Callable[..., None])

ARGUMENT_TYPES = {"p": ctypes.c_size_t, "q": ctypes.c_uint64, "i": ctypes.c_int32}
SIGNATURES: dict[str, list[Any]] = {}


def exported(arguments: str) -> Callable[[FunctionT], FunctionT]:
    """One letter an argument: p is a pointer, handle or size, q has 64 bits and i has 32."""

    def note(function: FunctionT) -> FunctionT:
        SIGNATURES[function.__name__] = [ARGUMENT_TYPES[letter] for letter in arguments]
        return function

    return note


class Info(NamedTuple):
    type: int
    content: bytes


def as_text(value: str) -> Info:
    return Info(Type.INFO_DATATYPE_STRING, value.encode() + b"\0")


def _number(datatype: int, code: str) -> Callable[[int], Info]:
    return lambda value: Info(datatype, struct.pack(code, value))


as_flag = _number(Type.INFO_DATATYPE_BOOL8, "?")
as_int32 = _number(Type.INFO_DATATYPE_INT32, "i")
as_uint64 = _number(Type.INFO_DATATYPE_UINT64, "Q")
as_size = _number(Type.INFO_DATATYPE_SIZET, "N")
as_pointer = _number(Type.INFO_DATATYPE_PTR, "P")


def size_at(pointer: int) -> int:
    return ctypes.c_size_t.from_address(pointer).value


def put(pointer: int, code: str, value: int) -> None:
    if pointer:
        ctypes.memmove(pointer, struct.pack(code, value), struct.calcsize(code))


def copy_out(content: bytes, target: int, size: int, item_bytes: int = 1) -> None:
    """`size` holds the room at `target`, and takes the size of the content. Without a target that is all."""
    if target:
        if size_at(size) * item_bytes < len(content):
            raise GenTLError(Error.GC_ERR_BUFFER_TOO_SMALL, f"{len(content)} bytes are needed")
        ctypes.memmove(target, content, len(content))
    put(size, "N", len(content) // item_bytes)


def answer(answers: Mapping[int, Info], command: int, datatype: int, target: int, size: int) -> None:
    if command not in answers:
        raise GenTLError(Error.GC_ERR_NOT_IMPLEMENTED, f"no answer to info command {command}")
    put(datatype, "i", answers[command].type)
    copy_out(answers[command].content, target, size)
