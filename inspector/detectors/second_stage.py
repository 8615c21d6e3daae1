"""The cascade's second stage: VGG normalized features of a borderline finding's crop, and OC-NN-Distance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from acquisition.patch import Planes
from inspector.classifiers.ocnn import Network, is_reference
from inspector.detectors.base import Suspect
from inspector.features.engine import Engine


def crop_features(engine: Engine, crops: Sequence[Planes]) -> Tensor:
    """Of the difference: the whole crop at each pool, and its middle. Of the design: the middle."""
    pool1, pool2, pool3, pool4 = (torch.unflatten(pool, 0, (-1, 2)) for pool in engine.features(np.concatenate(crops)))
    whole = [pool[:, 0].mean(dim=(1, 2)) for pool in (pool1, pool2, pool3, pool4)]
    middle = [pool[:, :, 1:3, 1:3].mean(dim=(2, 3)).flatten(1) for pool in (pool1, pool2)]
    return torch.cat([*whole, *middle], dim=1).sqrt().cpu()


class CropJudge(NamedTuple):
    """The reference class is what good print looks like when it happens to come near the threshold."""

    mean: Tensor
    projection: Tensor
    hidden: Tensor
    output: Tensor
    good_floor: Tensor  # equation 5's threshold: hardly any good crop gives less
    defect_ceiling: Tensor  # and hardly any known outlier gives more

    def inputs(self, features: Tensor) -> Tensor:
        """A constant 1 stands in for the biases that the network lacks."""
        return torch.nn.functional.pad((features - self.mean) @ self.projection, (0, 1), value=1.0)

    def outputs(self, features: Tensor) -> Tensor:
        return Network(self.hidden, self.output)(self.inputs(features))


class VggStage:
    def __init__(self, judge: CropJudge, engine: Engine) -> None:
        self._judge, self._engine = judge, engine

    def stands(self, suspects: Sequence[Suspect]) -> list[bool]:
        """The comparison's verdict is overturned, either way, only where the network is sure."""
        outputs = self._judge.outputs(crop_features(self._engine, [suspect.crop for suspect in suspects]))
        over = torch.tensor([suspect.peak > 1 for suspect in suspects])
        thresholds = torch.where(over, self._judge.defect_ceiling, self._judge.good_floor)
        return [not good for good in is_reference(outputs, thresholds).tolist()]  # so a NaN stands
