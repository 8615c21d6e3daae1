"""Pictures of a patch's strongest findings, for the record."""

from acquisition.patch import PATCH_PX, Box, Finding, Planes
from acquisition.stream.messages import MAX_CROPS, Crop, Evidence
from inspector.detectors.base import Assessment
from inspector.detectors.comparison.design import Pose
from inspector.detectors.comparison.detector import Comparison
from inspector.pictures import crop_picture

CONTEXT_PX, LONGEST_PX = 20, 128


def _around(box: Box) -> Box:
    """The finding with its context, or the middle of a long one."""
    width, height = (min(side + 2 * CONTEXT_PX, LONGEST_PX) for side in (box.width, box.height))
    x = min(max(box.x + (box.width - width) // 2, 0), PATCH_PX - width)
    y = min(max(box.y + (box.height - height) // 2, 0), PATCH_PX - height)
    return Box(x, y, width, height)


def _crop(planes: Planes, finding: Finding, assessment: Assessment, comparison: Comparison | None) -> Crop:
    box, own, lock = _around(finding.box_px), finding.box_px, assessment.lock
    if not (comparison and lock):
        return Crop(box_px=box, png=crop_picture([box.cut(planes)]))
    design = comparison.picture(lock.moved(box.x, box.y), box.height, box.width)
    faint = next((each for each in assessment.faint if each.finding.box_px == own), None)
    evidence = Evidence(
        peak=faint.peak if faint else finding.score,
        design_mm=comparison.design.place_mm(Pose.of(lock), own.x + own.width / 2, own.y + own.height / 2),
        crop=faint.crop.tobytes() if faint else b"",
    )
    return Crop(box_px=box, png=crop_picture([box.cut(planes), design]), evidence=evidence)


def crops_of(planes: Planes, assessment: Assessment, comparison: Comparison | None) -> list[Crop]:
    strongest = sorted(assessment.findings, key=lambda finding: -finding.score)[:MAX_CROPS]
    return [_crop(planes, finding, assessment, comparison) for finding in strongest]
