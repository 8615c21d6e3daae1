"""The windows through which the texture model looks at a patch."""

from typing import NamedTuple

import torch
from torch import Tensor

from inspector.features.engine import CELL_PX, Features

ZONES = 9
INNER_ZONE = 4


class View(NamedTuple):
    """The normalized features of one pool layer, over windows of one shape that tile the patch."""

    name: str
    pool: int
    height_px: int
    width_px: int
    reach_px: int  # how far outside a window a strong defect still moves its features

    def windows(self, features: Features, inks: int) -> Tensor:
        """(patches, rows, columns, inks, channels). The square root makes their spread nearly Gaussian."""
        cells = torch.unflatten(features[self.pool - 1], 0, (-1, inks))
        tall, wide = self.height_px // CELL_PX[self.pool - 1], self.width_px // CELL_PX[self.pool - 1]
        if tall * wide > 1:
            cells = torch.unflatten(torch.unflatten(cells, 3, (-1, wide)), 2, (-1, tall)).mean(dim=(3, 5))
        return cells.permute(0, 2, 3, 1, 4).contiguous().sqrt()


# From the one that places a defect best to the one that places it worst.
VIEWS = (
    View("pool1", 1, 8, 8, 0),
    View("pool2", 2, 8, 8, 8),
    View("streak", 1, 128, 8, 8),
    View("tone", 1, 32, 32, 8),
    View("pool3", 3, 16, 16, 24),
    View("pool4", 4, 32, 32, 56),
)


def zones(windows: Tensor) -> Tensor:
    """Each window's zone in a 3 × 3 split: VGG's padding gives every edge and corner features of its own."""

    def thirds(count: int) -> Tensor:
        index = torch.arange(count, device=windows.device)
        return 1 - (index == 0).long() + (index == count - 1).long()

    return 3 * thirds(windows.shape[1])[:, None] + thirds(windows.shape[2])
