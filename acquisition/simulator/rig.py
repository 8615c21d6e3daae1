"""The `[rig]` table that goes with a virtual press."""

from pathlib import Path

from pydantic import ValidationError

from acquisition.errors import InputError
from acquisition.models import explain, read_toml
from acquisition.settings import CameraSettings, RigSettings
from acquisition.simulator.settings import PressSettings


def rig_for(press_file: Path, triggered: bool = True) -> RigSettings:
    """What an engineer would measure on that press: its geometry, and nothing of its light or inks.

    Without `triggered`, each camera runs from the start of the web as fast as it is read, and waits for no other.
    """
    press = read_toml(press_file, PressSettings)
    try:
        return RigSettings(
            producer=press_file.absolute(),
            web_width_mm=press.web_width_mm,
            um_per_px=press.um_per_px,
            frame_width_px=press.frame_width_px,
            frame_height_px=press.frame_height_px,
            capture_pitch_mm=press.capture_pitch_mm,
            encoder_counts_per_mm=press.encoder_counts_per_mm,
            encoder_bits=press.encoder_bits,
            triggered=triggered,
            cameras=[
                CameraSettings(name=f"camera{i}", serial_number=press.serial_number(i), x_mm=press.camera_x_mm(i))
                for i in range(press.cameras)
            ],
        )
    except ValidationError as error:
        raise InputError(f"{press_file}: its cameras cannot be used: {explain(error)}") from error
