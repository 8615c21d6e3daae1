"""Reading and writing image files as ink planes."""

from acquisition.images.folders import image_files
from acquisition.images.image import (
    DESIGN_UM_PER_PX,
    UM_PER_INCH,
    Image,
    Mode,
    Pixel,
    design_scale,
    rendered,
    resampled,
    write_cmyk,
    write_tiff,
)
from acquisition.images.reading import open_raster, read_image

__all__ = [
    "DESIGN_UM_PER_PX",
    "UM_PER_INCH",
    "Image",
    "Mode",
    "Pixel",
    "design_scale",
    "image_files",
    "open_raster",
    "read_image",
    "rendered",
    "resampled",
    "write_cmyk",
    "write_tiff",
]
