"""A fault of one ink that begins or ends within a patch, and reaches over it. The fit would show it in pieces."""

from collections import Counter
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from acquisition.kernels import F
from acquisition.patch import INKS, Box, Finding, Kind
from inspector.detectors.comparison.arrays import Floats, blurred, floats, halved, shrunk
from inspector.detectors.comparison.design import Design
from inspector.detectors.comparison.printing import MARGIN_PX, inside
from inspector.detectors.comparison.trial import Trial
from inspector.detectors.comparison.whole_patch import REGISTER_TOLERANCE_MM

STEP_PX, LANES = 4, 5  # a profile along the web has the median of the lanes, which no local defect moves
LEAST_ROWS = 48  # of a part that is compared on its own
RIM_PX = 4
DRIFT_MM = 5.0  # anything shorter is banding
LEAST_STEP_LEVELS = 2.0
STEP_SHARE = 0.8  # of the profile's variance
FLASH_LEVELS = 4  # within this, the baseline cannot tell which side of a step is at fault; then the shorter one is
LEAST_EXCESS = 0.15  # of the difference's energy in the other rows
GRAIN_GAIN = 1.2  # of its energy under a blur of 1 px, against that in blocks of 4 × 4 px
REACH_PX = 24
SHIFT_SHARE, LEAST_GAIN = 0.5, 0.1  # that a shift must explain: of the excess, and of the whole energy


class _Run(NamedTuple):
    first: int
    end: int
    inner: float  # the profile's mean there
    outer: float
    share: float  # of its variance, that this step explains


def _profiles(small: Floats) -> Floats:
    return floats(np.median(shrunk(small, 1, small.shape[2] // LANES, np.inf), axis=2))


def _run(profile: Floats, only_higher: bool = False) -> _Run:
    """The cells that stand apart from the rest most clearly."""
    count, mean = len(profile), float(profile.mean())
    sums = np.append(F(0), np.cumsum(profile - F(mean)))
    gains, lengths = sums - sums[:, None], np.arange(count + 1, dtype=F) - np.arange(count + 1, dtype=F)[:, None]
    gains = gains.clip(min=0) if only_higher else gains
    explained = np.triu(count * gains**2 / (lengths * (count - lengths)).clip(min=1), 1)
    first, end = divmod(int(explained.argmax()), count + 1)
    gain, length = float(gains[first, end]), max(end - first, 1)
    share = float(explained[first, end] / (count * profile.var() + 1e-6))
    return _Run(first, end, mean + gain / length, mean - gain / max(count - length, 1), share)


def _finding(
    trial: Trial, kind: Kind, ink: int, first: int, end: int, contrast: float | None = None, across: bool = False
) -> Finding:
    """With `across`, `first` and `end` count columns."""
    rows = trial.whole.width if across else trial.whole.height
    top, bottom = first * rows // (rows // STEP_PX) - RIM_PX, end * rows // (rows // STEP_PX) + RIM_PX
    top, bottom = top if top >= LEAST_ROWS else 0, bottom if rows - bottom >= LEAST_ROWS else rows
    return Finding(
        box_px=trial.whole._replace(
            **{"x": top, "width": bottom - top} if across else {"y": top, "height": bottom - top}
        ),
        ink=INKS[ink] if len(trial.patch) == len(INKS) else None,
        kind=kind,
        score=max(trial.survey.score, 1.001),
        contrast=contrast,
    )


def _drift(trial: Trial, um_per_px: float, across: bool) -> Finding | None:
    difference = trial.small - halved(floats(inside(trial.alignment.predicted)), 2)
    profiles = _profiles(floats(difference.swapaxes(1, 2)) if across else difference)
    ink, cells = int(profiles.var(axis=1).argmax()), profiles.shape[1]
    first, end, inner, outer, share = _run(profiles[ink])
    if share < STEP_SHARE or abs(inner - outer) < LEAST_STEP_LEVELS:
        return None
    if (first == 0) != (end == cells):
        further = abs(inner) - abs(outer) if trial.baseline.taught else 0
        if further < FLASH_LEVELS * (2 * (end - first) / cells - 1):
            (first, end), inner, outer = (end, cells) if first == 0 else (0, first), outer, inner
    elif trial.baseline.taught and abs(outer) - abs(inner) > FLASH_LEVELS:  # a gap between two stretches
        first, end, inner, outer = 0, cells, outer, inner
    if (end - first) * STEP_PX * um_per_px < 1000 * DRIFT_MM:
        return None
    return _finding(trial, "drift", ink, first, end, round((inner - outer) / 255, 3), across)


def _misregistration(trial: Trial, design: Design) -> Finding | None:
    inks = Counter(named.finding.ink for named in trial.named if named.finding.ink)
    if not inks:
        return None
    ink = INKS.index(inks.most_common(1)[0][0])
    (energy,) = _profiles(np.square(trial.small[ink] - halved(trial.alignment.expected[ink, None], 2)))
    quiet = np.quantile(energy, 0.1) + 0.05
    first, end, inner, outer, _ = _run(np.log(energy + quiet), only_higher=True)
    if inner - outer < np.log1p(LEAST_EXCESS):
        first, end = 0, len(energy)
    top, rows = first * STEP_PX, (end - first) * STEP_PX
    around = design.sample(trial.pose, rows, trial.whole.width, MARGIN_PX + REACH_PX, [top])
    seen, wanted = (
        blurred(floats(trial.patch[ink, top : top + rows]), 1),
        blurred(inside(trial.baseline.printing.predict(around))[ink], 1),
    )
    seen, wanted = seen - seen.mean(), wanted - wanted[REACH_PX:-REACH_PX, REACH_PX:-REACH_PX].mean()
    _, _, (x, y), _ = cv2.minMaxLoc(cv2.matchTemplate(wanted, seen, cv2.TM_SQDIFF))
    if np.hypot(x - REACH_PX, y - REACH_PX) * design.um_per_px <= 1000 * REGISTER_TOLERANCE_MM:
        return None
    shifted = [Box(*at, trial.whole.width, rows).cut(wanted[None])[0] for at in ((REACH_PX, REACH_PX), (x, y))]
    before, after = shrunk(np.square(seen - floats(shifted)), rows, trial.whole.width // LANES, np.inf)[:, 0]
    # Every lane must gain, or one unprinted feature would pass for the place that it was moved from.
    least_gain = max(SHIFT_SHARE * (before.mean() - GRAIN_GAIN * quiet), LEAST_GAIN * before.mean())
    if (after > before).any() or (before - after).mean() < least_gain:
        return None
    return _finding(trial, "misregistration", ink, first, end)


def faulty_stretch(trial: Trial, design: Design) -> Finding | None:
    """It only names, so it takes findings that reach over the patch."""
    boxes, whole = [named.finding.box_px for named in trial.named], trial.whole
    if (
        not boxes
        or min(whole.width, whole.height) < 2 * LEAST_ROWS
        or trial.alignment.zoning.compared_share < 1 - 1 / LANES
    ):
        return None
    reach = reduce(Box.union, boxes)
    if reach.width >= whole.width / 4 and (
        found := _drift(trial, design.um_per_px, False) or _misregistration(trial, design)
    ):
        return found
    return _drift(trial, design.um_per_px, across=True) if reach.height >= whole.height / 4 else None
