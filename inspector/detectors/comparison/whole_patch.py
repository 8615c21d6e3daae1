"""Faults of a whole patch, which its fit would otherwise take out: an ink too light or dark, or out of register."""

import numpy as np

from acquisition.patch import INKS, Box, Finding, Kind
from inspector.detectors.comparison.agreement import SURE_ERRORS
from inspector.detectors.comparison.alignment import Alignment
from inspector.detectors.comparison.arrays import Doubles
from inspector.detectors.comparison.design import Design, Pose
from inspector.detectors.comparison.fit import GAIN, OFFSET, SHARPNESS, SHIFT_X, TILT_X, TILT_Y, TONE_END_LEVELS, Fit

# Against the taught baseline. Flashes move the level of a plane but not its contrast; the ink moves both.
LEVEL_TOLERANCE = 14
LEVEL_SHARE_TOLERANCE = 0.08
GAIN_TOLERANCE = 0.15
CLIPPED_GAIN_TOLERANCE = 0.93
# Without a baseline, only what no press would make of the design.
UNTAUGHT_LEAST_SHARE, UNTAUGHT_MOST_SHARE = 0.3, 1.8
UNTAUGHT_LEVEL_TOLERANCE = 30
REGISTER_TOLERANCE_MM = 0.12
LACKING_SHARE = 0.6  # of the other inks' contrast, and of its own level. Cross-talk leaves a trace of a missing ink
# About half the variance, in px², of the blur that a patch has beyond the baseline's. Any blur gives less than 1.
BLUR_TOLERANCE, UNTAUGHT_BLUR_TOLERANCE = 0.45, 0.55


def _drift_scores(fit: Fit, taught: bool, golden: bool) -> Doubles:
    offsets, levels = fit.terms[:, OFFSET], fit.tones[1].clip(min=0)
    tilts = np.abs(fit.terms[:, [TILT_X, TILT_Y]]).sum(axis=1)
    gains, doubt = fit.terms[:, GAIN] / 100, SURE_ERRORS * fit.errors[:, GAIN] / 100
    if golden:  # its faint texture is partly grain, and partly lost with the grain
        contrasts = (fit.tones[2] - fit.tones[0] - 2 * TONE_END_LEVELS) / 5
        doubt = doubt + 0.5 * np.square(fit.noise_levels / contrasts.clip(min=0.1))
    # A strong flash pushes a light ink below 0, where its contrast is cut off.
    unclipped = GAIN_TOLERANCE if taught else 1 - UNTAUGHT_LEAST_SHARE
    gain_tolerance = unclipped + (CLIPPED_GAIN_TOLERANCE - unclipped) * fit.clipped
    if taught:
        scores = [
            np.abs(offsets) / (LEVEL_TOLERANCE + LEVEL_SHARE_TOLERANCE * levels),
            np.abs(gains) / (gain_tolerance + doubt),
        ]
    else:
        scores = [
            -offsets / np.maximum((1 - UNTAUGHT_LEAST_SHARE) * levels, LEVEL_TOLERANCE),
            offsets / ((UNTAUGHT_MOST_SHARE - 1) * levels + UNTAUGHT_LEVEL_TOLERANCE),
            -gains / (gain_tolerance + doubt),
        ]
    scores += [tilts / (LEVEL_TOLERANCE / 2 + LEVEL_SHARE_TOLERANCE * levels), _lack_scores(fit)]
    return np.asarray(np.max(scores, axis=0))


def _lack_scores(fit: Fit) -> Doubles:
    """A pale ink has too few levels to lose, but it loses its pattern while the others keep theirs."""
    kept = 1 + fit.terms[:, GAIN] / 100
    at_most = (kept + 2 * fit.errors[:, GAIN] / 100).clip(min=0.05)
    pattern = LACKING_SHARE * min(np.sort(kept)[len(kept) // 2], 1) * (1 - fit.clipped) / at_most
    return np.asarray(np.minimum(pattern, LACKING_SHARE * fit.tones[1] / fit.seen_levels.clip(min=1)))


def register_px(pose: Pose) -> Doubles:
    """Where each ink is printed, in x and y, against the median of the inks."""
    shifts = pose.ink_shifts_px
    return np.asarray(np.sort(shifts, axis=0)[[(len(shifts) - 1) // 2, len(shifts) // 2]].sum(axis=0) / 2 - shifts)


def _register_scores(alignment: Alignment, um_per_px: float) -> Doubles:
    off_px = np.hypot(*register_px(alignment.pose).T)
    return np.asarray(
        off_px / (1000 * REGISTER_TOLERANCE_MM / um_per_px + alignment.fit.errors[:, SHIFT_X:].max(axis=1))
    )


def whole_patch_findings(alignment: Alignment, box: Box, taught: bool, design: Design) -> list[Finding]:
    checks: dict[Kind, Doubles] = {
        "drift": _drift_scores(alignment.fit, taught, design.golden),
        "misregistration": _register_scores(alignment, design.um_per_px),
    }
    findings = []
    for kind, scores in checks.items():
        worst = int(scores.argmax())
        if scores[worst] > 1:
            ink = INKS[worst] if len(scores) == len(INKS) else None
            contrast = round(alignment.fit.terms[worst, OFFSET] / 255, 3) if kind == "drift" else None
            findings.append(Finding(box_px=box, ink=ink, kind=kind, score=scores[worst], contrast=contrast))
    return findings


def _blur(fit: Fit) -> float:
    precisions, gains = fit.errors[:, SHARPNESS] ** -2, (1 + fit.terms[:, GAIN] / 100).clip(0.5, 2)
    mean = precisions @ (fit.terms[:, SHARPNESS] / gains) / precisions.sum()
    return float(mean - SURE_ERRORS * precisions.sum() ** -0.5)


def out_of_focus(fit: Fit, taught: bool) -> bool:
    """The fit would take up the blur, and small defects be lost in it. Only the design's own detail can show it."""
    return _blur(fit) > (BLUR_TOLERANCE if taught else UNTAUGHT_BLUR_TOLERANCE)
