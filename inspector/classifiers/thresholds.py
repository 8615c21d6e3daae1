"""Thresholds from good prints alone."""

import torch
from torch import Tensor

from inspector.classifiers.tails import gumbel

# The chance that one score passes its threshold on a good patch. Far beyond what a few prints can show,
# so it is extrapolated; a patch has about a hundred such scores.
EXCEEDANCE = 1e-6
LOWER, UPPER = 0.25, 0.85  # the fit ignores the highest patches, so a stray defect in a good print does not blind it
LEAST_SCALE = 0.05  # of the peaks' level
RECURRING_MARGIN = 1.3
MOST_RAISE = 1.5  # it may as well be a stray defect in each set


def calibrated_threshold(held_out_peaks: Tensor, training_peaks: Tensor) -> Tensor:
    """From each good patch's highest scores (patches, ..., inks, scores), by the Gumbel law that such peaks follow.

    A rare high peak that both sets of prints show belongs to the design, and the threshold clears it if it can.
    """
    lower, upper = torch.quantile(held_out_peaks, torch.tensor([LOWER, UPPER]).to(held_out_peaks), dim=0)
    scale = (upper - lower) / (gumbel(UPPER) - gumbel(LOWER)) / upper.clamp(min=1e-6)
    # A few patches may agree by chance, so no ink is trusted to be steadier than the inks are on average.
    scale = torch.maximum(scale, scale.mean(dim=-2, keepdim=True)).clamp(min=LEAST_SCALE)
    extrapolated = upper + upper * scale * (gumbel(1 - EXCEEDANCE) - gumbel(UPPER))
    recurring = torch.minimum(held_out_peaks.amax(dim=0), training_peaks.amax(dim=0))
    return (RECURRING_MARGIN * recurring).clamp(extrapolated, MOST_RAISE * extrapolated)
