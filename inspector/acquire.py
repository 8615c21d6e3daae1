"""Running one of a line's cameras."""

from collections.abc import Callable

from acquisition.captures import CameraLostError
from acquisition.errors import InputError
from acquisition.service import run_acquisition
from acquisition.stream.sender import Source
from inspector.config import LineConfig


def run_camera(config: LineConfig, name: str, on_ready: Callable[[], None] = lambda: None) -> None:
    """Until SIGINT or SIGTERM. A lost camera is an `InputError`, so the process ends with one line and is restarted."""
    addresses = config.camera_addresses(name)
    try:
        run_acquisition(config.rig, Source(name, addresses, config, config.read_keys()), config.recording, on_ready)
    except CameraLostError as error:
        raise InputError(str(error)) from error
