"""A recording through a line of its own, which has no controller and touches none of the config's records."""

import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

from acquisition.errors import InputError
from acquisition.lifecycle import stop_on_signals
from acquisition.recording import REPLAYED, read_group, recorded_files
from acquisition.stream.settings import Address
from inspector.config import LineConfig, NetworkSettings
from inspector.outputs.events import StatusEvent
from inspector.supervisor import RunningLine

PATIENCE_SECONDS = 3600  # so that no verdict depends on this host's speed


def _has_replayed(address: Address) -> bool:
    with closing(HTTPConnection(*address, timeout=5)) as connection, suppress(OSError):
        connection.request("GET", "/readyz")
        return connection.getresponse().read().decode().strip() == REPLAYED
    return False


def replay(config: LineConfig, recording: Path, recipe: Path, store: Path | None) -> StatusEvent:
    """It prints as `inspector run` does, and gives the final account."""
    for name in config.camera_names:  # so that a damaged file is named before anything starts
        for file in recorded_files(recording, name):
            read_group(file, config.rig, name)
    if store and store.exists():
        raise InputError(f"{store}: exists already")
    with tempfile.TemporaryDirectory() as scratch:
        own = {
            "recipe": recipe.absolute(),
            "jobs": {},
            "library": Path(scratch),
            "rig": config.rig.model_copy(update={"producer": recording.absolute()}),
            "store": config.store.model_copy(
                update={"path": (store or Path(scratch) / "store").absolute(), "reserve_mb": 4}
            ),
            "workers": config.workers.model_copy(update={"second_stage_seconds": 10}),
            "console": config.console.model_copy(update={"enabled": False, "host": "127.0.0.1", "port": None}),
            "network": NetworkSettings(),
            "deadline_seconds": PATIENCE_SECONDS,
            "drain_seconds": PATIENCE_SECONDS,
            "queue_patches": 4096,
        }
        config = config.model_copy(update=own | {"controller": None, "recording": None}).on_free_ports()
        cameras = [config.camera_addresses(name).metrics for name in config.camera_names]
        with RunningLine(config) as line, stop_on_signals() as stop:
            while not (stop.is_set() or all(map(_has_replayed, cameras))):
                line.supervise()
                time.sleep(0.1)
    if line.account is None:
        raise InputError("the line service ended early")
    return line.account
