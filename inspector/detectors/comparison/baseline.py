"""What good prints teach the comparison, and what it assumes without them."""

import math

from pydantic import Field, PositiveFloat

from acquisition.models import Model
from inspector.detectors.comparison.printing import Printing
from inspector.detectors.comparison.scales import BLOCK_PX, SCALES, Limits

UNTAUGHT_EDGE_ERROR = 0.062
TAUGHT_EDGE_ERROR = 0.04


class Tail(Model):
    """At one scale, the Gumbel law of the highest oddness in a block of good print."""

    location: PositiveFloat = 4.0
    scale: PositiveFloat = 0.27
    most_spread: PositiveFloat = 1e3


class Baseline(Model):
    printing: Printing = Printing()
    tails: list[Tail] = Field(default=[Tail()] * len(SCALES), min_length=len(SCALES), max_length=len(SCALES))

    @property
    def taught(self) -> bool:
        return self.printing.tone is not None

    def limits(self, false_alarms: float, um_per_px: float) -> Limits:
        """For so many false alarms in 1,000 m², shared out evenly between the scales."""
        blocks = 1000 / (BLOCK_PX * um_per_px / 1e6) ** 2
        rarity = math.log(blocks * len(SCALES) / false_alarms)
        return Limits(
            [tail.location + tail.scale * rarity for tail in self.tails],
            [tail.most_spread for tail in self.tails],
            TAUGHT_EDGE_ERROR if self.taught else UNTAUGHT_EDGE_ERROR,
        )
