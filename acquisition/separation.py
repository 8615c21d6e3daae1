"""From the bands of one capture to aligned ink planes."""

from collections.abc import Sequence
from math import floor
from pathlib import Path

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

from acquisition.errors import InputError
from acquisition.flashes import Cause
from acquisition.frames import Band
from acquisition.patch import INKS, Planes
from acquisition.settings import RigSettings

FLAT_FIELD_SCALE = 256  # a flat field file holds grey levels times this
STRIP_PX = 65_536  # a strip's floats stay in the cache between passes
SAMPLE_STEP_PX = 13
MIN_LIT_SHARE = 0.01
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


def lighting_fault(rig: RigSettings, camera_name: str, bands: Sequence[Band]) -> Cause | None:
    """Why a band is of no use, judged from a sample of it."""
    columns = _columns(rig, camera_name)
    for band, dark in zip(bands, _dark_levels(rig, camera_name), strict=True):
        sample = band[:, columns][::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX]
        if np.count_nonzero(sample > int(dark + rig.dead_flash_level)) < sample.size * MIN_LIT_SHARE:
            return "dead_flash"
        if np.count_nonzero(sample == 255) > sample.size * rig.max_saturated_share:
            return "saturated"
    return None


def _columns(rig: RigSettings, camera_name: str) -> slice:
    """The camera's window, in its frame."""
    view_left = rig.view_px(camera_name)[0]
    left, right = rig.window_px(camera_name)
    return slice(left - view_left, right - view_left)


def _dark_levels(rig: RigSettings, camera_name: str) -> NDArray[np.float32]:
    return np.array(rig.camera(camera_name).dark_levels or [0] * rig.bands, np.float32)


def _cubic_weights(fraction: float) -> NDArray[np.float32]:
    """Catmull-Rom, for rows -1 to 2. Linear weights would blur some captures visibly more than others."""
    f, g = fraction, 1 - fraction
    doubled = (-f * g * g, g * (2 + 2 * f - 3 * f * f), f * (2 + 2 * g - 3 * g * g), -g * f * f)
    return np.array([[weight / 2] for weight in doubled], np.float32)


class Separator:
    """Corrects, aligns and unmixes the window of one camera."""

    def __init__(self, rig: RigSettings, camera_name: str) -> None:
        camera = rig.camera(camera_name)
        self._rig = rig
        self._columns = _columns(rig, camera_name)
        self._dark = _dark_levels(rig, camera_name)
        self._log_light = self._log_above_dark(np.arange(256, dtype=np.float32)[None, None])

        shape = (rig.bands, rig.frame_height_px, rig.frame_width_px)
        paper = read_flat_field(camera.flat_field, shape) if camera.flat_field else np.full(shape, rig.paper_level, "f")
        if (
            np.median(paper[:, ::SAMPLE_STEP_PX, self._columns], axis=(1, 2)) < self._dark + rig.dead_flash_level
        ).any():
            raise InputError(f"{camera.flat_field or 'paper_level'}: too dark to be bare paper")
        self._log_paper = self._log_above_dark(paper[:, :, self._columns])

        self._unmixing = (255 * np.linalg.inv(rig.ink_densities)).astype(np.float32)
        self._inks = slice(3, 4) if rig.bands == 1 else slice(0, rig.bands)

        width = self._log_paper.shape[2]
        self._strip_rows = max(16, STRIP_PX // width)
        self._densities = np.empty((rig.bands, self._strip_rows + 3, width), np.float32)
        self._aligned = np.empty_like(self._densities)
        self._mixed = np.empty((self._strip_rows, width, rig.bands), np.float32)
        self._amounts = np.empty_like(self._mixed)
        self._bytes = np.empty(self._mixed.shape, np.uint8)

    def separate(self, bands: Sequence[Band], first_rows: Sequence[float]) -> Planes:
        """Fresh planes whose row 0 is, in each band, the (fractional) row that `first_rows` gives."""
        planes = np.zeros((len(INKS), self._rig.capture_rows, self._mixed.shape[1]), np.uint8)
        weights = [_cubic_weights(row % 1) for row in first_rows]
        for top in range(0, planes.shape[1], self._strip_rows):
            strip = planes[self._inks, top : top + self._strip_rows]
            rows = strip.shape[1]
            aligned = [
                self._aligned_density(index, band, floor(first_rows[index]) + top, rows, weights[index])
                for index, band in enumerate(bands)
            ]
            mixed = cv2.merge(aligned, self._mixed[:rows])
            amounts = cv2.transform(mixed, self._unmixing, self._amounts[:rows])
            # Adding nothing is OpenCV's way to round and saturate in one pass.
            saturated = cv2.addWeighted(amounts, 1, amounts, 0, 0, self._bytes[:rows], cv2.CV_8U)
            cv2.split(saturated, list(strip))
        return planes

    def _aligned_density(
        self, index: int, band: Band, top: int, rows: int, weights: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        start, end = max(top - 1, 0), min(top + rows + 2, len(band))
        density, aligned = self._densities[index, : end - start], self._aligned[index, : end - start]
        cv2.LUT(band[start:end, self._columns], self._log_light[index], density)
        cv2.subtract(self._log_paper[index, start:end], density, density)
        cv2.filter2D(density, -1, weights, aligned, anchor=(0, 1), borderType=cv2.BORDER_REPLICATE)
        return aligned[top - start : top - start + rows]

    def _log_above_dark(self, levels: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(np.log(np.maximum(levels - self._dark[:, None, None], MIN_LIGHT)), np.float32)
