"""The comparison of one patch, from its lock to its findings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from acquisition.patch import INKS, PATCH_PX, Box, Finding, InkReading, Lock, Planes, Unseen, to_planes
from inspector.detectors.base import Assessment, Suspect
from inspector.detectors.comparison.agreement import SURE_ERRORS
from inspector.detectors.comparison.alignment import MOST_ROUNDS, align
from inspector.detectors.comparison.baseline import Baseline, Grain
from inspector.detectors.comparison.crops import crop
from inspector.detectors.comparison.design import Design, Pose
from inspector.detectors.comparison.fit import GAIN, SHIFT_X
from inspector.detectors.comparison.locking import Located, Locator
from inspector.detectors.comparison.printing import MARGIN_PX, inside
from inspector.detectors.comparison.scales import Limits
from inspector.detectors.comparison.searching import LargeOverview, Overview, overview_of
from inspector.detectors.comparison.stretches import faulty_stretch
from inspector.detectors.comparison.trial import Trial
from inspector.detectors.comparison.whole_patch import out_of_focus, register_px
from inspector.detectors.comparison.zones import FAR_PX

WRONG_DESIGN_SCORE = 100.0
LEAST_TELLING_SHARE = 0.9
MOST_REGISTER_ERROR_PX = 1.1  # 0.75 of it is common to all inks; one that shows nothing has 1.5
MOST_TEACHABLE_SCORE, MOST_FAINT = 4.0, 8  # no second stage is ever taught to overturn a stronger finding
LEAST_GRAIN, MOST_GRAIN = 0.5, 2  # against the good prints'. Blur wipes out grain, even where the design is flat


class Compared(NamedTuple):
    assessment: Assessment  # without the suspects
    suspects: Sequence[Suspect] = ()


@dataclass(frozen=True)
class Comparison:
    design: Design
    baseline: Baseline
    false_alarms: float
    min_size_mm: float = 0
    borderline: tuple[float, float] = (1, 1)  # the scores between which a finding is only a suspect

    @cached_property
    def limits(self) -> Limits:
        return self.baseline.limits(self.false_alarms, self.design.um_per_px)._replace(least_score=self.borderline[0])

    @cached_property
    def _overview(self) -> Overview | LargeOverview:
        return overview_of(self.design)

    def locate(self, planes: Planes, hint: Lock | None) -> Located:
        patch = np.require(planes, np.uint8, ["C", "W"])  # the kernels are compiled for one kind of array
        return Locator(self.design, self._overview, patch, partial(self._try_at, patch)).locate(hint)

    def compare(self, planes: Planes, hint: Lock | None) -> Compared:
        trial, certainty, lock = self.locate(planes, hint)
        unseen = trial.alignment.zoning.unseen
        lost = hint is None and self._may_be_hidden
        if lost and trial.faults and trial.alignment.zoning.compared_share < LEAST_TELLING_SHARE:
            certainty, lock = "wrong", None  # it only resembles the little that is compared there
        if certainty == "wrong" and not lost:
            wrong = Finding(box_px=trial.whole, ink=None, kind="wrong_design", score=WRONG_DESIGN_SCORE)
            return Compared(Assessment(WRONG_DESIGN_SCORE, [wrong]))
        if certainty in ("wrong", "torn"):
            return Compared(Assessment(0, [], lock, [Unseen(box_px=trial.whole, cause="no_lock")]))
        if trial.hidden:
            largest = max(unseen, key=lambda part: part.box_px.area)
            return Compared(Assessment(0, [], lock, [largest.model_copy(update={"box_px": trial.whole}), *unseen]))
        if not np.isfinite(trial.alignment.fit.terms).all():
            return Compared(Assessment(math.nan, []))
        grain = self.baseline.grain_share(Grain.of(trial.alignment.fit))
        if out_of_focus(trial.alignment.fit, self.baseline.taught) or (grain < LEAST_GRAIN and not trial.faults):
            return Compared(Assessment(0, [], lock, [Unseen(box_px=trial.whole, cause="out_of_focus")]))
        findings, faint = self._judged(trial, certainty == "sure")
        findings = findings + [each.finding for each in faint if each.peak >= self.borderline[1]]
        suspects = [each for each in faint if each.peak < self.borderline[1]]
        if not (trial.faults or math.isfinite(trial.survey.score)):
            return Compared(Assessment(math.nan, [], lock))
        if grain > MOST_GRAIN and not findings:  # thresholds rise with the noise, beyond what `teach` promised
            return Compared(Assessment(0, [], lock, [Unseen(box_px=trial.whole, cause="noisy")]))
        score = max(finding.score for finding in findings) if findings else min(trial.survey.score, 1)
        phase = self.design.phase(trial.pose) if certainty == "sure" else None
        return Compared(Assessment(score, findings, lock, unseen, self._readings(trial), phase, faint), suspects)

    def picture(self, lock: Lock, rows: int, columns: int) -> Planes:
        """The design as the cameras should see it."""
        design = self.design.sample(Pose.of(lock), rows, columns, MARGIN_PX)
        return to_planes(inside(self.baseline.printing.predict(design)))

    def _try_at(self, patch: Planes, pose: Pose, rounds: int = MOST_ROUNDS) -> Trial:
        alignment = align(patch, self.design, self.baseline.printing, pose, rounds)
        return Trial(patch, alignment, self.design, self.limits, self.baseline)

    def _judged(self, trial: Trial, placed: bool) -> tuple[list[Finding], list[Suspect]]:
        if trial.faults:
            return trial.faults, []
        if stretch := faulty_stretch(trial, self.design):
            return self._around(stretch, trial, placed)
        findings, suspects = [], list[Suspect]()
        for finding, peak in trial.named:
            if self._large_enough(finding.box_px, trial.whole):
                finding = self._on_the_design(finding, trial) if placed else finding
                most = MOST_TEACHABLE_SCORE if len(suspects) < MOST_FAINT else self.borderline[1]
                if peak < most and finding.kind not in ("nozzle", "banding"):
                    suspects.append(Suspect(finding, peak, crop(trial.patch, trial.survey, finding.box_px)))
                else:
                    findings.append(finding)
        return findings, suspects

    def _around(self, stretch: Finding, trial: Trial, placed: bool) -> tuple[list[Finding], list[Suspect]]:
        """What lies on either side of a faulty stretch is fitted and judged anew."""
        findings, suspects = [stretch], list[Suspect]()
        for part in trial.whole.without(stretch.box_px):
            pose = Pose.of(trial.pose.lock().moved(part.x, part.y))
            own = self._judged(self._try_at(np.ascontiguousarray(part.cut(trial.patch)), pose), placed)
            findings += [finding.moved(part.x, part.y) for finding in own[0]]
            suspects += [suspect._replace(finding=suspect.finding.moved(part.x, part.y)) for suspect in own[1]]
        return findings, suspects

    @cached_property
    def _may_be_hidden(self) -> bool:
        """Whether a patch of the right design could show mostly what the recipe does not hold."""
        zones = self.design.zones
        large = ((zones.sizes_px / self.design.scale).min(axis=1) >= PATCH_PX / 4) & (zones.sizes_px < FAR_PX).all(
            axis=1
        )
        hidden = any(zone.treatment != "compared" for zone, big in zip(zones.all, large, strict=True) if big)
        return hidden or self.design.edges[1] == "unknown"

    def _readings(self, trial: Trial) -> list[InkReading]:
        fit = trial.alignment.fit
        means = np.array([trial.alignment.coverages, fit.tones[1] / 255, fit.seen_levels / 255]).T.clip(0, 1).round(4)
        gains = ((fit.terms[:, GAIN] + SURE_ERRORS * fit.errors[:, GAIN]) / 100).round(3).tolist()
        shown = (fit.errors[:, SHIFT_X:].max(axis=1) < MOST_REGISTER_ERROR_PX).tolist()
        registers = register_px(trial.pose).round(2).tolist()
        return [
            InkReading(design=design, expected=expected, seen=seen, most_gain=gain, register_px=at if sure else None)
            for (design, expected, seen), gain, at, sure in zip(means.tolist(), gains, registers, shown, strict=True)
        ]

    def _on_the_design(self, finding: Finding, trial: Trial) -> Finding:
        """The web wanders under the cameras, but a nozzle always prints the same column of the design."""
        if finding.kind != "nozzle":
            return finding
        box, ink, pose = finding.box_px, INKS.index(finding.ink) if finding.ink else 0, trial.pose
        lack = (trial.survey.expected[ink, box.y : box.bottom, box.x : box.right] - box.cut(trial.patch)[ink]).mean(0)
        weights = (lack - 0.3 * lack.max()).clip(min=0) + 1e-6
        place = np.array([np.average(np.arange(box.x, box.right), weights=weights), box.y + (box.height - 1) / 2])
        design_x_mm, _ = self.design.place_mm(pose, *(place + pose.ink_shifts_px[ink]))
        return finding.model_copy(update={"design_x_mm": design_x_mm})

    def _large_enough(self, box: Box, whole: Box) -> bool:
        """What touches the patch's edge may go on beyond it."""
        cut_off = min(box.x, box.y, whole.right - box.right, whole.bottom - box.bottom) == 0
        return cut_off or max(box.width, box.height) * self.design.um_per_px >= 1000 * self.min_size_mm
