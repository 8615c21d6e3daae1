"""What is taken from the cameras before a line runs: flat fields, recordings, and prints to teach from."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Barrier, BrokenBarrierError
from typing import TypeVar

import numpy as np

from acquisition.captures import CameraLostError, VoidCapture, open_captures
from acquisition.errors import InputError, naming_the_file
from acquisition.flashes import open_flash_groups
from acquisition.images import write_cmyk
from acquisition.lighting import lighting_of
from acquisition.recording import write_group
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
                write_cmyk(paths[-1], capture.planes, rig.um_per_px, rig.calibration_id)
    return paths


def _record_camera(rig: RigSettings, camera_name: str, folder: Path, count: int, all_open: Barrier) -> None:
    try:
        with open_flash_groups(rig, camera_name) as groups:
            all_open.wait()
            began_at = time.time() if rig.triggered else 0  # what lay in the buffers is older web than the others see
            number = 0
            while number < count:
                group = _next_usable(camera_name, groups.poll, lambda _: None)
                if group.frames[0].arrived_at >= began_at:
                    write_group(folder / camera_name, number, group, rig.camera(camera_name).serial_number)
                    number += 1
    except BrokenBarrierError:
        pass  # the camera that broke it tells why
    except BaseException:
        all_open.abort()
        raise


def record(rig: RigSettings, folder: Path, count: int) -> None:
    """The same length of web through all cameras, each in a process of its own."""
    with naming_the_file(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty")
    spawn = multiprocessing.get_context("spawn")  # a forked child gets no frames
    with spawn.Manager() as manager, ProcessPoolExecutor(len(rig.cameras), spawn) as pool:
        all_open = manager.Barrier(len(rig.cameras))
        for done in [pool.submit(_record_camera, rig, camera.name, folder, count, all_open) for camera in rig.cameras]:
            try:
                done.result()
            except CameraLostError as error:
                raise InputError(str(error)) from error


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
