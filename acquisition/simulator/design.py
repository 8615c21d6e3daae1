"""The design as the printheads get it."""

from functools import lru_cache
from math import ceil

from acquisition.images import DESIGN_UM_PER_PX, design_scale, read_image, resampled
from acquisition.patch import PATCH_PX, Planes
from acquisition.simulator.decor import wood_decor
from acquisition.simulator.settings import PressSettings

_DECOR_PX = 2048


def design_planes(settings: PressSettings) -> Planes:
    """One repeat of the design, in CMYK at `DESIGN_UM_PER_PX`."""
    if settings.design is not None:
        image = read_image(settings.design)
        return resampled(image.cmyk(), design_scale(image.um_per_px, (DESIGN_UM_PER_PX, DESIGN_UM_PER_PX)))
    patches = ceil(settings.web_width_px * settings.um_per_px / DESIGN_UM_PER_PX / PATCH_PX)
    return _shared_decor(min(patches * PATCH_PX, _DECOR_PX), settings.design_seed)


@lru_cache(maxsize=2)
def _shared_decor(columns: int, seed: int) -> Planes:
    planes = wood_decor(_DECOR_PX, columns, seed)
    planes.flags.writeable = False
    return planes
