"""`recipe.json`: what a recipe is for, and which files belong to it."""

import math
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from acquisition.images import Mode
from acquisition.models import Model
from inspector.choices import BackboneName, Method

FORMAT_VERSION = 1
PIXEL_TOLERANCE = 0.05

FileName = Annotated[str, Field(pattern=r"^[a-z0-9_]+\.[a-z]+$")]


class Optics(Model):
    """The images that a recipe can judge."""

    modes: list[Mode] = Field(min_length=1)
    um_per_px: tuple[PositiveFloat, PositiveFloat] | None

    @property
    def inks(self) -> int:
        return 1 if self.modes == ["grey"] else 4

    def mismatch(self, mode: Mode, um_per_px: tuple[float, float] | None) -> str | None:
        if mode not in self.modes:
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


class Manifest(Model):
    format_version: Literal[1] = 1
    method: Method
    optics: Optics
    design: str | None  # the file's name
    good_prints: int
    texture: TextureManifest
    files: dict[FileName, str] = Field(default_factory=dict)  # SHA-256 of each

    def summary(self) -> str:
        sources = filter(None, [self.design, self.good_prints and f"{self.good_prints} good prints"])
        return f"{self.method} recipe ({self.texture.backbone}), taught from {' and '.join(map(str, sources))}"
