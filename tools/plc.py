"""A line controller on Modbus, as docs/controllers.md describes one, for a web that moves by a plan."""

import logging
import threading
import time
from contextlib import suppress
from typing import NamedTuple, Self

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from acquisition.simulator.drive import Drive
from acquisition.stream.settings import Address

READY, STOP_REQUESTED, LATCHED = 1 << 0, 1 << 2, 1 << 5
LATE_OR_OVERRUN = 1 << 9 | 1 << 10
RESET, LATCH = 1, 2
HEARTBEAT_SECONDS, COMMAND_SECONDS = 0.1, 0.5
COUNTS_PER_MM = 100

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class Collected(NamedTuple):
    id: int
    defect: int
    seconds: float  # from the start of the web


class Plc:
    """Its own encoder counts from the start of the web, and never fails."""

    def __init__(self, address: Address, drive: Drive, cycle_seconds: float = 0.01) -> None:
        self.results: list[Collected] = []
        self.unready_at: list[float] = []
        self.web_starts_at = float("inf")  # on the monotonic clock
        self._client = ModbusTcpClient(address.host, port=address.port, timeout=0.5, retries=0)
        self._drive, self._cycle_seconds = drive, cycle_seconds
        self._beats, self._beat_at, self._commanded_at = 0, 0.0, 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._client.close()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.web_starts_at

    @property
    def position_mm(self) -> float:
        return self._drive.position_mm(self.seconds)

    def _run(self) -> None:
        while not self._stopping.wait(self._cycle_seconds):
            ready = False
            with suppress(ModbusException, OSError):
                ready = self._cycle()
            if not ready:
                self.unready_at.append(self.seconds)

    def _cycle(self) -> bool:
        client = self._client
        if self.seconds > 0 and time.monotonic() >= self._beat_at + HEARTBEAT_SECONDS:
            self._beats, self._beat_at = self._beats % 65535 + 1, time.monotonic()
            speed = round(6 * self._drive.speed_mm_per_second(self.seconds)) % 65536
            client.write_registers(100, [self._beats, speed])
        while (words := client.read_holding_registers(0, count=36).registers)[20:22] != [0, 0]:
            self.results.append(Collected(words[20] << 16 | words[21], words[34] << 16 | words[35], self.seconds))
            client.write_registers(102, words[20:22])
        flags, faults, number = words[1], words[2], words[12] % 65535 + 1
        if self.seconds > 0 and time.monotonic() >= self._commanded_at + COMMAND_SECONDS:
            if not flags & LATCHED:
                counts = round(self.position_mm * COUNTS_PER_MM) % 2**32
                self._command(number, LATCH, 0, 0, counts >> 16, counts & 0xFFFF)
            elif faults & LATE_OR_OVERRUN or flags & STOP_REQUESTED:
                self._command(number, RESET)
        return bool(flags & READY)

    def _command(self, *words: int) -> None:
        self._commanded_at = time.monotonic()
        self._client.write_registers(104, list(words))
