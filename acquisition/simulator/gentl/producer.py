"""The GenTL functions, under their own names. Pointers and handles arrive as integers."""

# ruff: noqa: N802

import ctypes
import struct
from collections.abc import Sequence
from typing import TypeVar

from genicam import gentl

from acquisition.simulator.gentl.calls import (
    Info,
    answer,
    as_flag,
    as_int32,
    as_pointer,
    as_size,
    as_text,
    as_uint64,
    copy_out,
    exported,
    put,
    size_at,
)
from acquisition.simulator.gentl.device import Device
from acquisition.simulator.gentl.features import MODEL, MONO8, PORT_NAME, REGISTER_BYTES, VENDOR, VERSION
from acquisition.simulator.gentl.modules import Error, GenTLError, Module
from acquisition.simulator.gentl.stream import Flush, Stream

TL_TYPE = "Custom"
EVENT_DATA = struct.Struct("=QQ")  # buffer handle, user pointer
CHUNK_DATA = struct.Struct("=QqQ")  # id, offset, length

ModuleT = TypeVar("ModuleT", bound=Module)


def _name_at(modules: Sequence[Module], index: int, target: int, size: int) -> None:
    if not 0 <= index < len(modules):
        raise GenTLError(Error.GC_ERR_INVALID_INDEX, f"no module number {index}")
    copy_out(as_text(modules[index].name).content, target, size)


def _named(modules: Sequence[ModuleT], name: int) -> ModuleT:
    for module in modules:
        if module.name.encode() == ctypes.string_at(name):
            return module
    raise GenTLError(Error.GC_ERR_INVALID_ID, "no module has that id")


def _device_info(device: Device) -> dict[int, Info]:
    ask = gentl.DEVICE_INFO_CMD_LIST
    return {
        ask.DEVICE_INFO_ID: as_text(device.name),
        ask.DEVICE_INFO_VENDOR: as_text(VENDOR),
        ask.DEVICE_INFO_MODEL: as_text(MODEL),
        ask.DEVICE_INFO_TLTYPE: as_text(TL_TYPE),
        ask.DEVICE_INFO_DISPLAYNAME: as_text(f"{MODEL} {device.name}"),
        ask.DEVICE_INFO_ACCESS_STATUS: as_int32(device.access_status),
        ask.DEVICE_INFO_SERIAL_NUMBER: as_text(device.name),
        ask.DEVICE_INFO_VERSION: as_text(VERSION),
        ask.DEVICE_INFO_TIMESTAMP_FREQUENCY: as_uint64(10**9),
    }


class Producer:
    """One system with one interface, on which the devices sit. A stream's handle is its event's, too."""

    def __init__(self, devices: list[Device]) -> None:
        self.last_error = (0, "")
        self.held_back: BaseException | None = None  # Ctrl-C or a bug, which cannot pass through the consumer's C
        self._devices = devices
        self._system, self._interface = Module("VirtualPress"), Module("Rig")
        parts = [part for device in devices for part in (device, device.camera, device.stream)]
        self._modules = {id(module): module for module in (self._system, self._interface, *parts)}

    def close(self) -> None:
        """Stop all cameras and let go of the press. Later calls find no handle valid."""
        for device in self._devices:
            device.close()
        self._devices, self._modules = [], {}

    def _get(self, handle: int, kind: type[ModuleT]) -> ModuleT:
        module = self._modules.get(handle)
        if not isinstance(module, kind):
            raise GenTLError(Error.GC_ERR_INVALID_HANDLE, f"not the handle of a {kind.__name__.lower()}")
        return module

    @exported("ippp")
    def GCGetInfo(self, command: int, *out: int) -> None:
        ask = gentl.TL_INFO_CMD_LIST
        texts = {
            ask.TL_INFO_ID: self._system.name,
            ask.TL_INFO_VENDOR: VENDOR,
            ask.TL_INFO_MODEL: MODEL,
            ask.TL_INFO_VERSION: VERSION,
            ask.TL_INFO_TLTYPE: TL_TYPE,
        }
        answer({key: as_text(text) for key, text in texts.items()}, command, *out)

    @exported("ppp")
    def GCGetLastError(self, code: int, target: int, size: int) -> None:
        """The consumer crashes if this fails, so a long text is cut short."""
        text = self.last_error[1].encode()
        if target:
            text = text[: max(size_at(size) - 1, 0)]
        put(code, "i", self.last_error[0])
        copy_out(text + b"\0", target, size)

    @exported("pqpp")
    def GCReadPort(self, port: int, address: int, target: int, size: int) -> None:
        copy_out(self._get(port, Module).read(address, size_at(size)), target, size)

    @exported("pqpp")
    def GCWritePort(self, port: int, address: int, source: int, size: int) -> None:
        self._get(port, Module).write(address, ctypes.string_at(source, size_at(size)))

    @exported("pippp")
    def GCGetPortInfo(self, port: int, command: int, *out: int) -> None:
        ask, name = gentl.PORT_INFO_CMD_LIST, self._get(port, Module).name
        answer({ask.PORT_INFO_ID: as_text(name), ask.PORT_INFO_PORTNAME: as_text(PORT_NAME)}, command, *out)

    @exported("pp")
    def GCGetNumPortURLs(self, port: int, count: int) -> None:
        put(count, "I", 1)

    @exported("piippp")
    def GCGetPortURLInfo(self, port: int, index: int, command: int, *out: int) -> None:
        answer({gentl.URL_INFO_CMD_LIST.URL_INFO_URL: as_text(self._get(port, Module).url)}, command, *out)

    @exported("pip")
    def GCRegisterEvent(self, source: int, event_type: int, event: int) -> None:
        if event_type != gentl.EVENT_TYPE_LIST.EVENT_NEW_BUFFER:
            raise GenTLError(Error.GC_ERR_NOT_IMPLEMENTED, "new buffers are the only events")
        put(event, "P", id(self._get(source, Stream)))

    @exported("pppq")
    def EventGetData(self, event: int, target: int, size: int, timeout_ms: int) -> None:
        buffer = self._get(event, Stream).next_filled(timeout_ms / 1000)
        copy_out(EVENT_DATA.pack(id(buffer), buffer.user_pointer), target, size)

    @exported("pippp")
    def EventGetInfo(self, event: int, command: int, *out: int) -> None:
        answer({gentl.EVENT_INFO_CMD_LIST.EVENT_SIZE_MAX: as_size(EVENT_DATA.size)}, command, *out)

    @exported("p")
    def EventFlush(self, event: int) -> None:
        self._get(event, Stream).flush(Flush.ACQ_QUEUE_OUTPUT_DISCARD)

    @exported("p")
    def TLOpen(self, system: int) -> None:
        put(system, "P", id(self._system))

    @exported("ppq")
    def TLUpdateInterfaceList(self, system: int, changed: int, timeout_ms: int) -> None:
        put(changed, "?", True)

    @exported("pp")
    def TLGetNumInterfaces(self, system: int, count: int) -> None:
        put(count, "I", 1)

    @exported("pipp")
    def TLGetInterfaceID(self, system: int, index: int, *out: int) -> None:
        _name_at([self._interface], index, *out)

    @exported("ppp")
    def TLOpenInterface(self, system: int, name: int, interface: int) -> None:
        put(interface, "P", id(_named([self._interface], name)))

    @exported("pippp")
    def IFGetInfo(self, interface: int, command: int, *out: int) -> None:
        answer({gentl.INTERFACE_INFO_CMD_LIST.INTERFACE_INFO_ID: as_text(self._interface.name)}, command, *out)

    @exported("ppq")
    def IFUpdateDeviceList(self, interface: int, changed: int, timeout_ms: int) -> None:
        put(changed, "?", True)

    @exported("pp")
    def IFGetNumDevices(self, interface: int, count: int) -> None:
        put(count, "I", len(self._devices))

    @exported("pipp")
    def IFGetDeviceID(self, interface: int, index: int, *out: int) -> None:
        _name_at(self._devices, index, *out)

    @exported("ppippp")
    def IFGetDeviceInfo(self, interface: int, name: int, command: int, *out: int) -> None:
        answer(_device_info(_named(self._devices, name)), command, *out)

    @exported("ppip")
    def IFOpenDevice(self, interface: int, name: int, access: int, handle: int) -> None:
        device = _named(self._devices, name)
        device.open()
        put(handle, "P", id(device))

    @exported("pp")
    def DevGetPort(self, device: int, port: int) -> None:
        put(port, "P", id(self._get(device, Device).camera))

    @exported("pp")
    def DevGetNumDataStreams(self, device: int, count: int) -> None:
        put(count, "I", 1)

    @exported("pipp")
    def DevGetDataStreamID(self, device: int, index: int, *out: int) -> None:
        _name_at([self._get(device, Device).stream], index, *out)

    @exported("ppp")
    def DevOpenDataStream(self, device: int, name: int, stream: int) -> None:
        put(stream, "P", id(_named([self._get(device, Device).stream], name)))

    @exported("pippp")
    def DevGetInfo(self, device: int, command: int, *out: int) -> None:
        answer(_device_info(self._get(device, Device)), command, *out)

    @exported("p")
    def DevClose(self, device: int) -> None:
        self._get(device, Device).close()

    @exported("ppppp")
    def DSAnnounceBuffer(self, stream: int, address: int, size: int, user_pointer: int, buffer: int) -> None:
        put(buffer, "P", id(self._get(stream, Stream).announce(address, size, user_pointer)))

    @exported("pp")
    def DSQueueBuffer(self, handle: int, buffer: int) -> None:
        stream = self._get(handle, Stream)
        stream.queue(stream.buffer(buffer))

    @exported("pppp")
    def DSRevokeBuffer(self, handle: int, buffer_handle: int, address: int, user_pointer: int) -> None:
        stream = self._get(handle, Stream)
        buffer = stream.buffer(buffer_handle)
        stream.revoke(buffer)
        put(address, "P", buffer.address)
        put(user_pointer, "P", buffer.user_pointer)

    @exported("pi")
    def DSFlushQueue(self, stream: int, operation: int) -> None:
        self._get(stream, Stream).flush(operation)

    @exported("piq")
    def DSStartAcquisition(self, stream: int, flags: int, frames: int) -> None:
        self._get(stream, Stream).grabbing = True

    @exported("pi")
    def DSStopAcquisition(self, stream: int, flags: int) -> None:
        self._get(stream, Stream).grabbing = False

    @exported("pippp")
    def DSGetInfo(self, handle: int, command: int, *out: int) -> None:
        ask, stream = gentl.STREAM_INFO_CMD_LIST, self._get(handle, Stream)
        answers = {
            ask.STREAM_INFO_ID: as_text(stream.name),
            ask.STREAM_INFO_PAYLOAD_SIZE: as_size(stream.payload_bytes),
            ask.STREAM_INFO_DEFINES_PAYLOADSIZE: as_flag(True),
            ask.STREAM_INFO_BUF_ANNOUNCE_MIN: as_size(1),
        }
        answer(answers, command, *out)

    @exported("ppippp")
    def DSGetBufferInfo(self, handle: int, buffer_handle: int, command: int, *out: int) -> None:
        ask, stream = gentl.BUFFER_INFO_CMD_LIST, self._get(handle, Stream)
        buffer = stream.buffer(buffer_handle)
        answers = {
            ask.BUFFER_INFO_BASE: as_pointer(buffer.address),
            ask.BUFFER_INFO_SIZE: as_size(buffer.size),
            ask.BUFFER_INFO_IS_INCOMPLETE: as_flag(buffer.incomplete),
            ask.BUFFER_INFO_TLTYPE: as_text(TL_TYPE),
            ask.BUFFER_INFO_PAYLOADTYPE: as_size(gentl.PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_IMAGE),
            ask.BUFFER_INFO_WIDTH: as_size(stream.width_px),
            ask.BUFFER_INFO_HEIGHT: as_size(stream.height_px),
            ask.BUFFER_INFO_XPADDING: as_size(0),
            ask.BUFFER_INFO_IMAGEOFFSET: as_size(0),
            ask.BUFFER_INFO_FRAMEID: as_uint64(buffer.frame_id),
            ask.BUFFER_INFO_PIXELFORMAT: as_uint64(MONO8),
            ask.BUFFER_INFO_TIMESTAMP_NS: as_uint64(buffer.timestamp_ns),
            ask.BUFFER_INFO_CONTAINS_CHUNKDATA: as_flag(bool(buffer.chunk_offsets)),
        }
        answer(answers, command, *out)

    @exported("pppp")
    def DSGetBufferChunkData(self, stream: int, buffer: int, target: int, count: int) -> None:
        offsets = self._get(stream, Stream).buffer(buffer).chunk_offsets
        table = b"".join(CHUNK_DATA.pack(chunk_id, offset, REGISTER_BYTES) for chunk_id, offset in offsets.items())
        copy_out(table, target, count, CHUNK_DATA.size)

    @exported("p")
    def DSClose(self, stream: int) -> None:
        self._get(stream, Stream).close()
