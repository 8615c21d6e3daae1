"""The files that a recipe is taught from, checked against each other."""

import logging
from dataclasses import dataclass
from pathlib import Path

from acquisition.errors import InputError
from acquisition.images import image_files, read_design, read_image
from acquisition.patch import Planes
from inspector.recipe.manifest import Optics

DEFAULT_UM_PER_PX = 43.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    optics: Optics
    design: Planes | None  # on the cameras' pixel grid, with as many inks as the prints
    good: list[Path]

    def read_print(self, path: Path) -> Planes:
        image = read_image(path)
        if mismatch := self.optics.mismatch(image.mode, image.um_per_px):
            raise InputError(f"{path}: {mismatch} (going by {self.good[0].name})")
        return image.planes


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
    if first is None:
        pixel_um = pixel_um or (DEFAULT_UM_PER_PX, DEFAULT_UM_PER_PX)
    artwork = read_design(design, pixel_um)
    if first is None:
        optics = Optics(modes=["CMYK", "RGB"] if artwork.mode == "RGB" else [artwork.mode], um_per_px=pixel_um)
    else:
        optics = Optics(modes=[first.mode], um_per_px=pixel_um)
    if artwork.mode == "RGB" and "CMYK" in optics.modes:
        log.warning("%s is RGB, and is separated into CMYK without a profile.", design.name)
    return Sources(optics, artwork.grey() if optics.inks == 1 else artwork.cmyk(), files)
