"""Whether a patch shows the design at all."""

from typing import Literal

import cv2
import numpy as np

from inspector.detectors.comparison.arrays import Floats, detail, typical_size

LEAST_SHARE = 0.3  # of the design's detail; with less, the patch shows something else
SURE_ERRORS = 4
PATTERN_MARGIN_LEVELS = 2

Agreement = Literal["shown", "unclear", "not shown"]


def agreement(seen: Floats, wanted: Floats, grain: float, compared: Floats | None) -> Agreement:
    """Of the sums of all inks in blocks of 4 × 4 px. It is unclear where the design is flat, and so is the patch."""
    # Detail reaches four blocks far, so what lies that near to a mask is left out with it.
    clear = slice(None) if compared is None else cv2.erode(compared, np.ones((9, 9), np.uint8)).ravel() > 0
    seen, wanted = detail(seen).ravel()[clear], detail(wanted).ravel()[clear]
    if not len(seen):
        return "unclear"
    # Held down, so that one feature that was not printed does not decide.
    limit = 2 * typical_size(wanted) + 1
    probe = wanted.clip(-limit, limit)
    strength = max(float(wanted @ probe), 1e-6)
    share = float(seen @ probe) / strength
    unexplained = typical_size(seen - share * wanted)
    doubt = SURE_ERRORS * 2 * (unexplained + 0.1) * (float(np.linalg.norm(probe)) + 1e-3) / strength
    if share - doubt > LEAST_SHARE:
        return "shown"
    # Grain averages out over 4 × 4 pixels. A pattern that the design lacks does not.
    flat = unexplained < 0.75 * grain + PATTERN_MARGIN_LEVELS
    return "unclear" if flat and share + doubt > LEAST_SHARE else "not shown"
