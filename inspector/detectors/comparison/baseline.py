"""What good prints teach the comparison, and what it assumes without them."""

import math
from typing import NamedTuple

from pydantic import Field, PositiveFloat

from acquisition.models import Model
from inspector.detectors.comparison.fit import Fit
from inspector.detectors.comparison.printing import Printing
from inspector.detectors.comparison.scales import SCALES, Limits

BLOCK_PX = 128  # thresholds are fitted to the peaks of blocks of this side


class Tail(Model):
    """At one scale, the Gumbel law of a power of the highest oddness in a block of good print."""

    location: PositiveFloat = 4.0
    scale: PositiveFloat = 0.27
    power: PositiveFloat = 1  # 2 suits Gaussian grain; 1 leaves room for grain that nobody has measured
    most_spread: PositiveFloat

    def threshold(self, rarity: float) -> float:
        """That one block in e^`rarity` passes."""
        return float((self.location + self.scale * max(rarity, 0)) ** (1 / self.power))


# Grain averages out over a larger area, if more slowly than white noise. What does not is no grain.
UNTAUGHT_TAILS = [Tail(most_spread=(scale.tall_px * scale.wide_px) ** -0.35) for scale in SCALES]


class Grain(NamedTuple):
    """Of one patch, summed over its inks."""

    levels: float
    noise_levels: float

    @classmethod
    def of(cls, fit: Fit) -> "Grain":
        return cls(round(float(fit.tones[1].sum()), 1), round(float(fit.noise_levels.sum()), 2))


class Baseline(Model):
    printing: Printing = Printing()
    edge_tolerance: PositiveFloat = 0.55  # at an edge, a difference must be this share of its contrast
    tails: list[Tail] = Field(default=UNTAUGHT_TAILS, min_length=len(SCALES), max_length=len(SCALES))
    grains: list[Grain] = Field(default_factory=list)

    @property
    def taught(self) -> bool:
        return self.printing.tone is not None

    def grain_share(self, grain: Grain) -> float:
        """Above 1 or below it, if good print of about this tone never had so much or so little."""
        like = [each.noise_levels for each in self.grains if abs(each.levels - grain.levels) < 0.2 * grain.levels + 10]
        return grain.noise_levels / min(max(grain.noise_levels, min(like)), max(like)) if like else 1

    def limits(self, false_alarms: float, um_per_px: float) -> Limits:
        """For so many false alarms in 1,000 m², shared out evenly between the scales."""
        blocks = 1000 / (BLOCK_PX * um_per_px / 1e6) ** 2
        rarity = math.log(blocks * len(SCALES) / false_alarms)
        thresholds = [tail.threshold(rarity) for tail in self.tails]
        edge_errors = [self.edge_tolerance / threshold for threshold in thresholds]
        return Limits(thresholds, [tail.most_spread for tail in self.tails], edge_errors)
