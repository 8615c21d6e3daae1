"""PNG, JPEG, BMP and WebP files, through Pillow, which decodes them whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags
from PIL import Image as Pillow

from acquisition.errors import InputError
from acquisition.images.colours import Separation, on_paper
from acquisition.images.image import Mode, check_size
from acquisition.images.raster import Raster, band_rows
from acquisition.patch import Planes, to_planes

FORMATS = ("PNG", "JPEG", "BMP", "WEBP")

Pillow.MAX_IMAGE_PIXELS = None  # `check_size` does that, with a message of our own


def _inks(part: Pillow.Image, mode: Mode, separate: Separation) -> Planes:
    if mode == "CMYK":
        return np.moveaxis(np.asarray(part), 2, 0)
    if part.mode.startswith("I;16"):
        return 255 - to_planes(np.asarray(part) / np.float32(257))[None]
    alpha = None
    if part.has_transparency_data:
        part = part.convert("RGBA")
        alpha = np.asarray(part.getchannel("A"))
    planes = 255 - np.asarray(part.convert("L"))[None] if mode == "grey" else separate(np.asarray(part.convert("RGB")))
    return planes if alpha is None else on_paper(planes, alpha)


def raster_of(file: Pillow.Image, press_profile: bytes | None) -> Raster:
    mode: Mode = (
        "CMYK"
        if file.mode == "CMYK"
        else "grey"
        if file.mode in ("1", "L", "LA") or file.mode.startswith("I;16")
        else "RGB"
    )
    separate, (columns, rows) = Separation("rgb", file.info.get("icc_profile"), press_profile), file.size
    step, (dpi_x, dpi_y) = band_rows(columns), map(float, file.info.get("dpi", (0, 0)))
    bands = (_inks(file.crop((0, top, columns, min(top + step, rows))), mode, separate) for top in range(0, rows, step))
    exif, tags = file.getexif(), ExifTags.Base
    if (
        file.format == "JPEG"
        and not file.info.get("jfif_unit")
        and exif.get(tags.XResolution)
        and exif.get(tags.YResolution)
    ):
        dpi_y = dpi_x * float(exif[tags.YResolution] / exif[tags.XResolution])  # Pillow reads only x
    orientation = exif.get(tags.Orientation, 1)
    return Raster(mode, rows, columns, (dpi_x, dpi_y), bands, orientation, [separate.note] * (mode == "RGB"))


@contextmanager
def open_common(path: Path, press_profile: bytes | None) -> Iterator[Raster]:
    with Pillow.open(path, formats=FORMATS) as file:
        check_size(path, *file.size)
        if file.format != "MPO" and getattr(file, "n_frames", 1) > 1:
            raise InputError(f"{path}: holds several pages; save each as a file of its own")
        yield raster_of(file, press_profile)
