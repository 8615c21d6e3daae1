"""Reading and writing image files as ink planes."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from acquisition.errors import InputError
from acquisition.patch import Planes, to_planes

Mode = Literal["CMYK", "RGB", "grey"]

SUFFIXES = frozenset({".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".webp"})
MAX_PIXELS = 1_000_000_000  # an image is held in memory whole
UM_PER_INCH = 25_400
DESIGN_UM_PER_PX = UM_PER_INCH / 600  # of a design file that states no resolution
SCREEN_DPI = 100  # programs write 72 or 96 when they do not know

_DARKNESS = np.array([0.299, 0.587, 0.114, 1], np.float32)

Pillow.MAX_IMAGE_PIXELS = None  # MAX_PIXELS is checked instead, with a message of our own


@dataclass(frozen=True)
class Image:
    planes: Planes  # C, M, Y and K; K alone for a grey file
    mode: Mode  # what the file held
    um_per_px: tuple[float, float] | None  # in x and y

    def cmyk(self) -> Planes:
        return np.pad(self.planes, ((4 - len(self.planes), 0), (0, 0), (0, 0)))

    def grey(self) -> Planes:
        """One plane, as dark as the inks are together."""
        if len(self.planes) == 1:
            return self.planes
        return to_planes(np.tensordot(_DARKNESS, self.planes, 1))[None]


def separate_rgb(rgb: NDArray[np.uint8]) -> Planes:
    """A plain separation without a profile: black takes over a third of the grey component."""
    cmy = np.ascontiguousarray(np.moveaxis(255 - rgb, 2, 0))
    black = cmy.min(axis=0, keepdims=True) // 3
    return np.concatenate([cmy - black, black])


def image_files(path: Path) -> list[Path]:
    """The file itself, or the images in a folder and the folders below it, apart from hidden ones."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and not file.is_dir()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"{path}: holds no images ({', '.join(sorted(SUFFIXES))})")
    return files


def read_image(path: Path) -> Image:
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(path) as file:
            _check_size(path, *file.size)
            if file.mode in ("I", "F"):
                raise InputError(f"{path}: has 32-bit or signed pixels; save it with 8 or 16 bits")
            if file.format != "MPO" and getattr(file, "n_frames", 1) > 1 and _has_second_page(file):
                raise InputError(f"{path}: holds several pages; save each as a file of its own")
            return _decode(file)
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image in a supported format, or cut short") from error
    except (OSError, ValueError, SyntaxError, TypeError, EOFError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or f'damaged image ({error})'}") from error


def read_design(path: Path, um_per_px: tuple[float, float] | None) -> Image:
    """Resampled to this pixel size, if one is given."""
    design = read_image(path)
    if um_per_px is None:
        return design
    scale_x, scale_y = np.divide(design.um_per_px or DESIGN_UM_PER_PX, um_per_px).tolist()
    size = max(1, round(design.planes.shape[2] * scale_x)), max(1, round(design.planes.shape[1] * scale_y))
    _check_size(path, *size)
    interpolation = cv2.INTER_AREA if max(scale_x, scale_y) < 0.75 else cv2.INTER_CUBIC
    planes = np.stack([cv2.resize(plane, size, interpolation=interpolation) for plane in design.planes])
    return Image(planes, design.mode, um_per_px)


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: {width} × {height} px is over the limit of {MAX_PIXELS:,} px")


def _has_second_page(file: Pillow.Image) -> bool:
    """A thumbnail is no page."""
    width = file.width
    file.seek(1)
    is_page = 2 * file.width > width
    file.seek(0)
    return is_page


def _decode(file: Pillow.Image) -> Image:
    dpi_x, dpi_y = map(float, file.info.get("dpi", (0, 0)))
    if file.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
        dpi_x, dpi_y = dpi_y, dpi_x
    um_per_px = (UM_PER_INCH / dpi_x, UM_PER_INCH / dpi_y) if min(dpi_x, dpi_y) > SCREEN_DPI else None
    ImageOps.exif_transpose(file, in_place=True)
    if file.mode == "CMYK":
        return Image(np.stack([np.asarray(band) for band in file.split()]), "CMYK", um_per_px)
    if file.mode.startswith("I;16"):
        return Image(255 - to_planes(np.asarray(file) / np.float32(257))[None], "grey", um_per_px)
    grey = file.mode in ("1", "L", "LA")
    if file.has_transparency_data:  # where a design is transparent, the paper shows
        file = Pillow.alpha_composite(Pillow.new("RGBA", file.size, "white"), file.convert("RGBA"))
    if grey:
        return Image(255 - np.asarray(file.convert("L"))[None], "grey", um_per_px)
    return Image(separate_rgb(np.asarray(file.convert("RGB"))), "RGB", um_per_px)


def write_cmyk(path: Path, planes: Planes, um_per_px: float) -> None:
    dpi = UM_PER_INCH / um_per_px
    pixels = np.moveaxis(planes, 0, 2)
    tifffile.imwrite(path, pixels, photometric="separated", resolution=(dpi, dpi), resolutionunit="inch")
