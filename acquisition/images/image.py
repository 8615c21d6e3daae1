"""An image as ink planes."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

from acquisition.errors import InputError
from acquisition.patch import Planes, to_planes

Mode = Literal["CMYK", "RGB", "grey"]
Pixel = tuple[float, float]  # its size in µm, in x and y

MAX_PIXELS = 1_000_000_000  # an image is held in memory whole
CALIBRATION_TAG = "calibration "  # begins the description of a capture
UM_PER_INCH = 25_400
DESIGN_UM_PER_PX = UM_PER_INCH / 600  # of a design file that states no resolution

_DARKNESS = np.array([0.299, 0.587, 0.114, 1], np.float32)


@dataclass(frozen=True)
class Image:
    planes: Planes  # C, M, Y and K; K alone for a grey file
    mode: Mode  # what the file held
    um_per_px: Pixel | None
    overview: Planes | None = None  # of a large design: the mean of its inks, with one pixel for every 4 × 4

    def cmyk(self) -> Planes:
        return np.pad(self.planes, ((4 - len(self.planes), 0), (0, 0), (0, 0)))

    def with_inks(self, inks: int) -> "Image":
        """As CMYK, or as one plane that is as dark as the inks are together."""
        if inks == len(self.planes):
            return self
        planes = to_planes(np.tensordot(_DARKNESS, self.planes, 1))[None] if inks == 1 else self.cmyk()
        return Image(planes, self.mode, self.um_per_px)


def rendered(planes: Planes, mode: Mode) -> NDArray[np.uint8]:
    """BGR, without a profile. An RGB file gets its own colours back, as its black was taken out by subtraction."""
    inks = Image(planes, mode, None).cmyk().astype(np.float32)
    colour, black = inks[2::-1], inks[3]
    light = 255 - colour - black if mode == "RGB" else (255 - colour) * (1 - black / 255)
    return np.ascontiguousarray(np.moveaxis(to_planes(light), 0, 2))


def design_scale(own_um_per_px: Pixel | None, camera_um_per_px: Pixel | None) -> tuple[float, float]:
    """A design's pixels in one of the camera's. If the camera's size is unknown, they are taken to be the same."""
    if camera_um_per_px is None:
        return 1.0, 1.0
    own_x, own_y = own_um_per_px or (DESIGN_UM_PER_PX, DESIGN_UM_PER_PX)
    return camera_um_per_px[0] / own_x, camera_um_per_px[1] / own_y


def resampled(planes: Planes, scale: tuple[float, float]) -> Planes:
    """With one pixel for every `scale` pixels, in x and y."""
    size = max(1, round(planes.shape[2] / scale[0])), max(1, round(planes.shape[1] / scale[1]))
    check_size("the design at the cameras' resolution", *size)
    interpolation = cv2.INTER_AREA if min(scale) > 1.3 else cv2.INTER_CUBIC
    return np.stack([cv2.resize(plane, size, interpolation=interpolation) for plane in planes])


def check_size(path: Path | str, width: int, height: int, most: int = MAX_PIXELS) -> None:
    if width * height > most:
        raise InputError(f"{path}: {width} × {height} px is over the limit of {most:,} px")


def write_tiff(file: Path | BinaryIO, planes: Planes, um_per_px: Pixel, calibration: str | None = None) -> None:
    """CMYK, or grey for one ink."""
    pixels, photometric = (planes[0], "miniswhite") if len(planes) == 1 else (np.moveaxis(planes, 0, 2), "separated")
    dpi_x, dpi_y = (UM_PER_INCH / um for um in um_per_px)
    tifffile.imwrite(
        file,
        pixels,
        photometric=photometric,
        resolution=(dpi_x, dpi_y),
        resolutionunit="inch",
        description=calibration and CALIBRATION_TAG + calibration,
    )


def write_cmyk(path: Path, planes: Planes, um_per_px: float, calibration: str | None = None) -> None:
    write_tiff(path, planes, (um_per_px, um_per_px), calibration)
