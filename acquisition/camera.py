"""One GenICam camera, through harvesters. One thread owns it."""

import logging
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from genicam import genapi, gentl

from acquisition.errors import InputError
from acquisition.frames import ArrivalClock, Band, Frame, Unwrapper
from acquisition.settings import RigSettings

with warnings.catch_warnings():  # importing harvesters changes the process's warning filters
    from harvesters.core import Callback, Harvester
    from harvesters.util.pfnc import dict_by_names as FORMAT_CODES  # noqa: N812

GENICAM_ERRORS = (gentl.GenericException, genapi.GenericException)
FRAME_ID_PERIOD = 65_535  # GigE Vision's ids have 16 bits and skip 0
MIN_WAIT_SECONDS = 0.002  # harvesters takes 0 for no limit
LOST_STATUS = gentl.DEVICE_ACCESS_STATUS_LIST.DEVICE_ACCESS_STATUS_NOACCESS

# harvesters logs a traceback for each error that it also raises. Ours say the same in one line.
_harvesters_log = logging.getLogger(f"{__name__}.harvesters")
_harvesters_log.setLevel(logging.CRITICAL)


class CameraLostError(Exception):
    """The camera was open, and is gone."""


class _Notify(Callback):  # type: ignore[misc]
    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def emit(self, context: object = None) -> None:
        self._function()


def _reason(error: Exception) -> str:
    """GenICam's messages end with the place in its own source."""
    return " ".join(str(error).split(" : ")[0].split())


def _optional(module: Any, name: str, default: Any) -> Any:
    """Producers need not answer every question."""
    try:
        return getattr(module, name)
    except (gentl.NotImplementedException, gentl.NotAvailableException, gentl.NoDataException):
        return default


def image_in(buffer: Any, pixel_format: str) -> tuple[Any, int, int]:
    """The buffer, or its first part in this format, with its offset and the padding of its lines."""
    if _optional(buffer, "payload_type", None) != gentl.PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_MULTI_PART:
        return buffer, _optional(buffer, "image_offset", 0), _optional(buffer, "padding_x", 0)
    for part in buffer.parts:
        if part.data_format == FORMAT_CODES.get(pixel_format):
            return part, part.data_offset, _optional(part, "x_padding", 0)
    raise InputError(f"no part of the camera's buffers is {pixel_format}")


def copy_bands(buffer: Any, rig: RigSettings) -> list[Band]:
    """From a raw buffer, since harvesters' own arrays keep line padding, ignore the offset, and unpack slowly."""
    image, offset, padding = image_in(buffer, rig.pixel_format)
    _check_size(rig, _optional(image, "width", rig.frame_width_px), _optional(image, "height", rig.frame_height_px))
    return rig.layout.bands(buffer.raw_buffer, offset, rig.frame_height_px, rig.frame_width_px, padding)


def _check_size(rig: RigSettings, columns: int, rows: int) -> None:
    if (columns, rows) != (rig.frame_width_px, rig.frame_height_px):
        raise InputError(
            f"a camera's frames are {columns} × {rows} px, "
            f"but the config says {rig.frame_width_px} × {rig.frame_height_px} px"
        )


class Camera:
    def __init__(
        self, acquirer: Any, rig: RigSettings, name: str, on_incomplete: Callable[[], None], near_px: int | None
    ) -> None:
        self.frames_lost = 0  # gaps in the frame ids
        self._acquirer = acquirer
        self._features = acquirer.remote_device.node_map
        self._rig = rig
        self._name = name
        self._on_incomplete = on_incomplete
        near = None if near_px is None else round(near_px * rig.um_per_px / 1000 * rig.encoder_counts_per_mm)
        self._unwrap_encoder = Unwrapper(2**rig.encoder_bits, near)
        self._unwrap_frame_id = Unwrapper(FRAME_ID_PERIOD)
        self._frame_id: int | None = None
        self._arrival = ArrivalClock()
        self._configure()
        self._heard_at = time.monotonic()
        acquirer.num_buffers = max(rig.buffered_captures * rig.flashes, acquirer.min_num_buffers)
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, _Notify(on_incomplete))

    def fetch(self, timeout_seconds: float) -> Frame | None:
        """The next frame; None if none came in time, or an incomplete one."""
        try:
            buffer = self._acquirer.try_fetch(timeout=max(timeout_seconds, MIN_WAIT_SECONDS), is_raw=True)
            if buffer is None:
                self._check_alive()
                return None
            self._heard_at = time.monotonic()
            try:
                return self._read(buffer)
            finally:
                buffer.parent.queue_buffer(buffer)
        except GENICAM_ERRORS as error:
            raise CameraLostError(f"camera {self._name} failed: {_reason(error)}") from error

    def _check_alive(self) -> None:
        """There is no disconnect event, and features are read from a cache."""
        if _optional(self._acquirer.device, "access_status", None) == LOST_STATUS:
            raise CameraLostError(f"camera {self._name} no longer answers")
        limit_seconds = self._rig.max_silence_seconds
        if limit_seconds and time.monotonic() - self._heard_at > limit_seconds:
            raise CameraLostError(f"camera {self._name} sent no frame for {limit_seconds:g} s")

    def _read(self, buffer: Any) -> Frame | None:
        """Copies everything out, since the buffer and the chunk features are about to be reused."""
        rig, now = self._rig, time.monotonic()  # which does not jump when the host's time is set
        arrived_at = time.time() - now + self._arrival(_optional(buffer, "timestamp_ns", 0) / 1e9, now)
        frame_id = self._unwrap_frame_id(buffer.frame_id)
        if self._frame_id is not None:
            self.frames_lost += max(frame_id - self._frame_id - 1, 0)
        self._frame_id = frame_id
        try:
            flash = self._flash() if rig.flashes > 1 else 0
            if rig.position_from == "encoder":
                counts = self._unwrap_encoder(self._chunk(rig.feature_names.encoder_chunk))
                y_px = rig.to_px(counts / rig.encoder_counts_per_mm)
            else:
                y_px = frame_id * rig.capture_pitch_px
        except genapi.AccessException:  # this frame came without its chunks
            self._on_incomplete()
            return None
        return Frame(flash, y_px, copy_bands(buffer, rig), arrived_at)

    def _flash(self) -> int:
        """One past the last, if it is none of them."""
        value = self._chunk(self._rig.feature_names.flash_chunk) & self._rig.flash_mask
        return (*self._rig.flash_values, value).index(value)

    def value(self, name: str) -> Any:
        """None if the camera lacks that feature."""
        with suppress(*GENICAM_ERRORS, AttributeError):
            return getattr(self._features, name).value
        return None

    def _chunk(self, name: str) -> int:
        return int(getattr(self._features, name).value)

    def _configure(self) -> None:
        rig, names = self._rig, self._rig.feature_names
        self._set("PixelFormat", rig.pixel_format)
        self._set("Width", rig.frame_width_px)
        self._set("Height", rig.frame_height_px)
        self._set("AcquisitionMode", "Continuous")
        for chunk, needed in (
            (names.flash_chunk, rig.flashes > 1),
            (names.encoder_chunk, rig.position_from == "encoder"),
        ):
            if needed:
                self._feature(chunk)
                self._set(names.chunk_mode_active, True)
                self._set(names.chunk_selector, chunk.removeprefix("Chunk"))
                self._set(names.chunk_enable, True)
        if rig.triggered:
            self._set(names.trigger_selector, rig.trigger)
            self._set(names.trigger_source, rig.trigger_source)
            self._set(names.trigger_mode, "On")
        elif hasattr(self._features, names.trigger_mode):
            self._set(names.trigger_mode, "Off")
        for table in (*rig.features, *rig.camera(self._name).features):
            for name, value in table.items():
                self._set(name, value)
        _check_size(rig, self._features.Width.value, self._features.Height.value)
        if (found := self._features.PixelFormat.value) != rig.pixel_format:
            raise InputError(f"camera {self._name}: features set {found}, but pixel_format is {rig.pixel_format}")

    def _feature(self, name: str) -> Any:
        try:
            return self._features.get_node(name)
        except genapi.LogicalErrorException:
            raise InputError(f"camera {self._name} has no feature {name}") from None

    def _set(self, name: str, value: bool | int | float | str) -> None:
        feature = self._feature(name)
        try:
            if isinstance(feature, genapi.ICommand):
                if value:
                    feature.execute()
            elif genapi.is_writable(feature) or feature.value != value:  # a fixed feature may already be right
                feature.value = value
        except (*GENICAM_ERRORS, TypeError, ValueError, AttributeError, OverflowError) as error:
            if isinstance(feature, genapi.IEnumeration) and value not in feature.symbolics:
                reason = f"it offers {', '.join(feature.symbolics)}"
            else:
                reason = _reason(error)
            raise InputError(f"camera {self._name} refuses {name} = {value!r}: {reason}") from error


def _producer_library(path: Path) -> AbstractContextManager[Path]:
    if path.suffix.lower() == ".toml":
        from acquisition.simulator.gentl.library import virtual_producer

        return virtual_producer(path)
    if not path.is_file():
        raise InputError(f"{path}: no such GenTL producer")
    return nullcontext(path)


@contextmanager
def open_producer(producer: Path) -> Iterator[Any]:
    """A harvester, with its devices listed."""
    with ExitStack() as stack:
        library = stack.enter_context(_producer_library(producer))
        stack.callback(_reset, harvester := Harvester(logger=_harvesters_log))
        try:
            harvester.add_file(str(library))
            harvester.update()
        except GENICAM_ERRORS as error:
            raise InputError(f"{producer} cannot be opened: {_reason(error)}") from error
        yield harvester


def _reset(harvester: Any) -> None:
    """It works only once. A lost camera may refuse even to be closed."""
    with suppress(*GENICAM_ERRORS):
        harvester.reset()


@contextmanager
def open_device(harvester: Any, index: int, name: str) -> Iterator[Any]:
    """Its acquirer."""
    try:
        acquirer = _create(harvester, index)
        try:
            yield acquirer
        finally:
            with suppress(*GENICAM_ERRORS):
                _disconnect(acquirer)
    except GENICAM_ERRORS as error:
        raise InputError(f"camera {name} cannot be opened: {_reason(error)}") from error


def _create(harvester: Any, index: int) -> Any:
    handler = signal.getsignal(signal.SIGINT)
    try:
        return harvester.create(index)
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)  # harvesters has put its own in


def _disconnect(acquirer: Any) -> None:
    """After a loss `stop` raises half-way, and the rest cannot be released until the stream is stopped."""
    try:
        acquirer.stop()
    except GENICAM_ERRORS:
        with suppress(*GENICAM_ERRORS):
            acquirer.data_streams[0].stop_acquisition(gentl.ACQ_STOP_FLAGS_LIST.ACQ_STOP_FLAGS_KILL)
    acquirer.destroy()


@contextmanager
def open_camera(
    rig: RigSettings, name: str, on_incomplete: Callable[[], None], near_px: int | None = None
) -> Iterator[Camera]:
    """Connect, set the features and start acquiring. Positions count the encoder's wraps from `near_px`."""
    serial_number = rig.camera(name).serial_number
    with open_producer(rig.producer) as harvester:
        found = [device.property_dict["serial_number"] for device in harvester.device_info_list]
        if serial_number not in found:
            others = ", ".join(map(str, found)) or "no camera, or is not a GenTL producer"
            raise InputError(f"camera {name}: no serial number {serial_number}; {rig.producer} finds {others}")
        with open_device(harvester, found.index(serial_number), name) as acquirer:
            camera = Camera(acquirer, rig, name, on_incomplete, near_px)
            acquirer.start()
            yield camera
