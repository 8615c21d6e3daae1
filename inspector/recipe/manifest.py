"""`recipe.json`: what a recipe is for, and which files belong to it."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from acquisition.images import Mode
from acquisition.models import Model
from inspector.choices import BackboneName, Method
from inspector.detectors.comparison.baseline import Baseline
from inspector.detectors.comparison.detector import MOST_TEACHABLE_SCORE
from inspector.detectors.comparison.zones import Zone

# Format 2 added zones, the golden print, the second stage and the tails' powers.
# Format 3 is written only with `labels` or `calibration`.
FORMAT_VERSION = 3
PIXEL_TOLERANCE = 0.05

FileName = Annotated[str, Field(pattern=r"^[a-z0-9_]+\.[a-z]+$")]


class Optics(Model):
    """The images that a recipe can judge."""

    modes: list[Mode] = Field(min_length=1)
    um_per_px: tuple[PositiveFloat, PositiveFloat] | None

    @property
    def inks(self) -> int:
        return 1 if self.modes[0] == "grey" else 4

    def mismatch(self, mode: Mode, um_per_px: tuple[float, float] | None) -> str | None:
        if mode not in self.modes and (mode, self.inks) != ("RGB", 1):  # programs save grey as RGB at will
            return f"is {mode}, but the recipe is for {' or '.join(self.modes)} images"
        for theirs, ours in zip(um_per_px or (), self.um_per_px or (), strict=False):
            if not math.isclose(theirs, ours, rel_tol=PIXEL_TOLERANCE):
                return f"has {theirs:.1f} µm pixels, but the recipe is for {ours:.1f} µm"
        return None


class TextureManifest(Model):
    backbone: BackboneName
    engine: str  # that taught it
    views: list[tuple[str, int, int, int, int]] = Field(min_length=1)
    training_patches: int
    held_out_patches: int


class SecondStageManifest(Model):
    backbone: BackboneName
    good_crops: int
    defective_crops: int


class LabelsManifest(Model):
    backbone: BackboneName
    false: int
    real: int
    most_score: float = Field(ge=1, le=MOST_TEACHABLE_SCORE)  # that it may dismiss


class GoldenManifest(Model):
    repeats: bool  # the prints showed a whole repeat
    gaps: list[Zone]  # that no print showed, or only with a dead nozzle


class ComparisonManifest(Model):
    design_um_per_px: tuple[PositiveFloat, PositiveFloat] | None
    baseline: Baseline
    false_alarms: PositiveFloat  # expected in 1,000 m²
    min_size_mm: NonNegativeFloat
    visibility: dict[str, dict[str, float]] = Field(default_factory=dict)  # by probe and ink, as a share of solid
    zones: list[Zone] = Field(default_factory=list)
    golden: GoldenManifest | None = None  # if the design was made from good prints

    def promise(self) -> str:
        rate = f"Expected false alarms: {self.false_alarms:g} in 1,000 m², "
        if not self.visibility:
            return rate + "assuming ordinary grain. Add good prints to measure it, and to learn what will be seen."
        lines = [rate + "extrapolated from the good prints.", "Faintest change that is reported, in % of solid ink:"]
        for probe, inks in self.visibility.items():
            cells = (f"{ink} {100 * share:3.0f}" if share <= 1 else f"{ink}   -" for ink, share in inks.items())
            lines.append(f"  {probe:14} {'   '.join(cells)}")
        return "\n".join(lines)


class Manifest(Model):
    format_version: Literal[1, 2, 3] = 2
    method: Method
    optics: Optics
    design: str | None  # the file's name
    good_prints: int
    texture: TextureManifest | None = None
    comparison: ComparisonManifest | None = None
    second_stage: SecondStageManifest | None = None
    labels: LabelsManifest | None = Field(default=None, exclude_if=lambda part: not part)  # so others keep their hash
    calibration: str | None = Field(default=None, exclude_if=lambda own: not own)  # of the cameras, for its prints
    files: dict[FileName, str] = Field(default_factory=dict)  # SHA-256 of each

    @model_validator(mode="after")
    def _has_its_method(self) -> Self:
        if (self.texture if self.method == "texture" else self.comparison) is None:
            raise ValueError(f"lacks what the {self.method} method needs")
        return self

    @property
    def backbone(self) -> BackboneName | None:
        holder = self.texture or self.second_stage or self.labels
        return holder.backbone if holder else None

    def summary(self) -> str:
        sources = filter(None, [self.design, f"{self.good_prints} good prints" if self.good_prints else None])
        backbone, labels = f" ({self.backbone})" if self.backbone else "", self.labels
        retrained = (
            f", retrained to pass what is like {labels.false} false alarms under score {labels.most_score:g}"
            if labels
            else ""
        )
        return f"{self.method} recipe{backbone}, taught from {' and '.join(sources)}{retrained}"
