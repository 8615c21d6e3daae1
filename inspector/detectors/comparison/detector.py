"""The comparison of one patch, from its lock to its findings."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from acquisition.patch import INKS, Box, Finding, Lock, Planes, to_planes
from inspector.detectors.base import Assessment
from inspector.detectors.comparison.agreement import agreement
from inspector.detectors.comparison.alignment import REACH_PX, Alignment, align
from inspector.detectors.comparison.arrays import Floats, floats, shrunk
from inspector.detectors.comparison.baseline import Baseline
from inspector.detectors.comparison.design import Design, Pose
from inspector.detectors.comparison.line_work import LEAST_SPREAD_SHARE, ragged_edge_levels, within_a_pixel
from inspector.detectors.comparison.naming import name_findings
from inspector.detectors.comparison.printing import MARGIN_PX, inside
from inspector.detectors.comparison.scales import Survey, survey
from inspector.detectors.comparison.whole_patch import whole_patch_findings

CLEAR_LEAD = 1.1  # in misfit, of the best place over the next
WRONG_DESIGN_SCORE = 100.0


class Match(NamedTuple):
    alignment: Alignment
    fits: bool  # nothing speaks against this place
    sure: bool  # and no other place would do


@dataclass(frozen=True)
class Comparison:
    design: Design
    baseline: Baseline
    um_per_px: float
    false_alarms: float
    min_size_mm: float = 0

    def _at(self, patch: Floats, pose: Pose) -> Match:
        alignment = align(patch, self.design, self.baseline.printing, pose)
        verdict = agreement(patch.sum(axis=0), inside(alignment.predicted).sum(axis=0))
        return Match(alignment, verdict != "not shown", verdict == "shown")

    def _search(self, patch: Floats) -> Match:
        matches = [self._at(patch, pose) for pose in self.design.search(patch)]
        if len(matches) == 1:
            return matches[0]
        misfits = [
            sum(float(np.square(shrunk(plane, 4, 4)).mean()) for plane in patch - match.alignment.expected())
            for match in matches
        ]
        ranked = sorted(zip(misfits, matches, strict=True), key=lambda pair: (not pair[1].fits, pair[0]))
        least, best = ranked[0]
        rivals = [
            match
            for misfit, match in ranked
            if misfit <= CLEAR_LEAD * least + 0.01
            and self.design.apart_px(match.alignment.pose, best.alignment.pose) > REACH_PX
        ]
        return best._replace(sure=best.sure and not rivals)

    def match(self, patch: Floats, hint: Lock | None) -> Match:
        """At the hint, unless the patch does not fit there and surely lies elsewhere, as after a splice."""
        if hint is None or len(hint.ink_shifts_px) != len(patch):
            return self._search(patch)
        hinted = self._at(patch, Pose.of(hint))
        if hinted.fits:
            return hinted._replace(sure=True)
        found = self._search(patch)
        return found if found.sure else hinted

    def survey(self, patch: Floats, alignment: Alignment) -> Survey:
        expected = alignment.expected()
        expected.clip(0, 255, out=expected)
        limits = self.baseline.limits(self.false_alarms, self.um_per_px)
        if edge_levels := ragged_edge_levels(patch, expected):
            expected = within_a_pixel(patch, expected)
            limits = limits._replace(
                edge_errors=[0] * len(limits.edge_errors), least_spread_levels=LEAST_SPREAD_SHARE * edge_levels
            )
        if not self.design.repeats:
            np.copyto(expected, patch, where=self.design.just_outside(alignment.pose, *patch.shape[1:]))
        return survey(patch - expected, expected, alignment.noise_levels, limits)

    def assess(self, planes: Planes, hint: Lock | None) -> Assessment:
        patch, whole = floats(planes), Box(0, 0, planes.shape[2], planes.shape[1])
        alignment, fits, sure = self.match(patch, hint)
        if not fits:
            wrong = Finding(box_px=whole, ink=None, kind="wrong_design", score=WRONG_DESIGN_SCORE)
            return Assessment(WRONG_DESIGN_SCORE, [wrong])
        lock = alignment.pose.lock() if sure else None
        if findings := whole_patch_findings(alignment, whole, self.baseline.taught, self.um_per_px):
            return Assessment(max(finding.score for finding in findings), findings, lock)
        found = self.survey(patch, alignment)
        if found.scores is None or not math.isfinite(found.score):
            return Assessment(found.score, [], lock)
        findings = name_findings(found.residual, found.expected, found.evidence, found.scores)
        findings = [
            self._on_the_design(finding, found, alignment.pose)
            for finding in findings
            if self._large_enough(finding.box_px, whole)
        ]
        return Assessment(max((finding.score for finding in findings), default=1.0), findings, lock)

    def picture(self, lock: Lock, rows: int, columns: int) -> Planes:
        """The design as the cameras should see it."""
        design = self.design.sample(Pose.of(lock), rows, columns, MARGIN_PX)
        return to_planes(inside(self.baseline.printing.predict(design)))

    def _on_the_design(self, finding: Finding, found: Survey, pose: Pose) -> Finding:
        """The web wanders under the cameras, but a nozzle always prints the same column of the design."""
        if finding.kind != "nozzle":
            return finding
        box, ink = finding.box_px, INKS.index(finding.ink) if finding.ink else 0
        lack = -found.residual[ink, box.y : box.bottom, box.x : box.right].mean(axis=0)
        weights = (lack - 0.3 * lack.max()).clip(min=0) + 1e-6
        place = np.array([np.average(np.arange(box.x, box.right), weights=weights), box.y + (box.height - 1) / 2])
        column = pose.matrix[0] @ [*(place + pose.ink_shifts_px[ink]), 1] % self.design.planes.shape[2]
        return finding.model_copy(
            update={"design_x_mm": round(column * self.um_per_px / self.design.scale[0] / 1000, 4)}
        )

    def _large_enough(self, box: Box, whole: Box) -> bool:
        """What touches the patch's edge may go on beyond it."""
        cut_off = min(box.x, box.y, whole.right - box.right, whole.bottom - box.bottom) == 0
        return cut_off or max(box.width, box.height) * self.um_per_px >= 1000 * self.min_size_mm


class ComparisonDetector:
    """Each thread takes a whole patch."""

    def __init__(self, comparison: Comparison, threads: int) -> None:
        self.comparison = comparison
        self.batch_size = 2 * threads
        self._threads = ThreadPoolExecutor(threads, "comparison")

    def inspect(self, patches: Sequence[Planes], hints: Sequence[Lock | None]) -> list[Assessment]:
        return list(self._threads.map(self.comparison.assess, patches, hints))
