"""Reading and writing image files as ink planes."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from acquisition.errors import InputError, naming_the_file
from acquisition.patch import Planes, to_planes

Mode = Literal["CMYK", "RGB", "grey"]
Pixel = tuple[float, float]  # its size in µm, in x and y

FORMATS = ("TIFF", "PNG", "JPEG", "BMP", "WEBP")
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
    um_per_px: Pixel | None

    def cmyk(self) -> Planes:
        return np.pad(self.planes, ((4 - len(self.planes), 0), (0, 0), (0, 0)))

    def with_inks(self, inks: int) -> "Image":
        """As CMYK, or as one plane that is as dark as the inks are together."""
        if inks == len(self.planes):
            return self
        planes = to_planes(np.tensordot(_DARKNESS, self.planes, 1))[None] if inks == 1 else self.cmyk()
        return Image(planes, self.mode, self.um_per_px)


def separate_rgb(rgb: NDArray[np.uint8]) -> Planes:
    """A plain separation without a profile: black takes over a third of the grey component."""
    cmy = np.ascontiguousarray(np.moveaxis(255 - rgb, 2, 0))
    black = cmy.min(axis=0, keepdims=True) // 3
    return np.concatenate([cmy - black, black])


def rendered(planes: Planes, mode: Mode) -> NDArray[np.uint8]:
    """BGR, without a profile. An RGB file gets its own colours back, as its black was taken out by subtraction."""
    inks = Image(planes, mode, None).cmyk().astype(np.float32)
    colour, black = inks[2::-1], inks[3]
    light = 255 - colour - black if mode == "RGB" else (255 - colour) * (1 - black / 255)
    return np.ascontiguousarray(np.moveaxis(to_planes(light), 0, 2))


def _files_below(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    with naming_the_file(folder):
        entries = sorted(folder.iterdir())
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in above:  # a link may lead back up
            yield from _files_below(entry, above | {entry.resolve()})


def image_files(path: Path) -> list[Path]:
    """The file itself, or the images in a folder and the folders below it, apart from hidden ones."""
    if not path.is_dir():
        return [path]
    # Formats that cannot be read are listed too, so that they are refused and not passed over.
    suffixes = {*Pillow.registered_extensions(), ".btf", ".tf8", ".pdf", ".psb", ".heic", ".jxl", ".dng", ".raw"}
    files = [file for file in _files_below(path, frozenset({path.resolve()})) if file.suffix.lower() in suffixes]
    if not files:
        raise InputError(f"{path}: holds no images")
    return files


def read_image(path: Path) -> Image:
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(path, formats=FORMATS) as file:
            _check_size(path, *file.size)
            if file.mode in ("I", "F"):
                raise InputError(f"{path}: has 32-bit or signed pixels; save it with 8 or 16 bits")
            if file.format != "MPO" and getattr(file, "n_frames", 1) > 1 and _has_second_page(file):
                raise InputError(f"{path}: holds several pages; save each as a file of its own")
            return _decode(file, path)
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image in a supported format, or cut short") from error
    except (OSError, ValueError, SyntaxError, TypeError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or f'damaged image ({error})'}") from error


def design_scale(own_um_per_px: Pixel | None, camera_um_per_px: Pixel | None) -> tuple[float, float]:
    """A design's pixels in one of the camera's. If the camera's size is unknown, they are taken to be the same."""
    if camera_um_per_px is None:
        return 1.0, 1.0
    own_x, own_y = own_um_per_px or (DESIGN_UM_PER_PX, DESIGN_UM_PER_PX)
    return camera_um_per_px[0] / own_x, camera_um_per_px[1] / own_y


def resampled(planes: Planes, scale: tuple[float, float]) -> Planes:
    """With one pixel for every `scale` pixels, in x and y."""
    size = max(1, round(planes.shape[2] / scale[0])), max(1, round(planes.shape[1] / scale[1]))
    _check_size("the design at the cameras' resolution", *size)
    interpolation = cv2.INTER_AREA if min(scale) > 1.3 else cv2.INTER_CUBIC
    return np.stack([cv2.resize(plane, size, interpolation=interpolation) for plane in planes])


def _check_size(path: Path | str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: {width} × {height} px is over the limit of {MAX_PIXELS:,} px")


def _has_second_page(file: Pillow.Image) -> bool:
    """A thumbnail is no page."""
    width = file.width
    file.seek(1)
    is_page = 2 * file.width > width
    file.seek(0)
    return is_page


def _eight_bit_tiff(file: Pillow.Image, path: Path) -> Pillow.Image:
    """Pillow misreads 16-bit TIFFs that are planar, or in which 0 is white."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        levels = to_planes(page.asarray() / np.float32(257))
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        levels = 255 - levels
    bands = levels[None] if levels.ndim == 2 else np.moveaxis(levels, page.axes.index("S"), 0)
    mode = "L" if file.mode.startswith("I;16") else file.mode
    merged = Pillow.merge(mode, [Pillow.fromarray(band) for band in bands[: Pillow.getmodebands(mode)]])
    merged.getexif()[ExifTags.Base.Orientation] = file.getexif().get(ExifTags.Base.Orientation, 1)
    return merged


def _decode(file: Pillow.Image, path: Path) -> Image:
    dpi_x, dpi_y = map(float, file.info.get("dpi", (0, 0)))
    if file.format == "TIFF" and np.max(file.getexif().get(ExifTags.Base.BitsPerSample, 1)) == 16:
        file = _eight_bit_tiff(file, path)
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


def write_tiff(file: Path | BinaryIO, planes: Planes, um_per_px: Pixel) -> None:
    """CMYK, or grey for one ink."""
    pixels, photometric = (planes[0], "miniswhite") if len(planes) == 1 else (np.moveaxis(planes, 0, 2), "separated")
    dpi_x, dpi_y = (UM_PER_INCH / um for um in um_per_px)
    tifffile.imwrite(file, pixels, photometric=photometric, resolution=(dpi_x, dpi_y), resolutionunit="inch")


def write_cmyk(path: Path, planes: Planes, um_per_px: float) -> None:
    write_tiff(path, planes, (um_per_px, um_per_px))
