"""The press's printheads."""

from typing import NamedTuple

from pydantic import Field, PositiveFloat

from acquisition.images import UM_PER_INCH
from acquisition.models import Model


class Nozzle(NamedTuple):
    head: int  # both counted from 1, from the design's left edge
    number: int


class Heads(Model):
    """The printheads of one ink, side by side; all inks have the same."""

    nozzles: int = Field(ge=1)  # that print, in each head
    dpi: PositiveFloat = 600
    design_offset_nozzles: int = 0  # that lie left of the design's first column

    def nozzle(self, design_x_mm: float) -> Nozzle:
        index = round(1000 * design_x_mm * self.dpi / UM_PER_INCH) + self.design_offset_nozzles
        return Nozzle(index // self.nozzles + 1, index % self.nozzles + 1)
