"""The file in which a user lists a design's zones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from acquisition.errors import InputError
from acquisition.models import Model, read_toml
from inspector.detectors.comparison.zones import Zone

MOST_ZONES = 1000


class UsersZone(Zone):
    treatment: Literal["compared", "masked", "texture"] = "compared"


class _ZonesFile(Model):
    zones: list[UsersZone] = Field(min_length=1, max_length=MOST_ZONES)

    @field_validator("zones", mode="before")
    @classmethod
    def _is_a_list(cls, zones: object) -> object:
        if isinstance(zones, dict):
            raise ValueError("start each zone with [[zones]], in double brackets")
        return zones


def on_the_design(zones: Sequence[Zone], width_mm: float, length_mm: float) -> list[Zone]:
    """A zone may reach beyond the design, and is cut to it."""
    placed = []
    for number, zone in enumerate(zones):
        x, y, width, height = zone.box_mm
        if x >= width_mm or y >= length_mm:
            raise InputError(f"zones.{number}: lies outside the design, which is {width_mm:.1f} × {length_mm:.1f} mm")
        if zone.treatment == "compared" and zone.tolerance == 1 and "tolerance" not in zone.model_fields_set:
            raise InputError(f"zones.{number}: needs a treatment or a tolerance")
        box_mm = x, y, min(width, width_mm - x), min(height, length_mm - y)
        placed.append(Zone(box_mm=box_mm, treatment=zone.treatment, tolerance=zone.tolerance))
    return placed


def read_zones(path: Path, width_mm: float, length_mm: float) -> list[Zone]:
    zones = read_toml(path, _ZonesFile).zones
    try:
        return on_the_design(zones, width_mm, length_mm)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
