"""A recording through a line of its own, which has no controller and touches none of the config's records."""

import tempfile
from pathlib import Path

from acquisition.errors import InputError
from acquisition.lifecycle import stop_on_signals
from acquisition.recording import read_group, recorded_files
from inspector.config import LineConfig, NetworkSettings
from inspector.outputs.events import StatusEvent
from inspector.outputs.zeromq import EventSubscriber
from inspector.supervisor import RunningLine

PATIENCE_SECONDS = 3600  # so that no verdict depends on this host's speed


def _ends_mm(config: LineConfig, recording: Path) -> dict[str, float]:
    """Reading it all also names a damaged file before anything starts."""
    rig = config.rig
    return {
        camera.name: camera.y_mm
        + (max(read_group(file, rig).y_px for file in recorded_files(recording, camera.name)) + rig.capture_rows / 2)
        * rig.um_per_px
        / 1000
        for camera in rig.cameras
    }


def replay(config: LineConfig, recording: Path, recipe: Path, store: Path | None) -> StatusEvent:
    """It prints as `inspector run` does, and gives the final account."""
    ends_mm = _ends_mm(config, recording)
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
            "drain_seconds": 0,
            "queue_patches": 4096,
        }
        config = config.model_copy(update=own | {"controller": None, "recording": None}).on_free_ports()
        with EventSubscriber(config.events_address) as events, RunningLine(config) as line, stop_on_signals() as stop:
            while not stop.is_set():
                line.supervise()
                for status in (event for event in events.receive(0.05) if isinstance(event, StatusEvent)):
                    reached_mm = {name: y + length for name, (_, y, _, length) in status.captured_mm.items()}
                    if not status.patches_pending and all(
                        reached_mm.get(name, -1e18) >= mm for name, mm in ends_mm.items()
                    ):
                        stop.set()
    if line.account is None:
        raise InputError("the line service ended early")
    return line.account
