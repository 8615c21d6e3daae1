"""What is taken from the cameras before a line runs: flat fields, and prints to teach from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from acquisition.captures import VoidCapture, open_captures
from acquisition.errors import InputError, naming_the_file
from acquisition.flashes import open_flash_groups
from acquisition.images import write_cmyk
from acquisition.lighting import lighting_of
from acquisition.separation import write_flat_field
from acquisition.settings import RigSettings

PATIENCE_SECONDS = 60.0
MAX_FAULTS_IN_A_ROW = 16

T = TypeVar("T")


def save_flat_field(rig: RigSettings, camera_name: str, path: Path, captures: int = 8) -> None:
    """Average captures of moving bare paper: its grain averages out, and the camera's own pattern stays."""
    if captures < 1:
        raise InputError("a flat field needs at least one capture")
    total = np.zeros((rig.bands, rig.frame_height_px, rig.frame_width_px), np.float32)
    with open_flash_groups(rig, camera_name) as groups:
        for _ in range(captures):
            group = _next_usable(
                camera_name, groups.poll, lambda group: group.fault or lighting_of(rig, camera_name, group.bands).fault
            )
            total += group.bands
    total /= captures
    with _writing(path):
        write_flat_field(path, total)


def save_prints(rig: RigSettings, camera_name: str, folder: Path, count: int) -> list[Path]:
    """Write the next `count` whole captures as CMYK TIFF files, named by web row and camera."""
    paths: list[Path] = []
    with open_captures(rig, camera_name) as captures:
        while len(paths) < count:
            capture = _next_usable(camera_name, captures.poll, lambda capture: getattr(capture, "cause", None))
            assert not isinstance(capture, VoidCapture)
            paths.append(folder / f"{capture.y_px:010d}-{camera_name}.tif")
            with _writing(paths[-1]):
                write_cmyk(paths[-1], capture.planes, rig.um_per_px)
    return paths


def _next_usable(camera_name: str, poll: Callable[[float], T | None], fault_of: Callable[[T], str | None]) -> T:
    for _ in range(MAX_FAULTS_IN_A_ROW):
        capture = poll(PATIENCE_SECONDS)
        if capture is None:
            raise InputError(f"camera {camera_name}: no capture in {PATIENCE_SECONDS:g} s; is the web moving?")
        if not (fault := fault_of(capture)):
            return capture
    raise InputError(f"camera {camera_name}: {MAX_FAULTS_IN_A_ROW} captures in a row were void ({fault})")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    with naming_the_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
