"""Reading a design. A large one goes band by band into a file, and is never in memory whole."""

import mmap
import os
from math import ceil
from pathlib import Path

import cv2
import numpy as np

from acquisition.errors import naming_the_file
from acquisition.images import DESIGN_UM_PER_PX, Image, Pixel, design_scale
from acquisition.images.raster import Raster, band_rows, rebanded
from acquisition.images.reading import whole_image
from acquisition.patch import Planes
from inspector.detectors.comparison.searching import LARGE_PX, OVERVIEW_STEP_PX
from inspector.progress import Track
from inspector.recipe.store import DESIGN_FILE, OVERVIEW_FILE

MAX_DESIGN_PX = 20_000_000_000  # 2.5 m × 2.8 m at 1200 dpi has 15,600 million
FINEST_SCALE = 1.4  # a finer design is averaged down first; sampling it as it is would skip pixels


def _shrunk(planes: Planes, x: int, y: int) -> Planes:
    size = ceil(planes.shape[2] / x), ceil(planes.shape[1] / y)
    return (
        np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes]) if x * y > 1 else planes
    )


def _create(path: Path, shape: tuple[int, int, int]) -> tuple[mmap.mmap, Planes]:
    with path.open("w+b") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
        file.flush()
        os.posix_fallocate(file.fileno(), file.tell(), int(np.prod(shape)))  # or a full disk would be a crash
        mapped = mmap.mmap(file.fileno(), 0)
        return mapped, np.ndarray(shape, np.uint8, mapped, file.tell())


def _stored(raster: Raster, inks: int, pixel: Pixel | None, folder: Path, track: Track) -> Image:
    scales = design_scale(raster.um_per_px, pixel)
    factors = [max(round(scale), 2) if scale > FINEST_SCALE else 1 for scale in scales]
    x, y = map(int, raster.turned(*factors))
    sides = [
        ceil(side / factor) for side, factor in zip(raster.turned(raster.columns, raster.rows), factors, strict=True)
    ]
    whole_steps = y * OVERVIEW_STEP_PX
    rows = ceil(band_rows(raster.columns) / whole_steps) * whole_steps
    overview = np.empty((1, *(ceil(side / OVERVIEW_STEP_PX) for side in sides[::-1])), np.uint8)
    mapped, planes = _create(folder / DESIGN_FILE, (inks, sides[1], sides[0]))
    for top, band in zip(
        track(range(0, raster.rows, rows), "Reading the design"), rebanded(raster.bands, rows), strict=True
    ):
        band = _shrunk(Image(band, raster.mode, None).with_inks(inks).planes, x, y)
        small = _shrunk(band, OVERVIEW_STEP_PX, OVERVIEW_STEP_PX).sum(axis=0, dtype=np.uint16)
        raster.as_stored(planes)[:, top // y :][:, : band.shape[1]] = band
        raster.as_stored(overview)[0, top // whole_steps :][: len(small)] = (small + inks // 2) // inks
        mapped.madvise(mmap.MADV_DONTNEED)  # the page cache has it
    mapped.flush()
    np.save(folder / OVERVIEW_FILE, overview)
    own = raster.um_per_px or (DESIGN_UM_PER_PX, DESIGN_UM_PER_PX)
    um_x, um_y = (np.multiply(own, raster.turned(raster.columns, raster.rows)) / sides).tolist()
    return Image(planes, raster.mode, (um_x, um_y) if max(factors) > 1 else raster.um_per_px, overview)


def read_design(raster: Raster, inks: int, pixel: Pixel | None, scratch: Path, track: Track) -> Image:
    """A large one has an overview, and both are also files in `scratch`."""
    if raster.rows * raster.columns <= LARGE_PX:
        return whole_image(raster).with_inks(inks)
    with naming_the_file(scratch.parent):
        return _stored(raster, inks, pixel, scratch, track)
