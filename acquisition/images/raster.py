"""An open image file, which gives its pixels a band of rows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from acquisition.images.image import UM_PER_INCH, Mode, Pixel
from acquisition.patch import Planes

BAND_PX = 2**23  # about, in a band
SCREEN_DPI = 100  # programs write 72 or 96 when they do not know


@dataclass
class Raster:
    """All as it is stored, before `orientation`."""

    mode: Mode
    rows: int
    columns: int
    dpi: tuple[float, float]
    bands: Iterable[Planes]  # from the top, and only once
    orientation: int = 1  # EXIF's
    notes: list[str] = field(default_factory=list)  # what was converted or left out
    calibration: str | None = None  # of the cameras that took it

    @property
    def inks(self) -> int:
        return 1 if self.mode == "grey" else 4

    def turned(self, x: float, y: float) -> tuple[float, float]:
        return (y, x) if self.orientation in (5, 6, 7, 8) else (x, y)

    @property
    def um_per_px(self) -> Pixel | None:
        """Of the upright image."""
        known = min(self.dpi) > SCREEN_DPI and np.isfinite(self.dpi).all()
        return self.turned(UM_PER_INCH / self.dpi[0], UM_PER_INCH / self.dpi[1]) if known else None

    def as_stored(self, upright: Planes) -> Planes:
        """A view to write the bands into."""
        view = upright.swapaxes(1, 2) if self.orientation in (5, 6, 7, 8) else upright
        return view[
            :, :: -1 if self.orientation in (3, 4, 6, 7) else 1, :: -1 if self.orientation in (2, 3, 7, 8) else 1
        ]


def band_rows(columns: int) -> int:
    return max(BAND_PX // columns, 1)


def rebanded(bands: Iterable[Planes], rows: int) -> Iterator[Planes]:
    """With that many rows in each but the last."""
    waiting: list[Planes] = []
    for band in bands:
        waiting.append(band)
        if (count := sum(each.shape[1] for each in waiting)) >= rows:
            joined = np.concatenate(waiting, axis=1) if len(waiting) > 1 else band
            yield from (joined[:, top : top + rows] for top in range(0, count - rows + 1, rows))
            waiting = [joined[:, count - count % rows :]] if count % rows else []
    if waiting:
        yield np.concatenate(waiting, axis=1)
