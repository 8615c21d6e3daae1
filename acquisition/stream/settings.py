"""Where the ends of a stream are, and how long a patch may take."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import zmq
from pydantic import Field

from acquisition.errors import InputError
from acquisition.models import Model

HEARTBEAT_SECONDS = 0.2


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@contextmanager
def listening_on(address: Address, purpose: str) -> Iterator[None]:
    """Turns a failure to bind into one line."""
    try:
        yield
    except (OSError, zmq.ZMQError) as error:
        cause = os.strerror(error.errno or 0) if isinstance(error, zmq.ZMQError) else error.strerror
        raise InputError(f"cannot listen on {address} for {purpose}: {cause}; see [network] in the config") from error


class CameraAddresses(NamedTuple):
    patches: Address  # the camera listens here for workers
    reports: Address  # the line service listens here
    metrics: Address


class StreamLimits(Model):
    deadline_seconds: float = Field(default=10.0, ge=0.1, le=3600)
    drain_seconds: float = Field(default=10.0, ge=0, le=3600)
    queue_patches: int = Field(default=256, ge=1, le=65536)

    @property
    def worker_silence_seconds(self) -> float:
        """After this a worker counts as gone, early enough for another to meet the deadline."""
        return max(3 * HEARTBEAT_SECONDS, min(2.0, self.deadline_seconds / 3))

    @property
    def camera_silence_seconds(self) -> float:
        """After this a camera counts as gone: whatever it holds is past its deadline."""
        return self.deadline_seconds + 2.0
