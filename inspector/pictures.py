"""Pictures of a defect, for reports and the console."""

from base64 import b64encode

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.images import Image, rendered
from acquisition.patch import INKS, Ink, Planes, to_planes

GAIN = 3

Pixels = NDArray[np.uint8]  # rows and columns, of grey or of BGR


def encoded(pixels: Pixels, subtype: str) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 85] if subtype == "jpeg" else []
    return cv2.imencode(f".{subtype}", pixels, options)[1].tobytes()


def data_uri(pixels: Pixels, subtype: str) -> str:
    return f"data:image/{subtype};base64,{b64encode(encoded(pixels, subtype)).decode()}"


def compared_panels(printed: Image, design: Planes | None, ink: Ink | None) -> dict[str, Pixels]:
    """By caption."""
    panels = {"Print": rendered(printed.planes, printed.mode)}
    if design is None:
        return panels
    change = printed.with_inks(len(design)).planes.astype(np.int16) - design
    if ink and len(change) == len(INKS):
        caption, shown = f"Difference in {ink}", change[INKS.index(ink)]
    else:  # at each pixel, the ink that differs most
        caption, shown = "Difference", np.take_along_axis(change, np.abs(change).argmax(axis=0)[None], 0)[0]
    difference = to_planes(128 - GAIN * shown)
    return {"Design": rendered(design, printed.mode), **panels, f"{caption}, amplified {GAIN} ×": difference}


def crop_picture(inks: list[Planes]) -> bytes:
    """The stored form: the inks side by side, the print above the design."""
    return encoded(255 - np.vstack([np.hstack(list(planes)) for planes in inks]), "png")


def crop_panels(png: bytes, height_px: int, ink: Ink | None) -> dict[str, Pixels]:
    grey = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    if grey is None or grey.shape[0] % height_px or grey.shape[1] % len(INKS):
        return {}
    printed, *design = (
        to_planes(255 - grey).reshape(-1, height_px, len(INKS), grey.shape[1] // len(INKS)).swapaxes(1, 2)
    )
    return compared_panels(Image(printed, "CMYK", None), design[0] if design else None, ink)
