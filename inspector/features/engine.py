"""What every engine offers: normalized features of every window, from one dense pass."""

from typing import Protocol

import torch
from torch import Tensor

from acquisition.patch import Planes

# Side of the cells over which pool1 to pool4 are summed. Any larger window is a sum of cells.
CELL_PX = (8, 8, 16, 32)
POOLED_PER_CELL = (4, 2, 2, 2)

# For pool1 to pool4: (planes, rows, columns, channels), the mean square of each feature map in each cell.
# That is equation 4 of the paper, divided by the window's size.
Features = list[Tensor]


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def device(self) -> torch.device: ...

    @property
    def batch_planes(self) -> int:
        """How many planes at once keep the device busy."""

    def features(self, planes: Planes) -> Features:
        """Of grey planes whose sides are multiples of 32 px. The tensors lie on `device`."""
