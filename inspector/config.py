"""A line's config file."""

import random
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from acquisition.calibration.stored import calibrated
from acquisition.errors import InputError
from acquisition.lifecycle import usable_cores
from acquisition.models import FilePath, Model, read_toml
from acquisition.settings import RecordingSettings, RigSettings
from acquisition.stream.access import Keys
from acquisition.stream.settings import Address, CameraAddresses, StreamLimits
from inspector.choices import EngineName
from inspector.heads import Heads
from inspector.logs import LogFormat
from inspector.plant import (
    LOOPBACK,
    ConsoleSettings,
    ControllerSettings,
    Host,
    JobNumber,
    Listener,
    Rule,
    StoreSettings,
    is_loopback,
)

# Ports lie in blocks above the base port, so that adding a camera or a worker moves no other port.
PORTS_A_BLOCK = 100
_PATCHES, _CAMERA_METRICS, _WORKER_METRICS, _END = (block * PORTS_A_BLOCK for block in (1, 2, 3, 4))

FIRST_JOB = 1


class WorkerSettings(Model):
    count: int = Field(default=1, ge=1, le=PORTS_A_BLOCK)
    engine: EngineName = "auto"
    threads: int | None = Field(default=None, ge=1, le=1024)
    batch_wait_seconds: float = Field(default=0.01, ge=0, le=10)
    second_stage_seconds: float = Field(default=0.1, ge=0, le=10)
    recipe_cache: FilePath = Field(default=Path("recipe-cache"), validate_default=True)

    @property
    def threads_each(self) -> int:
        """By default the workers share out the cores that this process may use."""
        return self.threads or max(1, usable_cores() // self.count)


class NetworkSettings(Model):
    base_port: int = Field(default=7400, ge=1024, le=65536 - _END)
    line_host: Host = LOOPBACK
    camera_hosts: dict[str, Host] = Field(default_factory=dict)
    metrics_host: Host = LOOPBACK
    keys: FilePath | None = None


class LineConfig(StreamLimits):
    recipe: FilePath
    rig: RigSettings
    heads: Heads | None = None
    profile: FilePath | None = None  # the press's ICC profile
    jobs: dict[JobNumber, FilePath] = Field(default_factory=dict)
    library: FilePath = Field(default=Path("job-library"), validate_default=True)
    watch_only: bool = False
    log_format: LogFormat = "text"
    rules: list[Rule] = Field(default_factory=list, max_length=1000)
    controller: ControllerSettings | None = None
    # Validated, so that their default paths lie beside the config.
    store: StoreSettings = Field(default={}, validate_default=True)
    workers: WorkerSettings = Field(default={}, validate_default=True)
    console: ConsoleSettings = Field(default={}, validate_default=True)
    recording: RecordingSettings | None = None
    network: NetworkSettings = NetworkSettings()

    @model_validator(mode="after")
    def _cameras_fit(self) -> Self:
        if len(self.camera_names) > PORTS_A_BLOCK:
            raise ValueError(f"rig.cameras: at most {PORTS_A_BLOCK} cameras")
        if self.queue_patches < self.rig.patches_per_capture:
            raise ValueError(f"queue_patches: must hold a capture, which has {self.rig.patches_per_capture} patches")
        if unknown := sorted(self.network.camera_hosts.keys() - set(self.camera_names)):
            raise ValueError(f"network.camera_hosts: the rig has no camera named {unknown[0]}")
        return self

    @model_validator(mode="after")
    def _is_closed_to_strangers(self) -> Self:
        network, controller = self.network, self.controller
        opcua, modbus = (controller.opcua, controller.modbus) if controller else (None, None)
        for host in [network.line_host, *network.camera_hosts.values(), *([opcua.host] if opcua else [])]:
            if not is_loopback(host) and network.keys is None:
                raise ValueError(f"network.keys: needed to listen on {host}; make them with `inspector keys`")
        if modbus and not is_loopback(modbus.host) and not modbus.allowed:
            raise ValueError(f"controller.modbus.allowed: list who may connect to {modbus.host}")
        return self

    @model_validator(mode="after")
    def _has_one_first_job(self) -> Self:
        if FIRST_JOB in self.jobs:
            raise ValueError(f"jobs: job {FIRST_JOB} is `recipe`; number the others from {FIRST_JOB + 1}")
        return self

    def read_keys(self) -> Keys | None:
        return Keys(self.network.keys) if self.network.keys else None

    @property
    def camera_names(self) -> list[str]:
        return [camera.name for camera in self.rig.cameras]

    @property
    def events_address(self) -> Address:
        return Address(self.network.line_host, self.network.base_port)

    @property
    def reports_address(self) -> Address:
        return Address(self.network.line_host, self.network.base_port + 1)

    @property
    def line_metrics_address(self) -> Address:
        return Address(self.network.metrics_host, self.network.base_port + 2)

    @property
    def requests_address(self) -> Address:
        return Address(self.network.line_host, self.network.base_port + 3)

    @property
    def modbus_address(self) -> Address | None:
        return self._address(self.controller.modbus if self.controller else None, 4)

    @property
    def opcua_address(self) -> Address | None:
        return self._address(self.controller.opcua if self.controller else None, 5)

    @property
    def console_address(self) -> Address:
        return Address(self.console.host, self.console.port or self.network.base_port + 6)

    @property
    def console_url(self) -> str:
        return f"{'https' if self.console.certificate else 'http'}://{self.console_address}/"

    def _address(self, listener: Listener | None, above_base: int) -> Address | None:
        return Address(listener.host, listener.port or self.network.base_port + above_base) if listener else None

    def camera_addresses(self, name: str) -> CameraAddresses:
        port = self.network.base_port + self.rig.cameras.index(self.rig.camera(name))
        return CameraAddresses(
            patches=Address(self.network.camera_hosts.get(name, LOOPBACK), port + _PATCHES),
            reports=self.reports_address,
            metrics=Address(self.network.metrics_host, port + _CAMERA_METRICS),
        )

    def worker_metrics_address(self, index: int) -> Address:
        if not 0 <= index < PORTS_A_BLOCK:
            raise InputError(f"worker index {index}: must be from 0 to {PORTS_A_BLOCK - 1}")
        return Address(self.network.metrics_host, self.network.base_port + _WORKER_METRICS + index)

    def on_free_ports(self) -> Self:
        """This line with a base port at which all its ports are free on this host."""
        # Below the range that systems hand to outgoing connections, which could take a port before we bind it.
        for base_port in random.SystemRandom().sample(range(10000, 32000), 50):
            moved = self.model_copy(update={"network": self.network.model_copy(update={"base_port": base_port})})
            try:
                with ExitStack() as probes:
                    for address in moved.listening_addresses():
                        probes.enter_context(socket.create_server(address))
            except OSError:
                continue
            return moved
        raise InputError("found no free range of ports on this host")

    def listening_addresses(self) -> set[Address]:
        return {
            self.events_address,
            self.line_metrics_address,
            self.requests_address,
            self.console_address,
            *filter(None, [self.modbus_address, self.opcua_address]),
            *(address for name in self.camera_names for address in self.camera_addresses(name)),
            *map(self.worker_metrics_address, range(self.workers.count)),
        }


def load_config(path: Path, with_calibration: bool = True) -> LineConfig:
    config = read_toml(path, LineConfig)
    return config.model_copy(update={"rig": calibrated(config.rig)}) if with_calibration else config
