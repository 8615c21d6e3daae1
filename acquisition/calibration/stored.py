"""A calibration on disk, and the rig with it applied."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from acquisition.errors import InputError, naming_the_file
from acquisition.lens import Lens
from acquisition.models import Model, explain
from acquisition.settings import RigSettings, Transmissions

FILE = "calibration.json"


class CameraCalibration(Model):
    serial_number: str
    made_at: float
    x_mm: float
    y_mm: float
    lens: Lens | None  # None if it is straight as it is
    dark_levels: list[float]
    flat_field: str  # a file beside this one, named by its hash
    ink_transmission: Transmissions
    residual_mm: float
    cross_talk: float  # the most that a tint of one ink shows in another's plane, as a share of solid


class Calibration(Model):
    """It is stored: a change needs defaults, or a new format."""

    format_version: Literal[1] = 1
    optics: str  # what of the rig it was made for
    cameras: dict[str, CameraCalibration]

    @property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:12]


def optics_of(rig: RigSettings) -> str:
    return f"{rig.bands} bands of {rig.frame_width_px} × {rig.frame_height_px} px at {rig.um_per_px:g} µm"


def read_calibration(folder: Path) -> Calibration:
    if not (path := folder / FILE).exists():
        raise InputError(f"{folder}: holds no calibration; make one with `inspector calibrate`")
    try:
        with naming_the_file(path):
            return Calibration.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise InputError(f"{path}: damaged, or from a later release: {explain(error)}") from error


def calibrated(rig: RigSettings, calibration: Calibration | None = None) -> RigSettings:
    """With the one in its folder, unless another is given."""
    if rig.calibration is None:
        return rig
    calibration, cameras = calibration or read_calibration(rig.calibration), []
    if calibration.optics != optics_of(rig):
        raise InputError(f"{rig.calibration}: is for {calibration.optics}, not {optics_of(rig)}; calibrate again")
    for camera in rig.cameras:
        own = calibration.cameras.get(camera.name)
        if own is None or own.serial_number != camera.serial_number:
            raise InputError(f"camera {camera.name} is new; run `inspector calibrate` with --camera {camera.name}")
        measured = own.model_dump(include={"x_mm", "y_mm", "lens", "dark_levels", "ink_transmission"})
        cameras.append(camera.model_dump() | measured | {"flat_field": rig.calibration / own.flat_field})
    try:
        return RigSettings.model_validate(rig.model_dump() | {"cameras": cameras, "calibration_id": calibration.id})
    except ValidationError as error:
        raise InputError(f"as calibrated, {explain(error)}") from error
