"""How a change of ink looks, by the press's ICC profile."""

from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ImageCms

from acquisition.errors import InputError, naming_the_file

MAX_PROFILE_BYTES = 64 * 2**20

Inks = NDArray[np.float64]  # C, M, Y and K in each row, as shares of solid


class PressProfile:
    def __init__(self, path: Path) -> None:
        with naming_the_file(path), path.open("rb") as file:
            self._profile = file.read(MAX_PROFILE_BYTES + 1)
        if len(self._profile) > MAX_PROFILE_BYTES:
            raise InputError(f"{path}: an ICC profile may have at most {MAX_PROFILE_BYTES // 2**20} MiB")
        self._lab_profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
        try:
            self._lab(np.zeros((1, 4)))
        except imagecodecs.CmsError as error:
            raise InputError(f"{path}: not a whole ICC profile for CMYK") from error

    def delta_e(self, one: Inks, other: Inks) -> list[float]:
        """CIE76."""
        return list(np.linalg.norm(self._lab(one) - self._lab(other), axis=-1).round(2).tolist())

    def _lab(self, inks: Inks) -> NDArray[np.float64]:
        lab = imagecodecs.cms_transform(
            np.ascontiguousarray(100 * inks.clip(0, 1)[None]),
            self._profile,
            self._lab_profile,
            colorspace="cmyk",
            outcolorspace="lab",
            intent=ImageCms.Intent.RELATIVE_COLORIMETRIC,
        )
        return np.asarray(lab[0], np.float64)
