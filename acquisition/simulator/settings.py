"""The press file: the design, the rig, and what varies and goes wrong."""

from itertools import pairwise
from math import ceil
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from acquisition.models import FilePath, Model
from acquisition.patch import Ink

FLASHES = 4  # red, green, blue, near infrared
CAPTURE_OVERLAP_PX = 40  # rows that all flashes of two successive captures see, at the default pitch
CLEARANCE_MM = 3.0  # between random defects
MAX_SPOT_MM = 50.0  # the footprint of a spot is held in memory whole

DefaultKind = Literal["square", "turtle", "drop", "void", "smear", "nozzle"]
WebWideKind = Literal["banding", "drift", "misregistration"]
DefectKind = Literal[DefaultKind, "deflected_nozzle", "speck", WebWideKind]
WEB_WIDE_KINDS = get_args(WebWideKind)
_LONG_KINDS = ("nozzle", "deflected_nozzle", "drift", "misregistration")
_KINDS_WITH_KEY = {
    "strength": ("banding", "drift", "turtle"),
    "ramp_mm": ("drift",),
    "shift_mm": ("misregistration",),
    "shift_nozzles": ("deflected_nozzle",),
}
FaultKind = Literal[
    "dropped_frame",
    "incomplete_frame",
    "lost_camera",
    "defocus",
    "weak_flash",
    "dead_flash",
    "saturation",
    "dirty_lens",
    "stalled_encoder",
]
Share = Annotated[float, Field(ge=0, le=0.9)]
Shift = Annotated[float, Field(ge=-10, le=10)]


class Variance(Model):
    """How good prints differ. Drifts are peak values; jitter, grain and noise are standard deviations."""

    wander_mm: float = Field(default=0.4, ge=0, le=10)
    stretch_along: float = Field(default=0.001, ge=0, le=0.02)
    stretch_across: float = Field(default=0.0004, ge=0, le=0.02)
    register_mm: float = Field(default=0.04, ge=0, le=2)
    ink_drift: Share = 0.04
    flash_drift: Share = 0.02
    flash_jitter: Share = 0.01
    halftone_grain: Share = 0.12
    paper_texture: Share = 0.01
    blur_px: float = Field(default=0.7, ge=0, le=20)
    vignetting: Share = 0.2
    lamp_unevenness: Share = 0.04
    fixed_pattern: Share = 0.006
    shot_noise: Share = 0.01  # on bare paper
    read_noise_levels: float = Field(default=0.5, ge=0, le=50)


class Mounting(Model):
    """How far each camera may be from the plan, and the inks from their usual densities. `camera_seed` draws them."""

    position_mm: float = Field(default=0, ge=0, le=5)
    rotation_degrees: float = Field(default=0, ge=0, le=3)
    scale: float = Field(default=0, ge=0, le=0.08)
    distortion: float = Field(default=0, ge=0, le=0.03)  # in the corners
    lamp: Share = 0  # of each flash's brightness
    ink_density: Share = 0
    swapped: tuple[NonNegativeInt, ...] = ()  # these cameras are drawn anew


class Severity(Model):
    """How bad a print fault is. A strength or shift that is not given is drawn from the seed."""

    strength: float | None = Field(default=None, ge=0, le=20)  # a factor on the ink's coverage
    ramp_mm: NonNegativeFloat | None = None  # the length over which it builds up
    shift_mm: tuple[Shift, Shift] | None = None
    shift_nozzles: float | None = None


class PlacedDefect(Severity):
    kind: DefectKind
    x_mm: NonNegativeFloat = 0  # its centre, as the cameras see it
    y_mm: NonNegativeFloat
    size_mm: float = Field(default=0.7, ge=0.04, le=1_000_000)  # its longer side; along the web for a web-wide kind
    ink: Ink = "K"
    repeat_mm: float | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.kind not in _LONG_KINDS and self.size_mm > MAX_SPOT_MM:
            raise ValueError(f"a {self.kind} is at most {MAX_SPOT_MM:g} mm")
        return self

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if "x_mm" not in self.model_fields_set and self.kind not in WEB_WIDE_KINDS:
            raise ValueError(f"a {self.kind} needs x_mm")
        for key, kinds in _KINDS_WITH_KEY.items():
            if getattr(self, key) is not None and self.kind not in kinds:
                raise ValueError(f"a {self.kind} has no {key}")
        if self.kind == "speck" and self.ink != "K":
            raise ValueError("a speck is black")
        if self.shift_nozzles is not None and not 1 <= abs(self.shift_nozzles) <= 2:
            raise ValueError("shift_nozzles must be 1 to 2, or -1 to -2")
        if self.ramp_mm is not None and self.ramp_mm > self.size_mm:
            raise ValueError(f"ramp_mm is longer than size_mm ({self.size_mm:g})")
        if self.repeat_mm is not None and self.repeat_mm <= self.size_mm:
            raise ValueError(f"repeat_mm must be longer than size_mm ({self.size_mm:g})")
        return self


class DefectSettings(Model):
    spacing_mm: PositiveFloat | None = None  # one random defect in each such length of web
    kinds: tuple[DefectKind, ...] = Field(default=get_args(DefaultKind), min_length=1)
    min_size_mm: float = Field(default=0.3, ge=0.04)
    max_size_mm: float = Field(default=1.2, le=10)
    min_contrast: Share = 0.25
    placed: tuple[PlacedDefect, ...] = ()

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.max_size_mm < self.min_size_mm:
            raise ValueError(f"max_size_mm ({self.max_size_mm:g}) is below min_size_mm ({self.min_size_mm:g})")
        least_mm = CLEARANCE_MM + self.min_size_mm + 0.5  # and some room to vary
        if self.spacing_mm is not None and self.spacing_mm < least_mm:
            raise ValueError(f"spacing_mm must be at least {least_mm:g}, to keep defects clear of each other")
        return self


class Fault(Model):
    kind: FaultKind
    camera: NonNegativeInt = 0
    first_capture: NonNegativeInt = 0
    last_capture: NonNegativeInt | None = None  # included; without it the fault stays
    flash: int | None = Field(default=None, ge=0, lt=FLASHES)  # without it, every flash
    strength: float | None = Field(default=None, gt=0, le=20)  # blur in px, or a factor on the light

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.last_capture is not None and self.last_capture < self.first_capture:
            raise ValueError("last_capture is before first_capture")
        if self.strength is not None and self.kind not in ("defocus", "weak_flash", "saturation"):
            raise ValueError(f"{self.kind} has no strength")
        if self.flash is not None and self.kind in ("lost_camera", "dirty_lens", "stalled_encoder"):
            raise ValueError(f"{self.kind} has no flash")
        return self

    def strikes(self, camera: int, number: int, flash: int) -> bool:
        lasts = self.last_capture is None or number <= self.last_capture
        ours = camera == self.camera or self.kind == "stalled_encoder"
        return ours and self.first_capture <= number and lasts and self.flash in (None, flash)


class SpeedChange(Model):
    at_seconds: PositiveFloat  # from the start of the web
    speed_mm_per_second: float  # 0 is a stop, and less a reversal


class Loop(Model):
    """A length of web that is rendered once and then repeats, for speeds that rendering could not keep."""

    captures: int = Field(ge=1, le=4096)
    folder: FilePath  # that keeps the frames


class PressSettings(Model):
    design: FilePath | None = None  # without it, a generated wood decor
    design_seed: NonNegativeInt = 0  # apart from `seed`, so that one decor can be printed many times
    camera_seed: NonNegativeInt = 0  # of lenses, sensors and lamps, so that a flat field holds for every web
    bare_paper: bool = False
    seed: NonNegativeInt = 0
    speed_mm_per_second: PositiveFloat = 20.0
    speed_changes: tuple[SpeedChange, ...] = ()
    length_mm: PositiveFloat | None = None
    loop: Loop | None = None
    cameras: int = Field(default=2, ge=1, le=64)
    waits_for_all_cameras: bool = True  # before the web starts
    frame_width_px: int = Field(default=1008, ge=64, le=8192)
    frame_height_px: int = Field(default=528, ge=64, le=8192)
    camera_overlap_px: NonNegativeInt = 32
    capture_pitch_mm: PositiveFloat = 0.0  # unless given, it follows from the frame height
    flash_travel_px: float = Field(default=2.3, ge=0, le=64)
    um_per_px: float = Field(default=43.0, ge=20, le=60)  # any coarser, and a nozzle could fall between pixels
    encoder_counts_per_mm: PositiveFloat = 1000.0
    encoder_start_counts: NonNegativeInt = 0
    encoder_bits: int = Field(default=32, ge=16, le=63)
    variance: Variance = Variance()
    mounting: Mounting = Mounting()
    defects: DefectSettings = DefectSettings()
    faults: tuple[Fault, ...] = ()
    truth_log: FilePath | None = None

    @model_validator(mode="after")
    def _settle_pitch(self) -> Self:
        travel_px = (FLASHES - 1) * self.flash_travel_px
        if not self.capture_pitch_mm:
            pitch_px = self.frame_height_px - travel_px - CAPTURE_OVERLAP_PX
            object.__setattr__(self, "capture_pitch_mm", pitch_px * self.mm_per_px)
        if self.capture_pitch_mm <= travel_px * self.mm_per_px:
            raise ValueError("a capture would start before the last one ends; lower flash_travel_px")
        return self

    @model_validator(mode="after")
    def _fits_the_rig(self) -> Self:
        if 2 * self.camera_overlap_px > self.frame_width_px:
            raise ValueError("camera_overlap_px is more than half of frame_width_px")
        if any(one.at_seconds >= other.at_seconds for one, other in pairwise(self.speed_changes)):
            raise ValueError("speed_changes must be in the order of at_seconds")
        for fault in self.faults:
            if fault.camera >= self.cameras:
                raise ValueError(f"a fault names camera {fault.camera}, but the cameras are 0 to {self.cameras - 1}")
        for defect in self.defects.placed:
            if defect.x_mm >= self.web_width_mm:
                raise ValueError(f"a defect at x_mm = {defect.x_mm:g} is off the {self.web_width_mm:g} mm web")
        return self

    @property
    def mm_per_px(self) -> float:
        return self.um_per_px / 1000

    @property
    def web_width_px(self) -> int:
        return self.camera_x_px(self.cameras - 1) + self.frame_width_px

    @property
    def web_width_mm(self) -> float:
        return self.web_width_px * self.mm_per_px

    @property
    def capture_count(self) -> int | None:
        """How many captures each camera takes before the web stops."""
        return None if self.length_mm is None else ceil(self.length_mm / self.capture_pitch_mm)

    def camera_x_px(self, index: int) -> int:
        return index * (self.frame_width_px - self.camera_overlap_px)

    def camera_x_mm(self, index: int) -> float:
        return self.camera_x_px(index) * self.mm_per_px

    def serial_number(self, index: int) -> str:
        return f"VP{index:04d}"

    def position_mm(self, number: int, flash: int) -> float:
        """The web y of a frame's first row."""
        return number * self.capture_pitch_mm + flash * self.flash_travel_px * self.mm_per_px

    def encoder_counts(self, number: int, flash: int) -> int:
        """It has not counted the web that passed while it was stalled."""
        stalls = [fault for fault in self.faults if fault.kind == "stalled_encoder" and fault.last_capture is not None]
        lost = sum(end + 1 - fault.first_capture for fault in stalls if (end := fault.last_capture or 0) < number)
        counts = round(self.position_mm(number - lost, flash) * self.encoder_counts_per_mm)
        return int((self.encoder_start_counts + counts) % 2**self.encoder_bits)

    def faults_of(self, camera: int, number: int) -> list[list[Fault]]:
        """For each flash."""
        return [[fault for fault in self.faults if fault.strikes(camera, number, flash)] for flash in range(FLASHES)]
