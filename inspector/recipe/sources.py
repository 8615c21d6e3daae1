"""The files that a recipe is taught from, checked against each other."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from acquisition.errors import InputError
from acquisition.images import Image, Mode, image_files, open_raster, read_image
from acquisition.images.colours import read_press_profile
from acquisition.patch import Planes
from inspector.choices import DEFAULT_UM_PER_PX
from inspector.progress import Track
from inspector.recipe.designs import MAX_DESIGN_PX, read_design
from inspector.recipe.lesson import Lesson
from inspector.recipe.manifest import Optics

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    optics: Optics
    design: Image | None  # with as many inks as the prints
    good: list[Path]
    scratch: Path  # on the recipe's disk

    def halves(self) -> tuple[list[Path], list[Path]]:
        """Prints to learn from, and prints for the thresholds. Those in a row show the whole repeat."""
        middle = len(self.good) // 2
        return self.good[:middle], self.good[middle:]

    def read_print(self, path: Path) -> Planes:
        image = read_image(path)
        if mismatch := self.optics.mismatch(image.mode, image.um_per_px):
            raise InputError(f"{path}: {mismatch} (going by {self.good[0].name})")
        return image.with_inks(self.optics.inks).planes


def calibration_of(prints: Sequence[Path]) -> str | None:
    found: dict[str | None, Path] = {}
    for path in prints:
        with open_raster(path) as raster:
            found.setdefault(raster.calibration, path)
    if len(found) > 1:
        raise InputError(f"{' and '.join(map(str, list(found.values())[:2]))} were taken with different calibrations")
    return next(iter(found), None)


def _that_open(prints: list[Path]) -> list[Path]:
    kept, errors = [], []
    for path in prints:
        try:
            with open_raster(path):
                kept.append(path)
        except InputError as error:
            errors.append(error)
    if not kept:
        raise errors[0]
    for each in errors:
        log.warning("%s. It was left out.", each)
    return kept


def gather_sources(lesson: Lesson, scratch: Path, track: Track) -> Sources:
    """The prints say what the cameras deliver. Without prints, it is CMYK, or what the design file holds."""
    if lesson.good is None and lesson.design is None:
        raise InputError("nothing to teach from: give --design, --good or both")
    files = _that_open(image_files(lesson.good)) if lesson.good else []
    first = read_image(files[0]) if files else None
    pixel_um = (lesson.um_per_px, lesson.um_per_px) if lesson.um_per_px else first.um_per_px if first else None
    if lesson.design is None:
        assert first is not None
        return Sources(Optics(modes=[first.mode], um_per_px=pixel_um), None, files, scratch)
    with open_raster(
        lesson.design, read_press_profile(lesson.profile) if lesson.profile else None, MAX_DESIGN_PX
    ) as artwork:
        modes: list[Mode] = [first.mode] if first else ["CMYK", "RGB"] if artwork.mode == "RGB" else [artwork.mode]
        optics = Optics(modes=modes, um_per_px=pixel_um)
        for note in artwork.notes if "CMYK" in modes else ():
            log.warning("%s %s.", lesson.design.name, note)
        design = read_design(artwork, optics.inks, pixel_um or (DEFAULT_UM_PER_PX, DEFAULT_UM_PER_PX), scratch, track)
    return Sources(optics, design, files, scratch)


def evenly(items: list[T], most: int) -> list[T]:
    return [items[index * len(items) // most] for index in range(most)] if len(items) > most else items
