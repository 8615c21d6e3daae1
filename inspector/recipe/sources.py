"""The files that a recipe is taught from, checked against each other."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from acquisition.errors import InputError
from acquisition.images import Image, image_files, read_image
from acquisition.patch import Planes
from inspector.recipe.manifest import Optics

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    optics: Optics
    design: Image | None  # with as many inks as the prints
    good: list[Path]

    def halves(self) -> tuple[list[Path], list[Path]]:
        """Prints to learn from, and prints for the thresholds. Those in a row show the whole repeat."""
        middle = len(self.good) // 2
        return self.good[:middle], self.good[middle:]

    def read_print(self, path: Path) -> Planes:
        image = read_image(path)
        if mismatch := self.optics.mismatch(image.mode, image.um_per_px):
            raise InputError(f"{path}: {mismatch} (going by {self.good[0].name})")
        return image.with_inks(self.optics.inks).planes


def gather_sources(design: Path | None, good: Path | None, um_per_px: float | None) -> Sources:
    """The prints say what the cameras deliver. Without prints, it is CMYK, or what the design file holds."""
    if good is None and design is None:
        raise InputError("nothing to teach from: give --design, --good or both")
    files = image_files(good) if good else []
    first = read_image(files[0]) if files else None
    pixel_um = (um_per_px, um_per_px) if um_per_px else first.um_per_px if first else None
    if design is None:
        assert first is not None
        return Sources(Optics(modes=[first.mode], um_per_px=pixel_um), None, files)
    artwork = read_image(design)
    if first is None:
        optics = Optics(modes=["CMYK", "RGB"] if artwork.mode == "RGB" else [artwork.mode], um_per_px=pixel_um)
    else:
        optics = Optics(modes=[first.mode], um_per_px=pixel_um)
    if artwork.mode == "RGB" and "CMYK" in optics.modes:
        log.warning("%s is RGB, and is separated into CMYK without a profile.", design.name)
    return Sources(optics, artwork.with_inks(optics.inks), files)


def evenly(items: list[T], most: int) -> list[T]:
    return [items[index * len(items) // most] for index in range(most)] if len(items) > most else items
