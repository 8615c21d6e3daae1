"""What teaching takes, and what each method hands back."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from inspector.choices import DEFAULT_PATCHES, BackboneName, EngineName, Method
from inspector.recipe.manifest import ComparisonManifest, SecondStageManifest, TextureManifest


@dataclass(frozen=True)
class Lesson:
    """The options of `inspector teach`."""

    design: Path | None = None
    good: Path | None = None
    method: Method | None = None
    backbone: BackboneName | None = None
    weights: Path | None = None
    engine: EngineName = "auto"
    um_per_px: float | None = None
    patches: int = DEFAULT_PATCHES
    false_alarms: float | None = None
    min_size_mm: float | None = None
    zones: Path | None = None
    comparison_only: bool = False
    profile: Path | None = None


class Parts(NamedTuple):
    files: Mapping[str, bytes | Path]  # a path is moved into the recipe
    texture: TextureManifest | None = None
    comparison: ComparisonManifest | None = None
    second_stage: SecondStageManifest | None = None
