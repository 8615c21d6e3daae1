"""A data stream: the consumer's buffers, on their way between its input and output queues."""

import ctypes
import threading
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from genicam import gentl

from acquisition.simulator.camera import Exposure
from acquisition.simulator.gentl.features import CHUNK_IDS, REGISTER_BYTES
from acquisition.simulator.gentl.modules import Error, GenTLError, Module

Flush = gentl.ACQ_QUEUE_TYPE_LIST


@dataclass(eq=False)
class Buffer:
    address: int
    size: int
    user_pointer: int
    frame_id: int = 0
    timestamp_ns: int = 0
    incomplete: bool = False
    chunk_offsets: dict[int, int] = field(default_factory=dict)  # by chunk id


class Stream(Module):
    def __init__(self, width_px: int, height_px: int) -> None:
        super().__init__("Stream0")
        self.width_px, self.height_px = width_px, height_px
        self.payload_bytes = width_px * height_px + len(CHUNK_IDS) * REGISTER_BYTES
        self.grabbing = False
        self._announced: dict[int, Buffer] = {}
        self._free: deque[Buffer] = deque()
        self._filled: deque[Buffer] = deque()
        self._changed = threading.Condition()

    @property
    def free_buffers(self) -> int:
        return len(self._free)

    @property
    def announced_buffers(self) -> int:
        return len(self._announced)

    def announce(self, address: int, size: int, user_pointer: int) -> Buffer:
        if not address or size < self.payload_bytes:
            raise GenTLError(Error.GC_ERR_BUFFER_TOO_SMALL, f"a buffer needs {self.payload_bytes} bytes")
        buffer = Buffer(address, size, user_pointer)
        self._announced[id(buffer)] = buffer
        return buffer

    def buffer(self, handle: int) -> Buffer:
        if handle not in self._announced:
            raise GenTLError(Error.GC_ERR_INVALID_HANDLE, "not a buffer of this stream")
        return self._announced[handle]

    def queue(self, buffer: Buffer) -> None:
        with self._changed:
            self._require_unqueued(buffer)
            self._free.append(buffer)

    def revoke(self, buffer: Buffer) -> None:
        with self._changed:
            self._require_unqueued(buffer)
            del self._announced[id(buffer)]

    def flush(self, operation: int) -> None:
        if operation not in (Flush.ACQ_QUEUE_OUTPUT_DISCARD, Flush.ACQ_QUEUE_ALL_DISCARD):
            raise GenTLError(Error.GC_ERR_NOT_IMPLEMENTED, "queues can only be discarded")
        with self._changed:
            self._filled.clear()
            if operation == Flush.ACQ_QUEUE_ALL_DISCARD:
                self._free.clear()

    def close(self) -> None:
        self.grabbing = False
        self.flush(Flush.ACQ_QUEUE_ALL_DISCARD)
        self._announced.clear()

    def deliver(self, frame_id: int, at: float, exposure: Exposure, chunks: dict[int, int]) -> None:
        """Without a free buffer the frame is lost, and only the gap in the frame ids tells."""
        with self._changed:
            if not self.grabbing or not self._free:
                return
            buffer = self._free.popleft()
            buffer.frame_id, buffer.timestamp_ns, buffer.incomplete = frame_id, round(at * 1e9), exposure.incomplete
            memory = np.frombuffer(memoryview((ctypes.c_char * buffer.size).from_address(buffer.address)), np.uint8)
            end = self.width_px * self.height_px
            memory[:end].reshape(self.height_px, self.width_px)[:] = exposure.pixels
            memory[end : end + len(chunks) * REGISTER_BYTES].view("<i8")[:] = list(chunks.values())
            buffer.chunk_offsets = {chunk_id: end + index * REGISTER_BYTES for index, chunk_id in enumerate(chunks)}
            self._filled.append(buffer)
            self._changed.notify()

    def next_filled(self, timeout_seconds: float) -> Buffer:
        with self._changed:
            if not self._changed.wait_for(lambda: self._filled, min(timeout_seconds, threading.TIMEOUT_MAX)):
                raise GenTLError(Error.GC_ERR_TIMEOUT, "no frame came")
            return self._filled.popleft()

    def _require_unqueued(self, buffer: Buffer) -> None:
        if buffer in self._free or buffer in self._filled:
            raise GenTLError(Error.GC_ERR_BUSY, "the buffer is queued")
