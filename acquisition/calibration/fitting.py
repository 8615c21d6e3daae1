"""From recordings of darkness, paper and the target to a stored calibration."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from acquisition.calibration import light
from acquisition.calibration.geometry import Geometry, Sighting, fit_geometry
from acquisition.calibration.stored import FILE, Calibration, CameraCalibration, calibrated, optics_of, read_calibration
from acquisition.calibration.target import PITCH_MM, find_markers
from acquisition.errors import InputError, naming_the_file
from acquisition.flashes import FlashGroup
from acquisition.lens import Lens, Straightener
from acquisition.models import explain
from acquisition.recording import read_group, recorded_files
from acquisition.separation import write_flat_field
from acquisition.settings import CameraSettings, RigSettings

LEAST_CAPTURES, MOST_CAPTURES = 4, 16
LEAST_MARKER_SHARE = 0.3  # of those that its frames had room for
MOST_RESIDUAL_MM = 0.04
MOST_MOVED_MM = 0.1  # of the cameras that are not calibrated anew
EDGE_MM = 3.0  # by which the config may miss the web's edge
STRAIGHT_PX = 1.0  # a lens that moves no pixel further is left out, and costs no time


class Recordings(NamedTuple):
    dark: Path
    paper: Path
    target: Path


@contextmanager
def _naming_the_camera(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"camera {name}: {error}") from error


def _whole_groups(rig: RigSettings, recording: Path, name: str) -> list[FlashGroup]:
    groups = (read_group(file, rig, name) for file in recorded_files(recording, name)[:MOST_CAPTURES])
    if len(whole := [group for group in groups if not group.fault]) < LEAST_CAPTURES:
        raise InputError(f"{recording} has {len(whole)} whole captures, and needs {LEAST_CAPTURES}")
    return whole


def _sightings(rig: RigSettings, camera: int, groups: Sequence[FlashGroup]) -> list[Sighting]:
    """In infrared, which shows only black, or else in green."""
    found = [
        Sighting(camera, capture, frame.y_px, *marker)
        for capture, frame in enumerate(group.frames[-1] for group in groups)
        for marker in find_markers(frame.bands[len(frame.bands) // 2])
    ]
    room = len(groups) * rig.frame_width_px * rig.frame_height_px / rig.to_px(PITCH_MM) ** 2
    if len(found) < LEAST_MARKER_SHARE * room:
        raise InputError(
            f"it read {len(found)} of about {room:.0f} markers; check that the target ran under it, "
            "and that its picture is sharp and not mirrored"
        )
    return found


def _lens(rig: RigSettings, geometry: Geometry) -> Lens | None:
    if geometry.residual_mm > MOST_RESIDUAL_MM:
        raise InputError(
            f"its markers lie {geometry.residual_mm:.3f} mm off the fit, and {MOST_RESIDUAL_MM} is allowed; check "
            "encoder_counts_per_mm, that it looks straight down, and that the web does not flutter or slip"
        )
    scale, degrees = round(abs(geometry.turn), 6), round(float(np.angle(geometry.turn, deg=True)), 4)
    try:
        lens = Lens(scale=scale, rotation_degrees=degrees, distortion=round(geometry.distortion, 6))
    except ValidationError as error:
        measured = f"its pixels are {scale * rig.um_per_px:.1f} µm, and it is turned by {degrees:.1f}°"
        raise InputError(f"{measured}; align it ({explain(error)})") from error
    columns, rows = rig.frame_width_px, rig.frame_height_px
    grid = np.add.outer(1j * np.linspace(0, rows, 9), np.linspace(0, columns, 9))
    return lens if np.abs(lens.straight(grid, columns, rows) - grid).max() > STRAIGHT_PX else None


def _origin_mm(rig: RigSettings, geometries: dict[str, Geometry], kept: dict[str, CameraCalibration]) -> complex:
    """The cameras that are kept stay where they are. Without any, the array's middle is where the config has it."""
    known: Mapping[str, CameraCalibration | CameraSettings] = kept or {camera.name: camera for camera in rig.cameras}
    shifts = {name: complex(own.x_mm, own.y_mm) - geometries[name].place_mm for name, own in known.items()}
    middle = np.median if kept else np.mean
    origin = complex(*middle([(shift.real, shift.imag) for shift in shifts.values()], axis=0))
    for name in kept:
        if (moved_mm := abs(shifts[name] - origin)) > MOST_MOVED_MM:
            raise InputError(f"camera {name} has moved by {moved_mm:.2f} mm too; calibrate it as well")
    return origin


def _on_the_web(rig: RigSettings, name: str) -> slice:
    edge_px, frame_left = round(rig.to_px(EDGE_MM)), round(rig.to_px(rig.camera(name).x_mm))
    return slice(max(edge_px - frame_left, 0), rig.web_width_px - edge_px - frame_left)


def _stored_flat_field(folder: Path, levels: light.Levels) -> str:
    name = f"flat-{hashlib.sha256(levels.tobytes()).hexdigest()[:12]}.tif"
    with naming_the_file(folder):
        folder.mkdir(parents=True, exist_ok=True)
        write_flat_field(folder / name, levels)
    return name


def calibrate(rig: RigSettings, recordings: Recordings, only: Sequence[str] = ()) -> Calibration:
    """`rig` is as the config has it. If anything is refused, the earlier calibration stays."""
    if (folder := rig.calibration) is None:
        raise InputError('name its folder first, as in [rig] calibration = "calibration"')
    names = [camera.name for camera in rig.cameras]
    anew = [rig.camera(name).name for name in only] or names
    cameras = (
        {n: own for n, own in read_calibration(folder).cameras.items() if n in names and n not in anew} if only else {}
    )
    sightings = {}
    for index, name in enumerate(names):
        with _naming_the_camera(name):
            sightings[name] = _sightings(rig, index, _whole_groups(rig, recordings.target, name))
    geometries = dict(zip(names, fit_geometry(rig, [each for own in sightings.values() for each in own]), strict=True))
    origin_mm = _origin_mm(rig, geometries, cameras)
    for name in anew:
        with _naming_the_camera(name):
            lens, place_mm = _lens(rig, geometries[name]), geometries[name].place_mm + origin_mm
            dark = light.dark_levels(_whole_groups(rig, recordings.dark, name))
            paper = light.paper_levels(_whole_groups(rig, recordings.paper, name), dark, _on_the_web(rig, name))
            target = _whole_groups(rig, recordings.target, name)
            transmission, cross_talk = light.ink_transmission(rig, target, sightings[name], dark, paper)
        if lens:  # as the line will see it
            straighten = Straightener(lens, rig.frame_width_px, rig.frame_height_px)
            paper = light.mean_levels(
                map(straighten, group.bands) for group in _whole_groups(rig, recordings.paper, name)
            )
        cameras[name] = CameraCalibration(
            serial_number=rig.camera(name).serial_number,
            made_at=round(time.time()),
            x_mm=round(place_mm.real, 4),
            y_mm=round(place_mm.imag, 4),
            lens=lens,
            dark_levels=dark,
            flat_field=_stored_flat_field(folder, paper),
            ink_transmission=transmission,
            residual_mm=round(geometries[name].residual_mm, 4),
            cross_talk=cross_talk,
        )
    calibration = Calibration(optics=optics_of(rig), cameras={name: cameras[name] for name in names if name in cameras})
    calibrated(rig, calibration)
    with naming_the_file(folder):
        for file in (f"{calibration.id}.json", ".part"):
            (folder / file).write_text(calibration.model_dump_json(indent=2), encoding="utf-8")
        (folder / ".part").replace(folder / FILE)
    return calibration
