"""PDF files. PDFium draws only RGB, so a page that is just a CMYK image gives that image as it is."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pikepdf
import pypdfium2
from PIL import Image as Pillow

from acquisition.errors import InputError
from acquisition.images.colours import Separation
from acquisition.images.common import raster_of
from acquisition.images.image import check_size
from acquisition.images.raster import Raster, band_rows
from acquisition.patch import Planes

DPI, POINTS_AN_INCH = 600, 72
GLANCE_PX = 64
LEAST_LIKENESS = 0.9


def _drawn(page: Any, scale: float, crop: tuple[float, ...] = (0, 0, 0, 0)) -> Pillow.Image:
    drawn: Pillow.Image = page.render(scale, crop=crop, draw_annots=False, may_draw_forms=False).to_pil().convert("RGB")
    return drawn


def _is_shown_as(image: Pillow.Image, page: Any, bounds: tuple[float, ...]) -> bool:
    """Masks, clipping and colour spaces have many forms, so the image is held against what the page shows."""
    (left, bottom, right, top), (page_left, page_bottom, page_right, page_top) = bounds, page.get_cropbox()
    crop = left - page_left, bottom - page_bottom, page_right - right, page_top - top
    if min(crop) < -0.5:
        return False
    shown = _drawn(page, 8 * GLANCE_PX / max(right - left, top - bottom), tuple(max(side, 0) for side in crop))
    one, other = (
        np.asarray(each.resize((GLANCE_PX, GLANCE_PX), Pillow.Resampling.BOX).convert("L"), float).ravel()
        for each in (image, shown)
    )
    return bool(
        np.corrcoef(one, other)[0, 1] > LEAST_LIKENESS
        if min(one.std(), other.std()) > 2
        else abs(one - other).max() < 40
    )


def _only_image(path: Path, page: Any, units_an_inch: float) -> Raster | None:
    objects = [each for each in page.get_objects() if each.type != pypdfium2.raw.FPDF_PAGEOBJ_FORM]
    if len(objects) != 1 or not isinstance(objects[0], pypdfium2.PdfImage) or objects[0].level or page.get_rotation():
        return None
    check_size(path, *objects[0].get_px_size())
    matrix = objects[0].get_matrix()
    if matrix.b or matrix.c or min(matrix.a, matrix.d) <= 0:
        return None
    with suppress(pikepdf.PdfError, pikepdf.UnsupportedImageTypeError, NotImplementedError), pikepdf.open(path) as file:
        for stream in file.pages[0].get_images().values():
            assert isinstance(stream, pikepdf.Stream)
            if (stream.Width, stream.Height) == objects[0].get_px_size() and not {"/SMask", "/Mask"} & stream.keys():
                image = pikepdf.PdfImage(stream).as_pil_image()
                if image.mode == "CMYK" and _is_shown_as(image, page, objects[0].get_bounds()):
                    raster = raster_of(image, None)
                    raster.dpi = units_an_inch * image.width / matrix.a, units_an_inch * image.height / matrix.d
                    raster.orientation, raster.notes = (
                        1,
                        ["is one CMYK image, which is read without the page around it"],
                    )
                    return raster
    return None


def _bands(page: Any, rows: int, columns: int, separate: Separation) -> Iterator[Planes]:
    raw, step = pypdfium2.raw, band_rows(columns)
    for top in range(0, rows, step):
        with closing(pypdfium2.PdfBitmap.new_native(columns, min(step, rows - top), raw.FPDFBitmap_BGR)) as bitmap:
            pixels = bitmap.to_numpy()
            pixels[:] = 255
            raw.FPDF_RenderPageBitmap(bitmap, page, 0, -top, columns, rows, 0, raw.FPDF_PRINTING)
            yield separate(pixels[..., ::-1])


@contextmanager
def open_pdf(path: Path, press_profile: bytes | None) -> Iterator[Raster]:
    with closing(pypdfium2.PdfDocument(path)) as document:
        if len(document) != 1:
            raise InputError(f"{path}: holds several pages; save each as a file of its own")
        page, separate = document[0], Separation("rgb", None, press_profile)
        with pikepdf.open(path) as file:  # PDFium leaves out the unit that large pages have
            unit = float(file.pages[0].obj.get("/UserUnit", 1))
        columns, rows = (ceil(round(side * unit * DPI / POINTS_AN_INCH, 2)) for side in page.get_size())
        notes = [f"is drawn at {DPI} dpi, which loses its CMYK values; the RIP's TIFF is better. It {separate.note}"]
        drawn = Raster("RGB", rows, columns, (DPI, DPI), _bands(page, rows, columns, separate), notes=notes)
        yield _only_image(path, page, POINTS_AN_INCH / unit) or drawn
