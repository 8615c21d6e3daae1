"""The parts of a line's config that are about the plant: its controller, its console, its rules and its records."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, IPvAnyNetwork, NonNegativeFloat, PositiveFloat, model_validator

from acquisition.models import FilePath, Model
from acquisition.patch import Cause, Ink, Kind

LOOPBACK = "127.0.0.1"

Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]{0,252}$")]
JobNumber = Annotated[int, Field(ge=1, le=65535)]
Severity = Literal["minor", "major", "critical"]
Action = Literal["record", "warn", "mark", "stop"]  # each includes those before it


def is_loopback(host: str) -> bool:
    """Any other name could come to mean another address."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class StoreSettings(Model):
    path: FilePath = Field(default=Path("line.sqlite"), validate_default=True)
    reserve_mb: int = Field(default=64, ge=4, le=16384)
    crop_gb: NonNegativeFloat = 20
    crop_days: PositiveFloat = 365
    record_days: float | None = Field(default=None, ge=1)


class Listener(Model):
    host: Host = LOOPBACK
    port: int | None = Field(default=None, ge=1, le=65535)  # without it, one above the base port


class ModbusSettings(Listener):
    allowed: list[IPvAnyNetwork] = Field(default_factory=list)


class ConsoleSettings(Listener):
    enabled: bool = True
    users: FilePath | None = None  # without it, there is no login
    certificate: FilePath | None = None
    key: FilePath | None = None
    behind_proxy: bool = False  # that ends TLS
    upload_mb: int = Field(default=4096, ge=1, le=100_000)

    @model_validator(mode="after")
    def _is_closed_to_strangers(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate")
        if (self.behind_proxy or not is_loopback(self.host)) and self.users is None:
            raise ValueError("beyond loopback it needs `users`; name a file, and fill it with `inspector user`")
        if not (is_loopback(self.host) or self.certificate or self.behind_proxy):
            raise ValueError(f"on {self.host} it needs `certificate` and `key`, or `behind_proxy = true`")
        return self


class ControllerSettings(Model):
    marker_distance_mm: PositiveFloat  # from the cameras' first row
    reaction_seconds: float = Field(default=0.05, ge=0, le=60)
    counts_per_mm: PositiveFloat | None = None
    latch: bool = True
    heartbeat_seconds: float = Field(default=2, ge=0.2, le=3600)
    queue_results: int = Field(default=1000, ge=1, le=65535)
    modbus: ModbusSettings | None = None
    opcua: Listener | None = None


class Rule(Model):
    """It holds for what meets all of its conditions."""

    action: Action
    kinds: list[Kind] | None = Field(default=None, min_length=1)
    inks: list[Ink] | None = Field(default=None, min_length=1)
    severities: list[Severity] | None = Field(default=None, min_length=1)
    min_size_mm: NonNegativeFloat = 0
    min_length_mm: NonNegativeFloat = 0  # along the web
    min_per_metre: int = Field(default=0, ge=0, le=1000)
    causes: list[Cause] | None = Field(default=None, min_length=1)  # with these, it is a rule for uninspected web

    @model_validator(mode="after")
    def _is_about_one_thing(self) -> Self:
        if self.causes and (self.kinds or self.inks or self.severities or self.min_size_mm or self.min_per_metre):
            raise ValueError(
                "a rule with causes is for uninspected web, and takes no other condition than min_length_mm"
            )
        return self
