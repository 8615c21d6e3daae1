"""Whether a patch shows the design at all."""

from typing import Literal

import numpy as np

from inspector.detectors.comparison.arrays import Floats, detail, shrunk, typical_size

LEAST_SHARE = 0.3  # of the design's detail; with less, the patch shows something else
SURE_ERRORS = 4
PATTERN_MARGIN_LEVELS = 2

Agreement = Literal["shown", "unclear", "not shown"]


def agreement(seen_sum: Floats, wanted_sum: Floats) -> Agreement:
    """Of the sums of all inks. It is unclear where the design is flat, and so is the patch."""
    seen, wanted = (detail(shrunk(plane, 4, 4)).ravel() for plane in (seen_sum, wanted_sum))
    # Held down, so that one feature that was not printed does not decide.
    limit = 2 * float(typical_size(wanted)) + 1
    probe = wanted.clip(-limit, limit)
    strength = max(float(wanted @ probe), 1e-6)
    share = float(seen @ probe) / strength
    unexplained = float(typical_size(seen - share * wanted))
    doubt = SURE_ERRORS * 2 * (unexplained + 0.1) * (float(np.linalg.norm(probe)) + 1e-3) / strength
    if share - doubt > LEAST_SHARE:
        return "shown"
    # Grain averages out over 4 × 4 pixels. A pattern that the design lacks does not.
    grain = float(typical_size(np.diff(seen_sum[::7].ravel(), append=0))) / 2**0.5
    flat = unexplained < 0.75 * grain + PATTERN_MARGIN_LEVELS
    return "unclear" if flat and share + doubt > LEAST_SHARE else "not shown"
