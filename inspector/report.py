"""One self-contained HTML page about inspected images, with design, print and difference side by side."""

import heapq
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jinja2 import Environment, StrictUndefined

from acquisition.errors import naming_the_file
from acquisition.images import Image, rendered
from acquisition.patch import PATCH_PX, Box, Planes, Unseen
from inspector.inspection import Result
from inspector.line.merging import Defect
from inspector.pictures import Pixels, compared_panels, data_uri

PICTURED_AN_IMAGE = 20
PICTURED_IN_ALL = 400
CROP_BYTES = 60_000_000  # of all crops together
OVERVIEW_BYTES = 20_000_000

_OVERVIEW_PX = 480
_PANEL_PX = 336  # a crop is enlarged by whole steps up to this side
_CONTEXT_PX = 20
_MARK_BGR = (220, 70, 0)
_UNINSPECTED_BGR = (74, 216, 255)

Views = Callable[[Box], Planes]  # what the design should look like in a box of the image


@dataclass(frozen=True)
class _Crops:
    box_px: Box
    zoom: tuple[int, int]  # in x and y
    uris: dict[str, str]  # by caption

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self.uris.values()))


class _Entry(NamedTuple):
    result: Result  # with its worst defect first
    overview: str | None
    crops: dict[int, _Crops]  # by the defect's rank


class Report:
    """Keeps results and a bounded number of encoded pictures, never an image."""

    def __init__(self, recipe_summary: str) -> None:
        self._recipe_summary = recipe_summary
        self._entries: list[_Entry] = []
        # A heap of score, −entry and −rank: the mildest defect, and the latest among equals, loses its crops first.
        self._pictured: list[tuple[float, int, int]] = []
        self._crop_bytes = self._overview_bytes = 0

    def add(self, result: Result, image: Image | None, views: Views | None) -> None:
        """`image` is None if it could not be read, and `views` for a recipe without a design."""
        defects = sorted(result.defects, key=lambda defect: -defect.score)
        overview = _overview(image, defects, result.unseen) if image and self._overview_bytes < OVERVIEW_BYTES else None
        self._overview_bytes += len(overview or "")
        self._entries.append(_Entry(replace(result, defects=defects), overview, {}))
        if image is None:
            return
        for rank, defect in enumerate(defects[:PICTURED_AN_IMAGE]):
            if len(self._pictured) == PICTURED_IN_ALL and defect.score <= self._pictured[0][0]:
                return
            crops = self._entries[-1].crops[rank] = _crops(defect, image, views)
            self._crop_bytes += crops.size_bytes
            heapq.heappush(self._pictured, (defect.score, 1 - len(self._entries), -rank))
            while len(self._pictured) > PICTURED_IN_ALL or self._crop_bytes > CROP_BYTES:
                _, minus_entry, minus_rank = heapq.heappop(self._pictured)
                self._crop_bytes -= self._entries[-minus_entry].crops.pop(-minus_rank).size_bytes

    def write(self, path: Path) -> None:
        """An earlier file at `path` stays until the new one is complete."""
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string(Path(__file__).with_suffix(".html.jinja").read_text(encoding="utf-8"))
        page = template.generate(
            recipe_summary=self._recipe_summary,
            entries=self._entries,
            pictured=len(self._pictured),
            limits={"an_image": PICTURED_AN_IMAGE, "in_all": PICTURED_IN_ALL, "megabytes": CROP_BYTES // 10**6},
        )
        fresh = path.parent / f".report-{os.getpid()}.part"
        with naming_the_file(path):
            try:
                with fresh.open("w", encoding="utf-8", errors="replace") as file:  # a file's name may not be UTF-8
                    file.writelines(page)
                fresh.replace(path)
            finally:
                fresh.unlink(missing_ok=True)


def _hatch(pixels: Pixels, parts: list[Unseen], scale: float) -> None:
    stripes = np.indices(pixels.shape[:2]).sum(axis=0) % 8 < 4
    for box in (part.box_px for part in parts):
        where = np.s_[int(box.y * scale) : ceil(box.bottom * scale), int(box.x * scale) : ceil(box.right * scale)]
        pixels[where] = np.where(stripes[where][..., None], _UNINSPECTED_BGR, 0)


def _overview(image: Image, defects: list[Defect], unseen: list[Unseen]) -> str:
    _, rows, columns = image.planes.shape
    scale = min(_OVERVIEW_PX / max(rows, columns), 1)
    size = max(round(columns * scale), 1), max(round(rows * scale), 1)
    small = np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in image.planes])
    pixels = rendered(small, image.mode)
    _hatch(pixels, unseen, scale)
    for number, box in enumerate((defect.box_px for defect in defects), 1):
        left, top = round(box.x * scale) - 4, round(box.y * scale) - 4
        right, bottom = round(box.right * scale) + 4, round(box.bottom * scale) + 4
        for colour, thickness in ((255, 255, 255), 3), (_MARK_BGR, 1):  # a halo, to show on any decor
            cv2.rectangle(pixels, (left, top), (right, bottom), colour, thickness)
        if number <= PICTURED_AN_IMAGE:
            x, y = max(min(left, size[0] - 22), 0), top - 16 if top >= 16 else min(bottom + 2, size[1] - 15)
            cv2.rectangle(pixels, (x, y), (x + 9 * len(str(number)) + 3, y + 14), _MARK_BGR, cv2.FILLED)
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(pixels, str(number), (x + 2, y + 12), font, 0.42, (255, 255, 255), 1, cv2.LINE_AA)
    return data_uri(pixels, "jpeg")


def _crop_box(box: Box, rows: int, columns: int) -> Box:
    """The defect with its context, or the middle of a long one, moved to lie within the image."""
    width, height = (min(side + 2 * _CONTEXT_PX, PATCH_PX) for side in (box.width, box.height))
    if max(width, height) <= _PANEL_PX:
        width = height = max(width, height)
    width, height = min(width, columns), min(height, rows)
    x = min(max(box.x + (box.width - width) // 2, 0), columns - width)
    y = min(max(box.y + (box.height - height) // 2, 0), rows - height)
    return Box(x, y, width, height)


def _crops(defect: Defect, image: Image, views: Views | None) -> _Crops:
    box = _crop_box(defect.box_px, *image.planes.shape[1:])
    panels = compared_panels(replace(image, planes=box.cut(image.planes)), views(box) if views else None, defect.ink)
    # A long defect is widened more than it is lengthened, or a dead nozzle would stay a hairline.
    zoom = max(_PANEL_PX // box.width, 1), max(_PANEL_PX // box.height, 1)
    return _Crops(box, zoom, {caption: data_uri(pixels, "png") for caption, pixels in panels.items()})
