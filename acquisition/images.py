"""Reading and writing image files as ink planes."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from acquisition.errors import InputError
from acquisition.patch import Planes

Mode = Literal["CMYK", "RGB", "grey"]

SUFFIXES = frozenset({".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".webp"})
MAX_PIXELS = 1_000_000_000  # an image is held in memory whole
UM_PER_INCH = 25_400

Pillow.MAX_IMAGE_PIXELS = None  # MAX_PIXELS is checked instead, with a message of our own


@dataclass(frozen=True)
class Image:
    planes: Planes  # C, M, Y and K; K alone for a grey file
    mode: Mode  # what the file held
    um_per_px: float | None

    def cmyk(self) -> Planes:
        return np.pad(self.planes, ((4 - len(self.planes), 0), (0, 0), (0, 0)))


def separate_rgb(rgb: NDArray[np.uint8]) -> Planes:
    """A plain separation without a profile: black takes over a third of the grey component."""
    cmy = np.moveaxis(255 - rgb, 2, 0)
    black = cmy.min(axis=0, keepdims=True) // 3
    return np.concatenate([cmy - black, black])


def read_image(path: Path) -> Image:
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise InputError(f"{path}: {file.width} × {file.height} px is over the limit of {MAX_PIXELS:,} px")
            return _decode(file)
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image in a supported format") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or f'damaged image ({error})'}") from error


def _decode(file: Pillow.Image) -> Image:
    dpi = float(file.info.get("dpi", (0, 0))[0])
    um_per_px = UM_PER_INCH / dpi if dpi > 100 else None
    upright = ImageOps.exif_transpose(file)
    if upright.mode == "CMYK":
        return Image(np.ascontiguousarray(np.moveaxis(np.asarray(upright), 2, 0)), "CMYK", um_per_px)
    if upright.mode in ("1", "L"):
        return Image(255 - np.asarray(upright.convert("L"))[None], "grey", um_per_px)
    return Image(separate_rgb(np.asarray(upright.convert("RGB"))), "RGB", um_per_px)


def write_cmyk(path: Path, planes: Planes, um_per_px: float) -> None:
    dpi = UM_PER_INCH / um_per_px
    pixels = np.moveaxis(planes, 0, 2)
    tifffile.imwrite(path, pixels, photometric="separated", resolution=(dpi, dpi), resolutionunit="inch")
