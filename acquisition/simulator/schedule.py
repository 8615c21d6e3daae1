"""Which defects lie where on the web."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil, floor, inf, log

import numpy as np

from acquisition.patch import INKS, Box
from acquisition.simulator.defects import KINDS, Flaw, Site
from acquisition.simulator.randomness import generator
from acquisition.simulator.settings import CLEARANCE_MM, DefectKind, PlacedDefect, PressSettings
from acquisition.simulator.truth import TrueDefect
from acquisition.simulator.web import Web

_TRIES = 24  # places for one kind, before the next kind takes its slot


@dataclass(frozen=True)
class Scheduled:
    kind: DefectKind
    ink: int
    flaw: Flaw

    def truth(self, mm_per_px: float) -> TrueDefect:
        x, y, width, height = (round(length * mm_per_px, 6) for length in self.flaw.box)
        return TrueDefect(kind=self.kind, ink=INKS[self.ink], box_mm=(x, y, width, height), size_mm=max(width, height))


class Schedule:
    """The placed defects, and one random defect in each slot of `spacing_mm` along the web."""

    def __init__(self, settings: PressSettings, web: Web) -> None:
        self._settings, self._web = settings, web
        self._clearance_px = ceil(CLEARANCE_MM / settings.mm_per_px)
        self._end_px = (settings.length_mm or inf) / settings.mm_per_px
        self._placed = [self._place(index, defect) for index, defect in enumerate(settings.defects.placed)]
        self._in_slot = lru_cache(maxsize=256)(self._draw)

    def between(self, start_px: float, end_px: float) -> list[Scheduled]:
        """The defects that reach into this length of web, in order along it."""
        end_px = min(end_px, self._end_px)
        found = list(self._placed)
        spacing_mm = self._settings.defects.spacing_mm
        if spacing_mm is not None and not self._settings.bare_paper:
            slot_px = spacing_mm / self._settings.mm_per_px
            slots = range(max(0, floor(start_px / slot_px)), ceil(end_px / slot_px))
            found += filter(None, (self._in_slot(slot, slot_px) for slot in slots))
        found = [defect for defect in found if defect.flaw.box.y < end_px and start_px < defect.flaw.box.bottom]
        return sorted(found, key=lambda defect: defect.flaw.box.y)

    def _place(self, index: int, defect: PlacedDefect) -> Scheduled:
        x, y, size = (length / self._settings.mm_per_px for length in (defect.x_mm, defect.y_mm, defect.size_mm))
        random = generator(self._settings.seed, "placed defect", index)
        site = Site(self._web, INKS.index(defect.ink), x, y, max(1, round(size)), random)
        return Scheduled(defect.kind, site.ink, KINDS[defect.kind].make(site))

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
        wanted = self._settings.defects
        size_mm = np.exp(random.uniform(log(wanted.min_size_mm), log(wanted.max_size_mm))) * KINDS[kind].elongation
        size_px = max(1, min(ceil(size_mm / self._settings.mm_per_px), room.height))
        x = random.uniform(room.x, room.right)
        y = room.y + size_px / 2 + random.random() * (room.height - size_px)
        ink = INKS.index(KINDS[kind].inks[random.integers(len(KINDS[kind].inks))])
        return Scheduled(kind, ink, KINDS[kind].make(Site(self._web, ink, x, y, size_px, random)))

    def _suits(self, defect: Scheduled, room: Box) -> bool:
        box, wanted = defect.flaw.box, self._settings.defects
        return (
            room.union(box) == room
            and defect.truth(self._settings.mm_per_px).size_mm >= wanted.min_size_mm
            and not any(box.near(other.flaw.box, self._clearance_px) for other in self._placed)
            and defect.flaw.contrast(self._web.coverage(defect.ink, box)) >= wanted.min_contrast
        )
