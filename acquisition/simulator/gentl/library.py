"""Serving a virtual press as a .cti file that a GenTL consumer in this process can load."""

import ctypes
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from acquisition.models import read_toml
from acquisition.simulator.gentl.calls import SIGNATURES
from acquisition.simulator.gentl.clock import WebClock
from acquisition.simulator.gentl.device import Device
from acquisition.simulator.gentl.elf import shared_library, this_machine
from acquisition.simulator.gentl.modules import Error, GenTLError
from acquisition.simulator.gentl.producer import Producer
from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings

# A consumer looks up all of GenTL's names, and crashes on calling one that is missing.
NOTHING_TO_DO = "GCInitLib GCCloseLib GCUnregisterEvent TLClose IFClose"
NOT_IMPLEMENTED = """
    GCGetPortURL GCReadPortStacked GCWritePortStacked EventGetDataInfo EventKill TLGetInfo TLGetInterfaceInfo
    IFGetParentTL DevGetParentIF DSAllocAndAnnounceBuffer DSAnnounceCompositeBuffer DSGetBufferID DSGetBufferPartInfo
    DSGetBufferSegmentInfo DSGetFlowInfo DSGetNumBufferParts DSGetNumBufferSegments DSGetNumFlows DSGetParentDev
"""

# Never freed: the consumer's objects call in when they are collected, which may be long after closing.
_callbacks: list[Any] = []


def _refuse() -> None:
    raise GenTLError(Error.GC_ERR_NOT_IMPLEMENTED, "not implemented")


def _address(producer: Producer, function: Callable[..., None], argument_types: list[Any]) -> int:
    def call(*arguments: int) -> int:
        try:
            function(*arguments)
        except GenTLError as error:
            producer.last_error = (error.code, str(error))
        except BaseException as error:  # noqa: BLE001 - anything that escaped into C would crash the process
            producer.held_back = error
            producer.last_error = (Error.GC_ERR_ERROR, repr(error))
        else:
            return 0
        return producer.last_error[0]

    callback = ctypes.CFUNCTYPE(ctypes.c_int32, *argument_types)(call)
    _callbacks.append(callback)
    return ctypes.cast(callback, ctypes.c_void_p).value or 0


@contextmanager
def virtual_producer(press_file: Path) -> Iterator[Path]:
    """The path of the producer. It holds addresses, so it is valid in this process only."""
    machine = this_machine()
    press = Press(read_toml(press_file, PressSettings))
    clock = WebClock(press_file, press.settings.cameras if press.settings.waits_for_all_cameras else 1)
    producer = Producer([Device(press, index, clock) for index in range(press.settings.cameras)])
    addresses = {name: _address(producer, getattr(producer, name), types) for name, types in SIGNATURES.items()}
    addresses |= dict.fromkeys(NOTHING_TO_DO.split(), _address(producer, lambda: None, []))
    addresses |= dict.fromkeys(NOT_IMPLEMENTED.split(), _address(producer, _refuse, []))
    with tempfile.TemporaryDirectory(prefix="virtual-press-") as folder, closing(producer):
        path = Path(folder) / "virtual-press.cti"
        path.write_bytes(shared_library(addresses, machine))
        try:
            yield path
        finally:
            if producer.held_back:
                raise producer.held_back
