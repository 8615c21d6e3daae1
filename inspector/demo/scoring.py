"""Comparing what the line reported with what the virtual press printed."""

from collections.abc import Sequence
from typing import NamedTuple

from acquisition.patch import Box
from acquisition.simulator.truth import TrueDefect

SLACK_PX = 4
LOOSEST_PX = 64  # a box larger than twice the defect plus this does not locate it


class Tally(NamedTuple):
    injected: list[TrueDefect]
    missed: list[TrueDefect]
    false_alarms: list[Box]


def locates(report: Box, defect: Box) -> bool:
    tight = report.width <= 2 * defect.width + LOOSEST_PX and report.height <= 2 * defect.height + LOOSEST_PX
    return tight and report.near(defect, SLACK_PX)


def tally(reports: Sequence[Box], truth: Sequence[TrueDefect], end_mm: float, mm_per_px: float) -> Tally:
    """Defects count as injected once they have wholly passed the cameras, which is at `end_mm`."""
    boxes = {defect: Box(*(round(mm / mm_per_px) for mm in defect.box_mm)) for defect in truth}
    injected = [defect for defect in truth if defect.box_mm[1] + defect.box_mm[3] <= end_mm]
    return Tally(
        injected,
        [defect for defect in injected if not any(locates(report, boxes[defect]) for report in reports)],
        [report for report in reports if not any(locates(report, box) for box in boxes.values())],
    )
