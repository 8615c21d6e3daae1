"""Running a detector so that no failure reads as good."""

import logging
from collections.abc import Sequence
from functools import reduce
from math import isfinite

from acquisition.lifecycle import RareWarnings
from acquisition.patch import Box, Finding, nearest_lock, unseen_in_core
from acquisition.stream.messages import MAX_FINDINGS, Offer, Verdict
from inspector.detectors.base import Assessment, Detector
from inspector.detectors.cascade import CascadeDetector
from inspector.worker.crops import crops_of
from inspector.worker.inbox import Task

_warnings = RareWarnings(logging.getLogger(__name__))


def uninspected(offer: Offer, cause: str) -> Verdict:
    return Verdict(start=offer.start, number=offer.number, uninspected=cause, findings=[])


def _assessed(detector: Detector, batch: Sequence[Task]) -> list[Assessment]:
    """At a start, one search of the design serves a camera's patches. A golden print may have the others elsewhere."""
    hints, first = [task.offer.hint for task in batch], list[Assessment]()
    if isinstance(detector, CascadeDetector) and not any(hints):
        first, own = detector.inspect([batch[0].planes], [None]), batch[0].offer.place
        if (lock := first[0].lock) and lock.sure:
            places = (task.offer.place for task in batch)
            hints = [nearest_lock([(own.box_px, lock)], p.box_px) if p.camera == own.camera else None for p in places]
    return first + detector.inspect([task.planes for task in batch[len(first) :]], hints[len(first) :])


def judge(detector: Detector, batch: Sequence[Task]) -> list[Verdict]:
    try:
        assessments = _assessed(detector, batch)
        return [_verdict(task, assessment, detector) for task, assessment in zip(batch, assessments, strict=True)]
    except Exception as error:  # noqa: BLE001  # whatever went wrong, the patch is uninspected
        _warnings.warn(f"the detector failed: {type(error).__name__}: {error}")
    if len(batch) == 1:
        return [uninspected(batch[0].offer, "detector_error")]
    return [verdict for task in batch for verdict in judge(detector, [task])]  # one bad patch spoils no other


def _verdict(task: Task, assessment: Assessment, detector: Detector) -> Verdict:
    offer = task.offer
    cause = None if isfinite(assessment.score) else "no_score"
    parts = unseen_in_core(assessment.unseen, offer.place.box_px, offer.place.core_px)
    if sum(part.box_px.area for part in parts) == offer.place.core_px.area:
        cause = cause or max(parts, key=lambda part: part.box_px.area).cause
    return Verdict(
        start=offer.start,
        number=offer.number,
        uninspected=cause,
        findings=_fewer(assessment.findings),
        unseen=[] if cause else list(assessment.unseen),
        inks=[] if cause else list(assessment.inks),
        phase=assessment.phase,
        crops=crops_of(task.planes, assessment, detector.comparison if isinstance(detector, CascadeDetector) else None),
        lock=assessment.lock,
    )


def _fewer(findings: list[Finding]) -> list[Finding]:
    """In a flood, one box stands for all the weakest findings."""
    if len(findings) <= MAX_FINDINGS:
        return findings
    ranked = sorted(findings, key=lambda finding: -finding.score)
    kept, rest = ranked[: MAX_FINDINGS - 1], ranked[MAX_FINDINGS - 1 :]
    return [*kept, rest[0].model_copy(update={"box_px": reduce(Box.union, (finding.box_px for finding in rest))})]
