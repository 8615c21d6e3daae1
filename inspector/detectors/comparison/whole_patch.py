"""Faults of a whole patch, which its fit would otherwise take out: an ink too light or dark, or out of register."""

import numpy as np

from acquisition.patch import INKS, Box, Finding, Kind
from inspector.detectors.comparison.alignment import GAIN, OFFSET, SHIFT_X, TILT_X, TILT_Y, Alignment
from inspector.detectors.comparison.arrays import Doubles

# Against the taught baseline. Flashes move the level of a plane but not its contrast; the ink moves both.
LEVEL_TOLERANCE = 14
LEVEL_SHARE_TOLERANCE = 0.08
GAIN_TOLERANCE = 0.15
CLIPPED_GAIN_TOLERANCE = 0.93
# Without a baseline, only what no press would make of the design.
UNTAUGHT_LEAST_SHARE, UNTAUGHT_MOST_SHARE = 0.3, 1.8
UNTAUGHT_LEVEL_TOLERANCE = 30
REGISTER_TOLERANCE_MM = 0.12
SURE_ERRORS = 4


def _drift_scores(alignment: Alignment, taught: bool) -> Doubles:
    offsets, levels = alignment.terms[:, OFFSET], alignment.levels.clip(min=0)
    tilts = np.abs(alignment.terms[:, [TILT_X, TILT_Y]]).sum(axis=1)
    gains, doubt = alignment.terms[:, GAIN] / 100, SURE_ERRORS * alignment.errors[:, GAIN] / 100
    # A strong flash pushes a light ink below 0, where its contrast is cut off.
    unclipped = GAIN_TOLERANCE if taught else 1 - UNTAUGHT_LEAST_SHARE
    gain_tolerance = unclipped + (CLIPPED_GAIN_TOLERANCE - unclipped) * alignment.clipped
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
    return np.asarray(np.max([*scores, tilts / (LEVEL_TOLERANCE / 2 + LEVEL_SHARE_TOLERANCE * levels)], axis=0))


def _register_scores(alignment: Alignment, um_per_px: float) -> Doubles:
    shifts = alignment.pose.ink_shifts_px
    off_px = np.linalg.norm(shifts - np.median(shifts, axis=0), axis=1)
    return np.asarray(off_px / (1000 * REGISTER_TOLERANCE_MM / um_per_px + alignment.errors[:, SHIFT_X:].max(axis=1)))


def whole_patch_findings(alignment: Alignment, box: Box, taught: bool, um_per_px: float) -> list[Finding]:
    checks: dict[Kind, Doubles] = {
        "drift": _drift_scores(alignment, taught),
        "misregistration": _register_scores(alignment, um_per_px),
    }
    findings = []
    for kind, scores in checks.items():
        worst = int(scores.argmax())
        if scores[worst] > 1:
            ink = INKS[worst] if len(scores) == len(INKS) else None
            contrast = round(alignment.terms[worst, OFFSET] / 255, 3) if kind == "drift" else None
            findings.append(Finding(box_px=box, ink=ink, kind=kind, score=scores[worst], contrast=contrast))
    return findings
