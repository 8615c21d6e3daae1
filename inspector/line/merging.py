"""Findings to defects, across patches and cameras. Files and the live line share this."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from acquisition.patch import Box, Finding, Ink, Kind

JOIN_GAP_PX = 8
WHOLE_PATCH_KINDS = ("wrong_design", "misregistration", "drift")

# The web is a sparse grid of cells. A cell holds one bit mask for each defect in it, so a new finding is compared
# with a defect's real shape instead of its bounding box, at a cost that does not grow with the findings before it.
_CELL_PX = 64
_ONE_BIT_A_ROW = [sum(1 << row * _CELL_PX for row in range(rows)) for rows in range(_CELL_PX + 1)]


@dataclass(frozen=True)
class Defect:
    id: int
    box_px: Box
    ink: Ink | None
    kind: Kind
    score: float
    contrast: float | None = None
    design_x_mm: float | None = None


class Change(NamedTuple):
    defect: Defect
    opened: bool
    absorbed_ids: list[int]  # earlier defects that turned out to be part of this one


@dataclass(eq=False)
class _Track:
    """A node of a union-find forest; the root holds the defect."""

    defect: Defect
    parent: "_Track | None" = None

    def root(self) -> "_Track":
        track = self
        while track.parent:
            track.parent = track.parent.parent or track.parent
            track = track.parent
        return track


def _masks(box: Box) -> Iterator[tuple[tuple[int, int], int]]:
    """The row and column of each cell under the box, with the box's pixels in it."""
    for row in range(box.y // _CELL_PX, (box.bottom - 1) // _CELL_PX + 1):
        top, bottom = max(box.y - row * _CELL_PX, 0), min(box.bottom - row * _CELL_PX, _CELL_PX)
        rows = _ONE_BIT_A_ROW[bottom - top] << top * _CELL_PX
        for column in range(box.x // _CELL_PX, (box.right - 1) // _CELL_PX + 1):
            left, right = max(box.x - column * _CELL_PX, 0), min(box.right - column * _CELL_PX, _CELL_PX)
            yield (row, column), (rows << right) - (rows << left)


def _joined(kept: Defect, other: Defect) -> Defect:
    box = kept.box_px.union(other.box_px)

    def claim(defect: Defect) -> tuple[bool, bool, float]:
        """Where a long fault begins or ends, a patch shows only a piece, which must not name it."""
        return defect.kind in WHOLE_PATCH_KINDS, defect.kind == "nozzle" and box.height > 8 * box.width, defect.score

    return replace(max(kept, other, key=claim), id=kept.id, score=max(kept.score, other.score), box_px=box)


class Merger:
    """Joins findings that lie within `JOIN_GAP_PX` of each other, in whatever order they come."""

    def __init__(self, last_id: int = 0) -> None:
        self.last_id = last_id
        self._cells: OrderedDict[tuple[int, int], dict[_Track, int]] = OrderedDict()

    def __len__(self) -> int:
        """How many cells are remembered."""
        return len(self._cells)

    def add(self, findings: Iterable[tuple[Box, Finding]]) -> list[Change]:
        """Takes findings, each with its patch's box. Gives one change for each defect that opened or changed."""
        before: dict[_Track, Defect | None] = {}
        for patch_box, finding in findings:
            box = finding.box_px.moved(patch_box.x, patch_box.y)
            seen = Defect(0, box, finding.ink, finding.kind, finding.score, finding.contrast, finding.design_x_mm)
            tracks = sorted(self._near(box), key=lambda track: track.defect.id)
            for track in tracks:
                before.setdefault(track, track.defect)
            if tracks:
                oldest = tracks[0]
                for track in tracks[1:]:
                    track.parent = oldest
                    oldest.defect = _joined(oldest.defect, track.defect)
                oldest.defect = _joined(oldest.defect, seen)
            else:
                self.last_id += 1
                oldest = _Track(replace(seen, id=self.last_id))
                before[oldest] = None
            self._paint(oldest, box)

        absorbed: dict[_Track, list[int]] = {}
        for track, known in before.items():
            if track.parent and known:
                absorbed.setdefault(track.root(), []).append(known.id)
        return [
            Change(track.defect, known is None, absorbed.get(track, []))
            for track, known in before.items()
            if not track.parent and (track.defect != known or track in absorbed)
        ]

    def restore(self, defect: Defect, from_y_px: int) -> None:
        """Its shape is no longer known, so its box stands in, from this row on."""
        box = defect.box_px
        top = max(box.y, from_y_px)
        self._paint(_Track(defect), Box(box.x, top, box.width, box.bottom - top))

    def _paint(self, track: _Track, box: Box) -> None:
        for key, mask in _masks(box):
            cell = self._cells.setdefault(key, {})
            cell[track] = cell.get(track, 0) | mask
            self._cells.move_to_end(key)

    def forget(self, before_y_px: int, most_cells: int) -> None:
        """Bounds memory on an endless web. Nothing joins what was forgotten."""
        while self._cells:
            row, _ = next(iter(self._cells))
            if (row + 1) * _CELL_PX > before_y_px and len(self._cells) <= most_cells:
                return
            self._cells.popitem(last=False)

    def _near(self, box: Box) -> set[_Track]:
        reach = Box(box.x - JOIN_GAP_PX, box.y - JOIN_GAP_PX, box.width + 2 * JOIN_GAP_PX, box.height + 2 * JOIN_GAP_PX)
        return {
            track.root()
            for key, mask in _masks(reach)
            for track, pixels in self._cells.get(key, {}).items()
            if pixels & mask
        }


def merge_findings(findings: Iterable[tuple[Box, Finding]]) -> list[Defect]:
    """The defects of one image, strongest first. Each finding comes with its patch's box."""
    return sorted((change.defect for change in Merger().add(findings)), key=lambda defect: -defect.score)
