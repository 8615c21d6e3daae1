"""From a file's colours to inks. CMYK never comes here."""

from functools import cache
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ImageCms

from acquisition.errors import InputError, naming_the_file
from acquisition.patch import Planes, to_planes

MAX_PROFILE_BYTES = 64 * 2**20

Pixels = NDArray[np.uint8]  # rows, columns, channels


@cache
def built_in(space: str) -> bytes:
    return bytes(ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB" if space == "lab" else "sRGB")).tobytes())


def transformed(
    pixels: NDArray[np.generic], source: bytes, target: bytes, spaces: tuple[str, str], dtype: type
) -> np.ndarray:
    return imagecodecs.cms_transform(
        np.ascontiguousarray(pixels),
        source,
        target,
        colorspace=spaces[0],
        outcolorspace=spaces[1],
        outdtype=dtype,
        intent=ImageCms.Intent.RELATIVE_COLORIMETRIC,
    )


def read_press_profile(path: Path) -> bytes:
    with naming_the_file(path), path.open("rb") as file:
        profile = file.read(MAX_PROFILE_BYTES + 1)
    if len(profile) > MAX_PROFILE_BYTES:
        raise InputError(f"{path}: an ICC profile may have at most {MAX_PROFILE_BYTES // 2**20} MiB")
    try:
        transformed(np.zeros((1, 1, 4)), profile, built_in("lab"), ("cmyk", "lab"), np.float64)
    except imagecodecs.CmsError as error:
        raise InputError(f"{path}: not a whole ICC profile for CMYK") from error
    return profile


def separate_rgb(rgb: Pixels) -> Planes:
    """A plain separation without a profile: black takes over a third of the grey component."""
    cmy = np.ascontiguousarray(np.moveaxis(255 - rgb, 2, 0))
    black = cmy.min(axis=0, keepdims=True) // 3
    return np.concatenate([cmy - black, black])


class Separation:
    """Of RGB with its own profile or as sRGB, or of Lab in floats."""

    def __init__(self, space: str, own_profile: bytes | None, press_profile: bytes | None) -> None:
        self._space, self._press = space, press_profile
        self._own = own_profile if space == "rgb" and own_profile and own_profile[16:20] == b"RGB " else None
        source = "Lab" if space == "lab" else "RGB with a profile" if self._own else "RGB"
        self.note = (
            f"is {source}, and is separated into CMYK {'by' if press_profile else 'without'} the press's profile"
        )

    def __call__(self, pixels: NDArray[np.generic]) -> Planes:
        source = self._own or built_in(self._space)
        if self._press:
            return np.moveaxis(transformed(pixels, source, self._press, (self._space, "cmyk"), np.uint8), 2, 0)
        if self._own or self._space == "lab":
            pixels = transformed(pixels, source, built_in("rgb"), (self._space, "rgb"), np.uint8)
        return separate_rgb(np.asarray(pixels, np.uint8))


def on_paper(planes: Planes, alpha: Planes) -> Planes:
    """Where a design is transparent, the paper shows."""
    return to_planes(planes * (alpha / np.float32(255)))
