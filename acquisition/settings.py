"""The camera rig, as the `[rig]` table of a line's config describes it."""

from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from acquisition.errors import InputError
from acquisition.lens import Lens
from acquisition.models import FilePath, Model
from acquisition.patch import PATCH_PX
from acquisition.pixels import Layout
from acquisition.tiling import OVERLAP_PX, tile

MAX_FRAME_PX = 16_384
DEFAULT_CAPTURE_OVERLAP_PX = 64
LEAST_SPARE_ROWS = 8  # for the travel between flashes
MAX_UNMIXING_CONDITION = 100  # beyond it, unmixing gives amplified noise

Features = dict[str, bool | int | float | str]
Level = Annotated[float, Field(ge=0, le=100)]
Transmission = Annotated[float, Field(gt=0, le=1)]
PerBand = tuple[Transmission, Transmission, Transmission, Transmission]
Transmissions = tuple[PerBand, PerBand, PerBand, PerBand]


class CameraSettings(Model):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")
    serial_number: str
    x_mm: float  # where its first column lies across the web
    dark_levels: list[Level] | None = None  # grey level without light, one a band
    flat_field: FilePath | None = None  # what `inspector flat-field` wrote
    y_mm: float = 0  # how much further on the web it sees at the same encoder count
    features: tuple[Features, ...] = ()  # set after the rig's
    lens: Lens | None = None
    ink_transmission: Transmissions | None = None  # under its own lamps


class RecordingSettings(Model):
    folder: FilePath = Field(default=Path("recordings"), validate_default=True)
    seconds: float = Field(default=2, gt=0, le=60)  # before an alarm, and after it
    keep: int = Field(default=20, ge=1, le=10_000)


class FeatureNames(Model):
    """SFNC's names; some vendors have their own."""

    trigger_selector: str = "TriggerSelector"
    trigger_mode: str = "TriggerMode"
    trigger_source: str = "TriggerSource"
    chunk_mode_active: str = "ChunkModeActive"
    chunk_selector: str = "ChunkSelector"
    chunk_enable: str = "ChunkEnable"
    flash_chunk: str = "ChunkSequencerSetActive"
    encoder_chunk: str = "ChunkEncoderValue"


class RigSettings(Model):
    producer: FilePath  # a GenTL producer (.cti), a virtual press (.toml), or a recording
    calibration: FilePath | None = None  # the folder that `inspector calibrate` writes
    calibration_id: str | None = None  # once that has been applied
    web_width_mm: PositiveFloat
    um_per_px: PositiveFloat = 43.0
    frame_width_px: int = Field(default=2048, ge=PATCH_PX, le=MAX_FRAME_PX)
    frame_height_px: int = Field(default=2048, ge=PATCH_PX, le=MAX_FRAME_PX)
    capture_pitch_mm: PositiveFloat | None = None  # web travel from one capture to the next
    pixel_format: str = "Mono8"
    flashes: Literal[1, 4] = 4
    flash_values: tuple[int, int, int, int] = (0, 1, 2, 3)  # of the flash chunk, under `flash_mask`
    flash_mask: int = -1

    position_from: Literal["encoder", "frame_id"] = "encoder"
    encoder_counts_per_mm: PositiveFloat = 1000.0
    encoder_bits: int = Field(default=32, ge=16, le=64)
    max_reversal_mm: PositiveFloat = 10_000  # a position further back is taken for a reset of the encoder

    triggered: bool = True
    trigger: str = "FrameStart"
    trigger_source: str = "Encoder0"
    feature_names: FeatureNames = FeatureNames()
    features: tuple[Features, ...] = ()  # set last, in order
    buffered_captures: int = Field(default=8, ge=2, le=256)
    flash_timeout_seconds: PositiveFloat = 1.0
    max_silence_seconds: PositiveFloat | None = None  # without it, silence is a stopped web

    paper_level: float = Field(default=220, gt=100, le=255)  # stands in where a camera has no flat field
    dead_flash_level: Level = 16
    max_saturated_share: float = Field(default=0.25, ge=0, le=1)
    # Rows: solid C, M, Y and K. Columns: the share of paper's light left in red, green, blue and near infrared.
    ink_transmission: Transmissions = (
        (0.10, 0.45, 0.75, 0.95),
        (0.80, 0.10, 0.35, 0.97),
        (0.96, 0.85, 0.10, 0.98),
        (0.06, 0.06, 0.06, 0.08),
    )

    cameras: list[CameraSettings] = Field(min_length=1)

    def camera(self, name: str) -> CameraSettings:
        for camera in self.cameras:
            if camera.name == name:
                return camera
        raise InputError(f"no camera named {name!r}; the rig has {', '.join(camera.name for camera in self.cameras)}")

    def to_px(self, length_mm: float) -> float:
        return length_mm * 1000 / self.um_per_px

    @property
    def web_width_px(self) -> int:
        return round(self.to_px(self.web_width_mm))

    @property
    def capture_pitch_px(self) -> float:
        if self.capture_pitch_mm is None:
            return self.frame_height_px - DEFAULT_CAPTURE_OVERLAP_PX
        return round(self.to_px(self.capture_pitch_mm), 6)

    @property
    def capture_rows(self) -> int:
        """The rows kept of each capture. The frame's other rows allow for travel between flashes."""
        return max(PATCH_PX, ceil(self.capture_pitch_px) + OVERLAP_PX)

    @property
    def layout(self) -> Layout:
        return Layout.named(self.pixel_format)

    @property
    def bands(self) -> int:
        return self.flashes if self.layout.colours == "Mono" else 3

    def ink_densities(self, name: str) -> NDArray[np.float64]:
        """Band by ink, for the inks that the bands tell apart: C, M, Y and K; C, M and Y; or K."""
        transmission = self.camera(name).ink_transmission or self.ink_transmission
        densities: NDArray[np.float64] = -np.log(np.array(transmission)).T
        return densities[1:2, 3:] if self.bands == 1 else densities[: self.bands, : self.bands]

    @property
    def patches_per_capture(self) -> int:
        """The most that one capture of any camera gives."""
        windows = (self.window_px(camera.name) for camera in self.cameras)
        return max(len(tile(self.capture_rows, right - left)) for left, right in windows)

    def view_px(self, name: str) -> tuple[int, int]:
        """The x range of the web that this camera's frame shows."""
        left, (inset, _) = round(self.to_px(self.camera(name).x_mm)), self.inset_px(name)
        return left + inset, left + self.frame_width_px - inset

    def inset_px(self, name: str) -> tuple[int, int]:
        """The columns and rows at each side of a straightened frame that the camera did not see."""
        lens = self.camera(name).lens
        return lens.inset_px(self.frame_width_px, self.frame_height_px) if lens else (0, 0)

    def spare_rows(self, name: str) -> int:
        return self.frame_height_px - 2 * self.inset_px(name)[1] - self.capture_rows

    def lane_px(self, name: str) -> tuple[int, int]:
        """The x range that this camera answers for. Lanes meet in the middle of the cameras' overlaps."""
        views = sorted(self.view_px(camera.name) for camera in self.cameras)
        seams = [0, *((right + left) // 2 for (_, right), (left, _) in pairwise(views)), self.web_width_px]
        index = views.index(self.view_px(name))
        return seams[index], seams[index + 1]

    def window_px(self, name: str) -> tuple[int, int]:
        """The x range kept of each capture: the lane, a margin at each seam, and at least a patch."""
        lane_left, lane_right = self.lane_px(name)
        view_left, view_right = self.view_px(name)
        right = min(lane_right + OVERLAP_PX // 2, self.web_width_px)
        left = max(min(lane_left - OVERLAP_PX // 2, right - PATCH_PX), view_left, 0)
        left = min(left, view_right - PATCH_PX)
        return left, max(right, left + PATCH_PX)

    def window_columns(self, name: str) -> slice:
        """The window, in the camera's frame."""
        (left, right), frame_left = self.window_px(name), round(self.to_px(self.camera(name).x_mm))
        return slice(left - frame_left, right - frame_left)

    def dark_levels(self, name: str) -> list[float]:
        return self.camera(name).dark_levels or [0] * self.bands

    @model_validator(mode="after")
    def _cameras_cover_the_web(self) -> Self:
        for key in ("name", "serial_number", "x_mm"):
            values = [getattr(camera, key) for camera in self.cameras]
            if len(set(values)) < len(values):
                raise ValueError(f"two cameras have the {key} {max(values, key=values.count)!r}")
        names = sorted((camera.name for camera in self.cameras), key=self.view_px)
        left, right = self.view_px(names[0])[0], self.view_px(names[-1])[1]
        if left > 0 or right < self.web_width_px:
            raise ValueError(f"the cameras see x from {left} to {right} px, but the web is 0 to {self.web_width_px} px")
        for name, following in pairwise(names):
            overlap_px = self.view_px(name)[1] - self.view_px(following)[0]
            if not OVERLAP_PX <= overlap_px < self.frame_width_px:
                raise ValueError(
                    f"cameras {name} and {following} overlap by {overlap_px} px; "
                    f"they need at least {OVERLAP_PX} px, and less than a frame"
                )
        for name in names:
            left, right = self.lane_px(name)
            if right <= left:
                raise ValueError(f"camera {name} has no part of the web to answer for")
        return self

    @model_validator(mode="after")
    def _captures_can_be_made(self) -> Self:
        if self.frame_width_px % self.layout.group[0]:
            raise ValueError(f"with {self.pixel_format}, frame_width_px must be a multiple of {self.layout.group[0]}")
        if len(set(self.flash_values)) < len(self.flash_values):
            raise ValueError("flash_values must differ")
        if self.flashes > 1 and (self.layout.colours != "Mono" or self.position_from != "encoder"):
            raise ValueError('four flashes need a Mono pixel_format and position_from = "encoder"')
        if self.position_from == "frame_id" and self.capture_pitch_mm is None:
            raise ValueError('position_from = "frame_id" needs capture_pitch_mm')
        if self.capture_pitch_px < OVERLAP_PX:
            raise ValueError(f"capture_pitch_mm is less than {OVERLAP_PX} px")
        if self.capture_rows >= self.frame_height_px:
            raise ValueError(
                f"frame_height_px must be over {self.capture_rows}, to hold a patch and to let captures "
                f"that are {self.capture_pitch_px:.0f} px apart overlap by {OVERLAP_PX} px"
            )
        for camera in self.cameras:
            if camera.dark_levels is not None and len(camera.dark_levels) != self.bands:
                raise ValueError(f"camera {camera.name} needs {self.bands} dark_levels, one a band")
            if np.linalg.cond(self.ink_densities(camera.name)) > MAX_UNMIXING_CONDITION:
                raise ValueError("ink_transmission does not tell the inks apart")
            if self.spare_rows(camera.name) < (LEAST_SPARE_ROWS if camera.lens else 1):
                raise ValueError(
                    f"camera {camera.name} loses {2 * self.inset_px(camera.name)[1]} rows to its rotation, scale and "
                    "distortion, so its captures would not overlap; align it, or shorten capture_pitch_mm"
                )
        return self
