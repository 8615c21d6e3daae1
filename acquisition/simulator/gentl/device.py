"""One camera of the virtual press: its registers, and the thread that exposes its frames."""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from math import inf

from genicam import gentl

from acquisition.errors import InputError
from acquisition.simulator.drive import Drive
from acquisition.simulator.gentl.clock import WebClock
from acquisition.simulator.gentl.features import CHUNK_IDS, REGISTER_BYTES, TRIGGER_SOURCES, Register, describe_camera
from acquisition.simulator.gentl.modules import Error, GenTLError, Module
from acquisition.simulator.gentl.stream import Stream
from acquisition.simulator.press import Exposure, Press
from acquisition.simulator.settings import FLASHES

POLL_SECONDS = 0.005
FLASH_SECONDS = 1e-4

Status = gentl.DEVICE_ACCESS_STATUS_LIST

_log = logging.getLogger(__name__)


class RemoteCamera(Module):
    def __init__(self, press: Press, index: int, clock: WebClock, stream: Stream) -> None:
        name = press.settings.serial_number(index)
        super().__init__(name, describe_camera(name, stream.width_px, stream.height_px, stream.payload_bytes))
        self.lost = False
        self._press = press
        self._index = index
        self._clock = clock
        self._stream = stream
        self._period_seconds = press.settings.capture_pitch_mm / press.settings.speed_mm_per_second
        self._registers: dict[int, int] = dict.fromkeys(Register, 0)
        self._software_triggers = 0
        self._stopping = threading.Event()
        self._running = ExitStack()

    def read(self, address: int, size: int) -> bytes:
        self._require_connection()
        if address in self._registers and size == REGISTER_BYTES:
            return self._registers[address].to_bytes(size, "little")
        return super().read(address, size)

    def write(self, address: int, content: bytes) -> None:
        self._require_connection()
        if address == Register.ACQUISITION_START:
            self._start()
        elif address == Register.ACQUISITION_STOP:
            self.stop()
        elif address == Register.TRIGGER_SOFTWARE:
            self._software_triggers += 1
        elif address in self._registers and len(content) == REGISTER_BYTES:
            self._registers[address] = int.from_bytes(content, "little")
        else:
            super().write(address, content)

    def stop(self) -> None:
        self._stopping.set()
        self._running.close()

    def _require_connection(self) -> None:
        if self.lost:
            raise GenTLError(Error.GC_ERR_IO, "the camera does not answer")

    def _start(self) -> None:
        self.stop()
        self._stopping.clear()
        self._software_triggers = 0
        triggers: Iterator[tuple[float, int]] = zip(itertools.repeat(0.0), itertools.count())
        wait = self._await_buffers
        if self._registers[Register.TRIGGER_MODE]:
            if self._registers[Register.TRIGGER_SOURCE] == TRIGGER_SOURCES["Software"]:
                wait = self._await_software
            else:
                moving_seconds = self._running.enter_context(self._clock.arm(self._index))
                triggers, wait = Drive(self._press.settings).triggers(moving_seconds), self._await_encoder
        thread = threading.Thread(target=self._run, args=(triggers, wait), name=self.name, daemon=True)
        thread.start()
        self._running.callback(thread.join)

    def _run(self, triggers: Iterator[tuple[float, int]], await_trigger: Callable[[float, int, float], None]) -> None:
        settings = self._press.settings
        outages = [fault for fault in settings.faults if fault.kind == "lost_camera"]
        delivered_at = -inf
        try:
            for taken, (seconds, number) in enumerate(triggers):
                if number >= (settings.capture_count or inf) or self._stopping.is_set():
                    return
                exposures = self._press.capture(self._index, number)
                await_trigger(seconds, number, delivered_at)
                if self._stopping.is_set():
                    return
                self._press.log_truth(self._index, number)
                if any(outage.strikes(self._index, number, 0) for outage in outages):
                    self.lost = True
                    return
                at = self._clock.starts_at() + seconds if await_trigger == self._await_encoder else time.monotonic()
                for exposure in exposures:
                    frame_id = 1 + taken * FLASHES + exposure.flash
                    chunks = self._chunks(number, exposure)
                    self._stream.deliver(frame_id, at + exposure.flash * FLASH_SECONDS, exposure, chunks)
                delivered_at = time.monotonic()
        except Exception as error:  # noqa: BLE001 - to the consumer, a press that fails is a camera that is gone
            _log.error("the virtual press failed: %s", error, exc_info=not isinstance(error, InputError))
            self.lost = True

    def _chunks(self, number: int, exposure: Exposure) -> dict[int, int]:
        counts = self._press.settings.encoder_counts(number, exposure.flash)
        chunks = (
            (Register.ENABLE_FLASH_CHUNK, CHUNK_IDS["SequencerSetActive"], exposure.flash),
            (Register.ENABLE_ENCODER_CHUNK, CHUNK_IDS["EncoderValue"], counts),
        )
        active = self._registers[Register.CHUNK_MODE_ACTIVE]
        return {chunk_id: value for enable, chunk_id, value in chunks if active and self._registers[enable]}

    def _await_encoder(self, seconds: float, number: int, delivered_at: float) -> None:
        self._wait(lambda: time.monotonic() >= self._clock.starts_at())
        self._stopping.wait(self._clock.starts_at() + seconds - time.monotonic())
        # After slow rendering, catch up only as fast as the consumer follows: a burst would lose frames by our fault.
        if not self._press.settings.loop:
            self._wait(lambda: self._has_buffers() or time.monotonic() >= delivered_at + self._period_seconds)

    def _await_software(self, seconds: float, number: int, delivered_at: float) -> None:
        self._wait(lambda: self._software_triggers > number)

    def _await_buffers(self, seconds: float, number: int, delivered_at: float) -> None:
        self._wait(self._has_buffers)

    def _has_buffers(self) -> bool:
        return self._stream.free_buffers >= min(FLASHES, self._stream.announced_buffers)

    def _wait(self, condition: Callable[[], bool]) -> None:
        while not condition() and not self._stopping.wait(POLL_SECONDS):
            pass


class Device(Module):
    """The host's side of a camera. One that was lost stays so until it is opened again."""

    def __init__(self, press: Press, index: int, clock: WebClock) -> None:
        super().__init__(press.settings.serial_number(index))
        self.stream = Stream(press.settings.frame_width_px, press.settings.frame_height_px)
        self.camera = RemoteCamera(press, index, clock, self.stream)
        self._is_open = False

    @property
    def access_status(self) -> int:
        if not self._is_open:
            return int(Status.DEVICE_ACCESS_STATUS_READWRITE)
        lost = self.camera.lost
        return int(Status.DEVICE_ACCESS_STATUS_NOACCESS if lost else Status.DEVICE_ACCESS_STATUS_OPEN_READWRITE)

    def open(self) -> None:
        if self._is_open:
            raise GenTLError(Error.GC_ERR_RESOURCE_IN_USE, f"{self.name} is open already")
        self._is_open, self.camera.lost = True, False

    def close(self) -> None:
        self.camera.stop()
        self.stream.close()
        self._is_open = False
