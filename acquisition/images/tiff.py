"""TIFF files of any size, through tifffile."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from acquisition.errors import InputError
from acquisition.images.colours import Separation, on_paper
from acquisition.images.image import CALIBRATION_TAG, Mode
from acquisition.images.raster import Raster, band_rows
from acquisition.patch import Planes, to_planes

TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_BAND_BYTES = 2**30  # of a strip or a row of tiles, which is decoded whole
_INK_SET, _INK_NAMES, _ORIENTATION, _X_RESOLUTION, _CMYK = 332, 333, 274, 282, 1
_UNITS_IN_AN_INCH = {2: 1, 3: 2.54}
_KINDS: dict[int, tuple[Mode, int]] = {  # with the count of their channels
    PHOTOMETRIC.MINISWHITE: ("grey", 1),
    PHOTOMETRIC.MINISBLACK: ("grey", 1),
    PHOTOMETRIC.RGB: ("RGB", 3),
    PHOTOMETRIC.YCBCR: ("RGB", 3),
    PHOTOMETRIC.PALETTE: ("RGB", 1),
    PHOTOMETRIC.CIELAB: ("RGB", 3),
    PHOTOMETRIC.ICCLAB: ("RGB", 3),
    PHOTOMETRIC.SEPARATED: ("CMYK", 4),
}


def _complaint(tiff: tifffile.TiffFile, page: Any) -> str | None:
    planes, depth, _, columns, samples = page.shaped
    if (
        page.dtype is None
        or page.dtype.kind not in "ub"
        or not isinstance(page.bitspersample, int)
        or page.bitspersample > 16
    ):
        return "has 32-bit, signed or unequal samples; save it with 8 or 16 bits"
    if depth > 1 or any(
        2 * other.imagewidth > columns and not other.is_mask
        for other in map(tiff.pages.get, range(1, min(len(tiff.pages), 4)))
        if isinstance(other, tifffile.TiffPage)
    ):
        return "holds several pages; save each as a file of its own"
    if page.photometric not in _KINDS or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
    ):
        return "is not CMYK, RGB, Lab or grey"
    inks = planes * samples - len(page.extrasamples)
    names = re.findall(r"[a-z]+", str(page.tags.valueof(_INK_NAMES, "")).casefold())
    marked = page.tags.valueof(_INK_SET, _CMYK) == _CMYK or names == ["cyan", "magenta", "yellow", "black"]
    if page.photometric == PHOTOMETRIC.SEPARATED and not (inks == 4 and marked):
        return f"has {inks} inks that are not marked as C, M, Y and K"
    if not columns * page.imagelength or len(page.dataoffsets) < prod(page.chunked) or not all(page.databytecounts):
        return "damaged image (it lacks pixels)"
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
        return "damaged image (it is cut short)"
    band_bytes = (page.tilelength or page.rowsperstrip) * columns * planes * samples * page.dtype.itemsize
    return "has strips of over 1 GiB; save it tiled" if band_bytes > MAX_BAND_BYTES and not _is_plain(page) else None


def _is_plain(page: Any) -> bool:
    return bool(page.is_final and not page.is_tiled)


def _samples(page: Any) -> Iterator[np.ndarray]:
    """Channels, rows and columns, as the file has them."""
    file, (planes, _, rows, columns, samples) = page.parent.filehandle, page.shaped
    if _is_plain(page):
        step, dtype = band_rows(columns), page.dtype.newbyteorder(page.parent.byteorder)
        for top in range(0, rows, step):
            band = np.empty((planes, min(step, rows - top), columns, samples), page.dtype)
            for plane, part in enumerate(band):
                file.seek(page.dataoffsets[0] + (plane * rows + top) * columns * samples * dtype.itemsize)
                part[:] = file.read_array(dtype, part.size).reshape(part.shape)
            yield band[..., 0] if planes > 1 else np.moveaxis(band[0], 2, 0)
        return
    tall, wide = page.tilelength or page.rowsperstrip, page.tilewidth or columns
    down, across = ceil(rows / tall), ceil(columns / wide)
    for row in range(down):
        band = np.zeros((planes * samples, min(tall, rows - row * tall), columns), page.dtype)
        for plane, column in np.ndindex(planes, across):
            index = (plane * down + row) * across + column
            file.seek(page.dataoffsets[index])
            content = file.read(page.databytecounts[index])
            (pixels,), *_ = page.decode(content, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
            part = band[plane : plane + samples, :, column * wide : (column + 1) * wide]
            part[:] = np.moveaxis(pixels[: part.shape[1], : part.shape[2]], 2, 0)
        yield band


def _eight_bits(samples: np.ndarray, bits: int) -> Planes:
    if bits == 1:
        return np.asarray(samples.astype(np.uint8) * np.uint8(255))
    return samples if bits == 8 else to_planes(samples * np.float32(255 / (2**bits - 1)))


def _lab(samples: np.ndarray, page: Any) -> np.ndarray:
    steps, chroma = 2 ** (page.bitspersample - 8), samples[1:3]
    chroma = (
        chroma.view(f"i{chroma.itemsize}") / steps if page.photometric == PHOTOMETRIC.CIELAB else chroma / steps - 128
    )
    return np.dstack([samples[0] * (100 / (2**page.bitspersample - 1)), *chroma]).astype(np.float32)


def _inks(samples: np.ndarray, page: Any, separate: Separation) -> Planes:
    mode, channels = _KINDS[page.photometric]
    colours = _eight_bits(samples[:channels], page.bitspersample)
    kinds = {kind: index for index, kind in enumerate(page.extrasamples, channels) if kind != EXTRASAMPLE.UNSPECIFIED}
    alpha = next((_eight_bits(samples[index], page.bitspersample) for index in kinds.values()), None)
    if alpha is not None and EXTRASAMPLE.ASSOCALPHA in kinds:  # its colours are multiplied by it already
        colours = to_planes(colours * (np.float32(255) / alpha.clip(min=1)))
    if page.photometric == PHOTOMETRIC.PALETTE:
        planes = separate(
            (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)[samples[0].astype(np.uint16)]
        )
    elif page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
        planes = separate(_lab(samples, page))
    elif mode == "RGB":
        planes = separate(np.moveaxis(colours, 0, 2))
    else:
        planes = 255 - colours if page.photometric == PHOTOMETRIC.MINISBLACK else colours
    return planes if alpha is None else on_paper(planes, alpha)


@contextmanager
def open_tiff(path: Path, press_profile: bytes | None) -> Iterator[Raster]:
    with tifffile.TiffFile(path) as tiff:
        page: Any = tiff.pages.first
        if complaint := _complaint(tiff, page):
            raise InputError(f"{path}: {complaint}")
        mode, channels = _KINDS[page.photometric]
        is_lab = page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)
        separate = Separation("lab" if is_lab else "rgb", page.iccprofile, press_profile)
        notes = [separate.note] * (mode == "RGB")
        if extra := page.samplesperpixel - channels - sum(map(bool, page.extrasamples)):
            notes.append(f"has {extra} more channels than its colours, such as spot inks, which are left out")
        inch = _UNITS_IN_AN_INCH.get(page.resolutionunit, 0) if _X_RESOLUTION in page.tags else 0
        dpi_x, dpi_y = (inch * each for each in page.resolution)
        calibration = (
            page.description.removeprefix(CALIBRATION_TAG) if page.description.startswith(CALIBRATION_TAG) else None
        )
        bands = (_inks(samples, page, separate) for samples in _samples(page))
        yield Raster(
            mode,
            page.imagelength,
            page.imagewidth,
            (dpi_x, dpi_y),
            bands,
            page.tags.valueof(_ORIENTATION, 1),
            notes,
            calibration,
        )
