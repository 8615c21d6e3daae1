"""One patch held against one place of the design."""

import cv2
import numpy as np

from acquisition.kernels import F
from acquisition.patch import Box, Finding, Planes
from inspector.detectors.comparison.agreement import Agreement, agreement
from inspector.detectors.comparison.alignment import LEAST_COMPARED_SHARE, Alignment
from inspector.detectors.comparison.arrays import Floats, floats, halved, typical_size
from inspector.detectors.comparison.baseline import Baseline
from inspector.detectors.comparison.dashes import with_dashes_joined
from inspector.detectors.comparison.design import Design
from inspector.detectors.comparison.lazy import lazy
from inspector.detectors.comparison.line_work import LEAST_SPREAD_SHARE, STRAY_PX, as_line_work, ragged_edge_levels
from inspector.detectors.comparison.naming import Named, name_findings
from inspector.detectors.comparison.printing import inside
from inspector.detectors.comparison.scales import SCALES, Limits, Survey, survey
from inspector.detectors.comparison.whole_patch import whole_patch_findings

FRINGE_PX = 16
FEATURE_OFF_PX, GOLDEN_FEATURE_OFF_PX = 2, 7  # a golden print shows less of the texture that places a feature
ROUGH_SCALE = next(index for index, scale in enumerate(SCALES) if scale.name == "drop")
ROUGH_SPREADS = 1.3  # times the most that grain has
ROUGH_SHARE = 0.1  # of the patch stands out


class Trial:
    """Each answer is worked out when it is first asked for."""

    def __init__(self, patch: Planes, alignment: Alignment, design: Design, limits: Limits, baseline: Baseline) -> None:
        self.patch, self.alignment, self.pose = patch, alignment, alignment.pose
        self.whole = Box(0, 0, patch.shape[2], patch.shape[1])
        self.hidden = alignment.zoning.compared_share < LEAST_COMPARED_SHARE
        self._design, self._limits, self.baseline = design, limits, baseline

    @lazy
    def faults(self) -> list[Finding]:
        """Of the whole patch."""
        return whole_patch_findings(self.alignment, self.whole, self.baseline.taught, self._design)

    @lazy
    def survey(self) -> Survey:
        return self.surveyed(self.patch, self._limits)

    def surveyed(self, patch: Planes, limits: Limits, whole_maps: bool = False) -> Survey:
        expected, edge_levels = self._explained
        if edge_levels:
            limits = limits._replace(
                edge_errors=[0.0] * len(SCALES), least_spread_levels=LEAST_SPREAD_SHARE * edge_levels
            )
        noise_levels, strictness = self.alignment.fit.noise_levels, self.alignment.zoning.strictness
        return survey(patch, expected, noise_levels, limits, strictness, whole_maps)

    @lazy
    def named(self) -> list[Named]:
        return with_dashes_joined(self.pieces(self.patch, self.survey))

    def pieces(self, patch: Planes, found: Survey) -> list[Named]:
        jump_px = GOLDEN_FEATURE_OFF_PX if self._design.golden else FEATURE_OFF_PX
        return [] if found.scores is None else name_findings(patch, found, self._limits.least_score, jump_px)

    @lazy
    def rough(self) -> bool:
        """Whether the difference has a pattern over much of the patch, as it would in the wrong place."""
        scores, spread = self.survey.scores, self.survey.spreads[ROUGH_SCALE].typical
        return (
            not self.alignment.settled
            or spread > ROUGH_SPREADS * max(self._limits.most_spreads[ROUGH_SCALE], self.survey.least_spread)
            or (scores is not None and cv2.countNonZero(scores) > ROUGH_SHARE * scores.size)
        )

    @property
    def flawless(self) -> bool:
        return not (self.faults or self.rough or self.named)

    @lazy
    def small(self) -> Floats:
        """The patch in blocks of 4 × 4 px."""
        return halved(self.patch.astype(F), 2)

    @lazy
    def agreement(self) -> Agreement:
        wanted = halved(floats(inside(self.alignment.predicted).sum(axis=0, keepdims=True)), 2)[0]
        grain = typical_size(np.diff(self.patch[:, ::7].sum(axis=0, dtype=F).ravel(), append=F(0))) / 2**0.5
        return agreement(self.small.sum(axis=0), wanted, grain, None if self.hidden else self._compared)

    @property
    def fits(self) -> bool:
        return self.agreement != "not shown"

    @lazy
    def misfit(self) -> float:
        squares = np.square(self.small - halved(self.alignment.expected, 2)).sum(axis=0)
        return float(np.average(squares, weights=None if self.hidden else self._compared))

    @lazy
    def _compared(self) -> Floats | None:
        """Whether each block of 4 × 4 px is."""
        strictness = self.alignment.zoning.strictness
        return None if strictness is None else floats(halved(floats(strictness[None] > 0), 2)[0] > 0.99)

    @lazy
    def _explained(self) -> tuple[Floats, float | None]:
        """What the patch would look like without a defect, and the height of its edges if it is ragged line work."""
        expected = self.alignment.expected
        if edge_levels := ragged_edge_levels(self.patch, expected):
            expected = as_line_work(floats(self.patch), expected, edge_levels)
        if "cut" in self._design.edges:
            expected = self._with_a_loose_fringe(expected, STRAY_PX if edge_levels else 0)
        return expected, edge_levels

    def _with_a_loose_fringe(self, expected: Floats, stray_px: int) -> Floats:
        """No print is cut exactly. Just beyond the design, any tone will do that the design has near its edge."""
        beyond_px = self._design.beyond_px(self.pose, *self.patch.shape[1:])
        fringe = (beyond_px > -stray_px) & (beyond_px < FRINGE_PX)
        if not fringe.any():
            return expected
        near = np.ones((2 * FRINGE_PX + 1,) * 2, np.uint8)
        loose = [
            seen.clip(cv2.erode(wanted, near), cv2.dilate(wanted, near))
            for seen, wanted in zip(self.patch, self.alignment.expected, strict=True)
        ]
        return floats(np.where(np.abs(beyond_px) < stray_px, self.patch, np.where(fringe, loose, expected)))
