"""The line's defects: findings merged, graded and given their picture."""

from collections.abc import Sequence

from acquisition.patch import Box
from acquisition.stream.messages import LateFindings, Result
from inspector.config import LineConfig
from inspector.line.grading import Recurrence, severity
from inspector.line.merging import Defect, Merger
from inspector.line.plan import Plan
from inspector.outputs.events import DefectEvent, to_mm
from inspector.store.batch import Batch, CropRow

MERGE_BEHIND_PX = 32_768  # defects stay open this far behind the cleared position, for late findings to join
_MAX_MERGE_CELLS = 200_000  # about 200 MB


class Defects:
    def __init__(self, config: LineConfig, plan: Plan, last_id: int) -> None:
        self.count = 0  # since the start
        self._heads, self._plan, self._mm_per_px = config.heads, plan, config.rig.um_per_px / 1000
        self.merger, self._recurrence = Merger(last_id), Recurrence(self._mm_per_px)

    def start_over(self) -> None:
        self.merger, self._recurrence = Merger(self.merger.last_id), Recurrence(self._mm_per_px)

    def add(self, sightings: Sequence[Result | LateFindings], cleared_px: int, batch: Batch) -> list[DefectEvent]:
        changes = self.merger.add((each.place.box_px, finding) for each in sightings for finding in each.findings)
        crops = [
            CropRow(
                0, crop.box_px.moved(*each.place.box_px[:2]), crop.png, getattr(each, "recipe", None), crop.evidence
            )
            for each in sightings
            for crop in each.crops
        ]
        events = []
        for defect, opened, absorbed_ids in changes:
            self.count += opened - len(absorbed_ids)
            events.append(self._event(defect, opened, absorbed_ids))
            batch.roll_defects += [(roll.id, defect.id) for _, roll in self._plan.rolls.over(defect.box_px)]
            if opened and (showing := [crop for crop in crops if crop.box_px.near(defect.box_px)]):
                nearest = min(showing, key=lambda crop: _apart(crop.box_px, defect.box_px))
                batch.crops.append(nearest._replace(defect=defect.id))
        if changes:
            self.merger.forget(cleared_px - MERGE_BEHIND_PX, _MAX_MERGE_CELLS)
        batch.events += events
        return events

    def _event(self, defect: Defect, opened: bool, absorbed_ids: list[int]) -> DefectEvent:
        nozzle = self._heads.nozzle(defect.design_x_mm) if self._heads and defect.design_x_mm is not None else None
        return DefectEvent(
            **vars(defect),
            box_mm=to_mm(defect.box_px, self._mm_per_px),
            opened=opened,
            absorbed_ids=absorbed_ids,
            severity=severity(defect, self._mm_per_px),
            head=nozzle.head if nozzle else None,
            nozzle=nozzle.number if nozzle else None,
            recurs_mm=self._recurrence.distance_mm(defect, opened),
            roll=self._plan.rolls.at(defect.box_px.bottom - 1).id,
        )


def _apart(one: Box, other: Box) -> int:
    return abs(one.x + one.right - other.x - other.right) + abs(one.y + one.bottom - other.y - other.bottom)
