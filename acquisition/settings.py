"""The camera rig, as the `[rig]` table of a line's config describes it."""

from pydantic import Field, PositiveFloat, PositiveInt

from acquisition.models import FilePath, Model


class CameraSettings(Model):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")
    serial_number: str
    x_mm: float  # where its first column lies across the web


class RigSettings(Model):
    producer: FilePath  # a GenTL producer (.cti), or a virtual press (.toml)
    web_width_mm: PositiveFloat
    um_per_px: PositiveFloat = 43.0
    encoder_counts_per_mm: PositiveFloat = 1000.0
    frame_width_px: PositiveInt = 2048
    frame_height_px: PositiveInt = 2048
    cameras: list[CameraSettings] = Field(min_length=1)
