"""A shared library without code: its symbols are the absolute addresses of functions in this process."""

import platform
import struct
import sys
from collections.abc import Mapping

from acquisition.errors import InputError

MACHINES = {"x86_64": 62, "aarch64": 183}
MIN_GLIBC = (2, 28)  # older loaders add the library's base to absolute symbols
PAGE = 0x10000  # the largest page size in use

HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SEGMENT = struct.Struct("<IIQQQQQQ")
SYMBOL = struct.Struct("<IBBHQQ")
DYNAMIC_ENTRY = struct.Struct("<qQ")

IDENTITY = b"\x7fELF\x02\x01\x01"  # 64 bits, little-endian, version 1
ET_DYN = 3
PT_LOAD, PT_DYNAMIC, PT_GNU_STACK = 1, 2, 0x6474E551
READ, READ_WRITE = 4, 6
DT_NULL, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT = 0, 4, 5, 6, 10, 11
GLOBAL_FUNCTION, SHN_ABS = 0x12, 0xFFF1


def this_machine() -> int:
    """The ELF number of this processor, on a system that can load the library."""
    libc, version = platform.libc_ver()
    new_glibc = libc == "glibc" and tuple(map(int, version.split(".")[:2])) >= MIN_GLIBC
    if not new_glibc or platform.machine() not in MACHINES or sys.maxsize < 2**32:
        raise InputError(
            "the virtual press needs 64-bit Linux with glibc 2.28 or later, on x86-64 or aarch64; "
            f"this is {platform.system()} on {platform.machine()}"
        )
    return MACHINES[platform.machine()]


def shared_library(addresses: Mapping[str, int], machine: int) -> bytes:
    strings, symbols = b"\0", bytes(SYMBOL.size)
    for name, address in addresses.items():
        symbols += SYMBOL.pack(len(strings), GLOBAL_FUNCTION, 0, SHN_ABS, address, 0)
        strings += name.encode() + b"\0"
    # One bucket, whose chain runs from the last symbol down to the null one.
    count = len(addresses)
    hashes = struct.pack(f"<{count + 4}I", 1, count + 1, count, 0, *range(count))

    segment_count = 4
    symbols_at = HEADER.size + segment_count * SEGMENT.size
    hashes_at = symbols_at + len(symbols)
    strings_at = hashes_at + len(hashes)
    dynamic_at = (strings_at + len(strings) + 7) // 8 * 8
    entries = {
        DT_HASH: hashes_at,
        DT_STRTAB: strings_at,
        DT_SYMTAB: symbols_at,
        DT_STRSZ: len(strings),
        DT_SYMENT: SYMBOL.size,
        DT_NULL: 0,
    }
    dynamic = b"".join(DYNAMIC_ENTRY.pack(*entry) for entry in entries.items())

    # The loader writes to the dynamic section, so that is mapped on a page of its own.
    writable = (READ_WRITE, dynamic_at, PAGE + dynamic_at, PAGE + dynamic_at, len(dynamic), len(dynamic))
    segments = (
        SEGMENT.pack(PT_LOAD, READ, 0, 0, 0, dynamic_at, dynamic_at, PAGE)
        + SEGMENT.pack(PT_LOAD, *writable, PAGE)
        + SEGMENT.pack(PT_DYNAMIC, *writable, 8)
        + SEGMENT.pack(PT_GNU_STACK, READ_WRITE, 0, 0, 0, 0, 0, 16)
    )
    header = HEADER.pack(
        IDENTITY, ET_DYN, machine, 1, 0, HEADER.size, 0, 0, HEADER.size, SEGMENT.size, segment_count, 0, 0, 0
    )
    return (header + segments + symbols + hashes + strings).ljust(dynamic_at, b"\0") + dynamic
