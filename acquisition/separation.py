"""From the bands of one capture to aligned ink planes."""

from collections.abc import Sequence
from math import floor
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

from acquisition.errors import InputError
from acquisition.frames import Band
from acquisition.kernels import F, kernel
from acquisition.patch import INKS, Planes
from acquisition.settings import RigSettings

FLAT_FIELD_SCALE = 256  # a flat field file holds grey levels times this
SAMPLE_STEP_PX = 13
DENSITY_STEPS = 4096  # in a density of 1, so that the logarithm of any grey level fits 16 bits
MIN_LIGHT = 0.5  # grey levels; keeps the logarithm finite


def read_flat_field(path: Path, shape: tuple[int, int, int]) -> NDArray[np.float32]:
    """The grey level of bare paper at every band, row and column."""
    try:
        with tifffile.TiffFile(path) as file:
            found = file.series[0]
            if found.shape[-2:] != shape[1:] or found.size != np.prod(shape) or found.dtype != np.uint16:
                raise InputError(
                    f"{path}: this rig needs a 16-bit flat field of {shape[0]} bands, {shape[2]} × {shape[1]} px each"
                )
            return np.asarray(found.asarray().reshape(shape) / np.float32(FLAT_FIELD_SCALE), np.float32)
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or f'damaged flat field ({error})'}") from error


def write_flat_field(path: Path, levels: NDArray[np.float32]) -> None:
    tifffile.imwrite(path, np.rint(levels * FLAT_FIELD_SCALE).astype(np.uint16), photometric="minisblack")


def _cubic_weights(fraction: float) -> list[float]:
    """Catmull-Rom, for rows -1 to 2. Linear weights would blur some captures visibly more than others."""
    f, g = fraction, 1 - fraction
    return [-f * g * g / 2, g * (2 + 2 * f - 3 * f * f) / 2, f * (2 + 2 * g - 3 * g * g) / 2, -g * f * f / 2]


@kernel
def _separate(
    bands: tuple[Band, ...],
    left: int,
    log_light: NDArray[np.int16],
    log_paper: NDArray[np.int16],
    first_rows: NDArray[np.int64],
    weights: NDArray[np.float32],
    unmixing: NDArray[np.float32],
    planes: Planes,
) -> None:
    """One pass over the frames: only the four rows of density that the next output row needs are kept."""
    inks, rows, columns = planes.shape
    densities, aligned = np.empty((len(bands), 4, columns), np.int32), np.zeros((4, columns), F)
    light = np.empty(columns, np.int16)
    for y in range(-3, rows):
        for band in range(len(bands)):
            source = min(max(first_rows[band] + y + 2, 0), len(bands[band]) - 1)
            levels, table = bands[band][source, left : left + columns], log_light[band]
            for x in range(columns):
                light[x] = table[levels[x]]
            paper, newest, out = log_paper[band, source], densities[band, (y + 3) % 4], aligned[band]
            for x in range(columns):
                newest[x] = paper[x] - light[x]
            above, own, below = densities[band, y % 4], densities[band, (y + 1) % 4], densities[band, (y + 2) % 4]
            a, b, c, d = weights[band]
            for x in range(columns):
                out[x] = a * F(above[x]) + b * F(own[x]) + c * F(below[x]) + d * F(newest[x])
        for ink in range(inks if y >= 0 else 0):
            a, b, c, d = unmixing[ink]
            plane = planes[ink, y]
            for x in range(columns):
                amount = a * aligned[0, x] + b * aligned[1, x] + c * aligned[2, x] + d * aligned[3, x]
                plane[x] = min(max(np.int32(amount + F(0.5)), np.int32(0)), np.int32(255))


class Separator:
    """Corrects, aligns and unmixes the window of one camera."""

    def __init__(self, rig: RigSettings, camera_name: str) -> None:
        camera = rig.camera(camera_name)
        self._rows, self._columns = rig.capture_rows, rig.window_columns(camera_name)
        self._dark = np.array(rig.dark_levels(camera_name), F)
        self._log_light = self._log_above_dark(np.arange(256, dtype=F)[None, None])[:, 0]

        shape = (rig.bands, rig.frame_height_px, rig.frame_width_px)
        paper = read_flat_field(camera.flat_field, shape) if camera.flat_field else np.full(shape, rig.paper_level, "f")
        if (
            np.median(paper[:, ::SAMPLE_STEP_PX, self._columns], axis=(1, 2)) < self._dark + rig.dead_flash_level
        ).any():
            raise InputError(f"{camera.flat_field or 'paper_level'}: too dark to be bare paper")
        self._log_paper = self._log_above_dark(paper[:, :, self._columns])

        self._unmixing = np.zeros((len(INKS), len(INKS)), F)
        inks = slice(3, 4) if rig.bands == 1 else slice(0, rig.bands)
        self._unmixing[inks, : rig.bands] = 255 / DENSITY_STEPS * np.linalg.inv(rig.ink_densities(camera_name))
        self.separate(list(np.zeros(shape, np.uint8)), [0] * rig.bands)  # compiles, before any frame waits for it

    def separate(self, bands: Sequence[Band], first_rows: Sequence[float]) -> Planes:
        """Fresh planes whose row 0 is, in each band, the (fractional) row that `first_rows` gives."""
        planes = np.empty((len(INKS), self._rows, self._log_paper.shape[2]), np.uint8)
        _separate(
            tuple(np.require(band, np.uint8, ["C", "W"]) for band in bands),
            self._columns.start,
            self._log_light,
            self._log_paper,
            np.array([floor(row) for row in first_rows]),
            np.array([_cubic_weights(row % 1) for row in first_rows], F),
            self._unmixing,
            planes,
        )
        return planes

    def _log_above_dark(self, levels: NDArray[np.float32]) -> NDArray[np.int16]:
        logarithms = np.log(np.maximum(levels - self._dark[:, None, None], MIN_LIGHT))
        return np.ascontiguousarray(np.rint(DENSITY_STEPS * logarithms), np.int16)
