"""Which defects lie where on the web."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, floor, inf, log

import numpy as np

from acquisition.patch import INKS, Box
from acquisition.simulator.defects import KINDS, Flaw, Site
from acquisition.simulator.randomness import generator
from acquisition.simulator.settings import CLEARANCE_MM, WEB_WIDE_KINDS, DefectKind, PressSettings
from acquisition.simulator.truth import TrueDefect
from acquisition.simulator.web import Web

_TRIES = 24  # places for one kind, before the next kind takes its slot
_SAMPLE_PX = 512  # the contrast of a web-wide defect is judged on a square of this side


@dataclass(frozen=True)
class Scheduled:
    kind: DefectKind
    ink: int
    flaw: Flaw

    def truth(self, mm_per_px: float) -> TrueDefect:
        x, y, width, height = (round(length * mm_per_px, 6) for length in self.flaw.box)
        size_mm = height if self.kind in WEB_WIDE_KINDS else max(width, height)
        return TrueDefect(
            kind=self.kind, ink=INKS[self.ink], box_mm=(x, y, width, height), size_mm=size_mm, nozzle=self.flaw.nozzle
        )


class Schedule:
    """The placed defects, and one random defect in each slot of `spacing_mm` along the web."""

    def __init__(self, settings: PressSettings, web: Web) -> None:
        self._settings, self._web = settings, web
        self._clearance_px = ceil(CLEARANCE_MM / settings.mm_per_px)
        length_mm = settings.loop.captures * settings.capture_pitch_mm if settings.loop else settings.length_mm
        self._end_px = (length_mm or inf) / settings.mm_per_px
        self._placed = lru_cache(maxsize=256 + len(settings.defects.placed))(self._place)
        self._in_slot = lru_cache(maxsize=256)(self._draw)

    def between(self, start_px: float, end_px: float) -> list[Scheduled]:
        """The defects that reach into this length of web, in order along it."""
        end_px = min(end_px, self._end_px)
        found = list(self._placed_around(start_px, end_px))
        spacing_mm = self._settings.defects.spacing_mm
        if spacing_mm is not None and not self._settings.bare_paper:
            slot_px = spacing_mm / self._settings.mm_per_px
            slots = range(max(0, floor(start_px / slot_px)), ceil(end_px / slot_px))
            found += filter(None, (self._in_slot(slot, slot_px) for slot in slots))
        found = [defect for defect in found if defect.flaw.box.y < end_px and start_px < defect.flaw.box.bottom]
        return sorted(found, key=lambda defect: defect.flaw.box.y)

    def _placed_around(self, start_px: float, end_px: float) -> Iterator[Scheduled]:
        """Includes all that reach into this length of web."""
        mm_per_px = self._settings.mm_per_px
        for index, defect in enumerate(self._settings.defects.placed):
            turns = range(1)
            if defect.repeat_mm:  # none is longer than its repeat, so one more turn each way is enough
                first, last = ((px * mm_per_px - defect.y_mm) / defect.repeat_mm for px in (start_px, end_px))
                turns = range(floor(max(first, 0)), ceil(last) + 1)
            yield from (self._placed(index, turn) for turn in turns)

    def _place(self, index: int, turn: int) -> Scheduled:
        defect, mm_per_px = self._settings.defects.placed[index], self._settings.mm_per_px
        ink = INKS.index(defect.ink)
        x, first_y, size = (length / mm_per_px for length in (defect.x_mm, defect.y_mm, defect.size_mm))
        y = first_y + turn * (defect.repeat_mm or 0) / mm_per_px
        if turn and (nozzle := self._placed(index, 0).flaw.nozzle) is not None:  # the same one, wherever it now prints
            x = float(self._web.track_px(ink, nozzle, y)) + 0.5
        random = generator(self._settings.seed, "placed defect", index)
        site = Site(self._web, ink, x, y, max(1, round(size)), random, defect)
        return Scheduled(defect.kind, ink, KINDS[defect.kind].make(site))

    def _draw(self, slot: int, slot_px: float) -> Scheduled | None:
        random = generator(self._settings.seed, "random defect", slot)
        top = ceil(slot * slot_px + self._clearance_px / 2)
        bottom = floor((slot + 1) * slot_px - self._clearance_px / 2)
        room = Box(0, top, self._settings.web_width_px, bottom - top)
        kinds = self._settings.defects.kinds
        for attempt in range(_TRIES * len(kinds)):
            defect = self._propose(kinds[(slot + attempt // _TRIES) % len(kinds)], room, random)
            if self._suits(defect, room):
                return defect if defect.flaw.box.bottom <= self._end_px else None
        return None

    def _propose(self, kind: DefectKind, room: Box, random: np.random.Generator) -> Scheduled:
        least_mm, most_mm = self._sizes_mm(kind)
        size_mm = np.exp(random.uniform(log(least_mm), log(most_mm))) * KINDS[kind].elongation
        size_px = max(1, min(ceil(size_mm / self._settings.mm_per_px), room.height))
        x = random.uniform(room.x, room.right)
        y = room.y + size_px / 2 + random.random() * (room.height - size_px)
        ink = INKS.index(KINDS[kind].inks[random.integers(len(KINDS[kind].inks))])
        return Scheduled(kind, ink, KINDS[kind].make(Site(self._web, ink, x, y, size_px, random)))

    def _sizes_mm(self, kind: DefectKind) -> tuple[float, float]:
        return KINDS[kind].sizes_mm or (self._settings.defects.min_size_mm, self._settings.defects.max_size_mm)

    def _suits(self, defect: Scheduled, room: Box) -> bool:
        box = part = defect.flaw.box
        if defect.kind in WEB_WIDE_KINDS:
            width, height = min(box.width, _SAMPLE_PX), min(box.height, _SAMPLE_PX)
            part = Box((box.width - width) // 2, box.y, width, height)
        placed = self._placed_around(box.y - self._clearance_px, box.bottom + self._clearance_px)
        least_contrast = self._settings.defects.min_contrast * KINDS[defect.kind].contrast_share
        return (
            room.union(box) == room
            and defect.truth(self._settings.mm_per_px).size_mm >= self._sizes_mm(defect.kind)[0]
            and not any(box.near(other.flaw.box, self._clearance_px) for other in placed)
            and defect.flaw.contrast(part, self._web.coverage(defect.ink, part)) >= least_contrast
        )
