"""The design as the printheads get it."""

from functools import lru_cache
from math import ceil
from pathlib import Path

import cv2
import numpy as np

from acquisition.errors import InputError
from acquisition.images import MAX_PIXELS, UM_PER_INCH, read_image
from acquisition.patch import PATCH_PX, Planes
from acquisition.simulator.decor import wood_decor
from acquisition.simulator.settings import PressSettings

DESIGN_UM_PER_PX = UM_PER_INCH / 600  # one nozzle a column
_DECOR_PX = 2048


def design_planes(settings: PressSettings) -> Planes:
    """One repeat of the design, in CMYK at `DESIGN_UM_PER_PX`."""
    if settings.design is not None:
        return _read_design(settings.design)
    patches = ceil(settings.web_width_px * settings.um_per_px / DESIGN_UM_PER_PX / PATCH_PX)
    return _shared_decor(min(patches * PATCH_PX, _DECOR_PX), settings.design_seed)


@lru_cache(maxsize=2)
def _shared_decor(columns: int, seed: int) -> Planes:
    planes = wood_decor(_DECOR_PX, columns, seed)
    planes.flags.writeable = False
    return planes


def _read_design(path: Path) -> Planes:
    image = read_image(path)
    scale = (image.um_per_px or DESIGN_UM_PER_PX) / DESIGN_UM_PER_PX
    rows, columns = (max(1, round(length * scale)) for length in image.planes.shape[1:])
    if rows * columns > MAX_PIXELS:
        raise InputError(f"{path}: {columns} × {rows} px at 600 dpi is over the limit of {MAX_PIXELS:,} px")
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.stack([cv2.resize(plane, (columns, rows), interpolation=interpolation) for plane in image.cmyk()])
