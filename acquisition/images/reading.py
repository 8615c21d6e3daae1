"""Opening an image by what it holds, or a folder with a file for each ink."""

import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import UnidentifiedImageError

from acquisition.errors import InputError
from acquisition.images.common import open_common
from acquisition.images.folders import image_files
from acquisition.images.image import MAX_PIXELS, Image, check_size
from acquisition.images.raster import Raster, band_rows, rebanded
from acquisition.images.tiff import TIFF_STARTS, open_tiff
from acquisition.patch import INKS, Planes

_INK_NAMES = {"cyan": "C", "magenta": "M", "yellow": "Y", "black": "K"}
_INK_WORD = re.compile(r"(?<![a-z])(cyan|magenta|yellow|black)(?![a-z])")
_INK_LETTER = re.compile(r"(?:^|[_.(-]|(?<![\d\s])\s+)([cmyk])(?![a-z])")  # not the m of 2.5 m

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # what matters of its complaints is in our error


@contextmanager
def _naming_the_damage(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image in a supported format, or cut short") from error
    except Exception as error:  # each decoder has its own
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or f'damaged image ({error})'}") from error


def _named_bands(path: Path, bands: Iterable[Planes]) -> Iterator[Planes]:
    each = iter(bands)
    while True:
        with _naming_the_damage(path):
            band = next(each, None)
        if band is None:
            return
        yield band


def _open_file(path: Path, press_profile: bytes | None, stack: ExitStack) -> Raster:
    with _naming_the_damage(path):
        with path.open("rb") as file:
            start = file.read(5)
        if start == b"%PDF-":
            from acquisition.images.pdf import open_pdf  # its libraries are slow to import

            raster = stack.enter_context(open_pdf(path, press_profile))
        else:
            is_tiff = start.startswith(TIFF_STARTS)
            raster = stack.enter_context((open_tiff if is_tiff else open_common)(path, press_profile))
    return replace(raster, bands=_named_bands(path, raster.bands))


def _ink_of(file: Path) -> str | None:
    """The last that its name has, as in `black oak_C.tif` or `oak (Cyan).tif`."""
    name = file.stem.casefold()
    if "pantone" in name:
        return None
    letters, words = list(_INK_LETTER.finditer(name)), list(_INK_WORD.finditer(name))
    last = max([*letters, *words], key=re.Match.end, default=None)
    return last and _INK_NAMES.get(last[1], last[1].upper())


def _ink_files(folder: Path) -> list[Path]:
    files: dict[str, Path] = {}
    for file in image_files(folder):
        if (ink := _ink_of(file)) and files.setdefault(ink, file) != file:
            raise InputError(f"{folder}: both {files[ink].name} and {file.name} seem to be ink {ink}")
    if missing := [ink for ink in INKS if ink not in files]:
        raise InputError(f"{folder}: has no file for ink {missing[0]}; name them like oak_C.tif or oak (Cyan).tif")
    return [files[ink] for ink in INKS]


def _open_separations(folder: Path, stack: ExitStack) -> Raster:
    files = _ink_files(folder)
    rasters = [_open_file(file, None, stack) for file in files]
    for file, raster in zip(files, rasters, strict=True):
        if raster.mode != "grey":
            raise InputError(f"{file}: is {raster.mode}, but the file of one ink must be grey or 1-bit")
        if len({(r.rows, r.columns, r.orientation, *np.round(r.dpi)) for r in (raster, rasters[0])}) > 1:
            raise InputError(f"{file}: has another size or resolution than {files[0].name}")
    rows = band_rows(rasters[0].columns)
    bands = map(np.concatenate, zip(*(rebanded(raster.bands, rows) for raster in rasters), strict=True))
    notes = [
        f"has {file.name} besides its inks, which is left out" for file in image_files(folder) if file not in files
    ]
    return replace(rasters[0], mode="CMYK", bands=bands, notes=notes)


@contextmanager
def open_raster(path: Path, press_profile: bytes | None = None, most_px: int = MAX_PIXELS) -> Iterator[Raster]:
    """`press_profile` separates what is not CMYK. Nothing is decoded yet."""
    with ExitStack() as stack:
        raster = _open_separations(path, stack) if path.is_dir() else _open_file(path, press_profile, stack)
        check_size(path, raster.columns, raster.rows, most_px)
        yield raster


def whole_image(raster: Raster) -> Image:
    columns, rows = map(int, raster.turned(raster.columns, raster.rows))
    planes, top = np.empty((raster.inks, rows, columns), np.uint8), 0
    for band in raster.bands:
        raster.as_stored(planes)[:, top : (top := top + band.shape[1])] = band
    return Image(planes, raster.mode, raster.um_per_px)


def read_image(path: Path) -> Image:
    with open_raster(path) as raster:
        return whole_image(raster)
