"""A camera's captures for the console: a picture of the latest, and whole ones to teach from."""

import time
from math import ceil
from typing import NamedTuple

import cv2
import numpy as np

from acquisition.images import rendered
from acquisition.patch import Box, Planes
from acquisition.stream.messages import MAX_PIECE_BYTES, Borrow, Glance, Loan, Picture

LOAN_SECONDS = 30.0  # after the last request, the captures are let go
LOAN_BYTES = 2**29
LONGEST_SIDE_PX = 1024


class Shown(NamedTuple):
    planes: Planes
    box_px: Box
    taken_at: float


class Showcase:
    """Nothing is computed or held until somebody asks. What has no answer yet gets none."""

    def __init__(self) -> None:
        self._latest: Shown | None = None
        self._asked: Borrow | None = None
        self._asked_at = 0.0
        self._lent: list[Shown] = []

    def show(self, capture: Shown | None) -> None:
        """None for a void one."""
        self._latest = capture
        if capture and self._asked and len(self._lent) < min(self._asked.count, LOAN_BYTES / capture.planes.nbytes):
            self._lent.append(capture)

    def tidy(self) -> None:
        if time.monotonic() - self._asked_at > LOAN_SECONDS:
            self._asked, self._lent = None, []

    def answer(self, asked: Glance | Borrow) -> Picture | Loan | None:
        return self._picture(asked.shrink) if isinstance(asked, Glance) else self._loan(asked)

    def _picture(self, shrink: int) -> Picture | None:
        if self._latest is None:
            return None
        planes, box, taken_at = self._latest
        shrink = max(shrink, ceil(max(box.width, box.height) / LONGEST_SIDE_PX))
        size, step = (ceil(box.width / shrink), ceil(box.height / shrink)), max(shrink // 2, 1)
        small = np.stack([cv2.resize(plane[::step, ::step], size, interpolation=cv2.INTER_AREA) for plane in planes])
        _, jpeg = cv2.imencode(".jpg", rendered(small, "CMYK"), [cv2.IMWRITE_JPEG_QUALITY, 85])
        return Picture(box_px=box, taken_at=taken_at, jpeg=jpeg.tobytes())

    def _loan(self, asked: Borrow) -> Loan | None:
        if self._asked is None or self._asked.ticket != asked.ticket:
            self._lent = []
        self._asked, self._asked_at = asked, time.monotonic()
        if asked.index >= len(self._lent):
            return None
        planes, box, _ = self._lent[asked.index]
        return Loan(asked=asked, box_px=box, content=planes.ravel()[asked.offset :][:MAX_PIECE_BYTES].tobytes())
