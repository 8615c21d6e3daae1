"""Where the ends of a stream are, and how long a patch may take."""

from typing import NamedTuple

from pydantic import Field

from acquisition.models import Model


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class CameraAddresses(NamedTuple):
    patches: Address  # the camera listens here for workers
    reports: Address  # the line service listens here
    metrics: Address


class StreamLimits(Model):
    deadline_seconds: float = Field(default=10.0, ge=0.1, le=3600)
    drain_seconds: float = Field(default=10.0, ge=0, le=3600)
    queue_patches: int = Field(default=256, ge=1, le=65536)
