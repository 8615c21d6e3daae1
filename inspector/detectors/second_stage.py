"""The cascade's second stage: VGG normalized features of a borderline finding's crop, and OC-NN-Distance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from acquisition.patch import Planes
from inspector.classifiers.ocnn import Network, is_reference
from inspector.detectors.base import Suspect
from inspector.detectors.cascade import BORDERLINE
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
    """`by_labels` is a second judge, whose reference class is what people have called false alarms."""

    def __init__(self, judge: CropJudge | None, by_labels: CropJudge | None, engine: Engine) -> None:
        self._judge, self._by_labels, self._engine = judge, by_labels, engine

    def stands(self, suspects: Sequence[Suspect]) -> list[bool]:
        """The comparison's verdict is overturned, either way, only where a network is sure. So a NaN stands."""
        features = crop_features(self._engine, [suspect.crop for suspect in suspects])
        peaks = torch.tensor([suspect.peak for suspect in suspects])
        good = torch.zeros(len(suspects), dtype=torch.bool)
        if judge := self._judge:
            thresholds = torch.where(peaks > 1, judge.defect_ceiling, judge.good_floor)
            good |= is_reference(judge.outputs(features), thresholds) & (peaks < BORDERLINE[1])
        if judge := self._by_labels:
            good |= is_reference(judge.outputs(features), judge.defect_ceiling)
        return [not each for each in good.tolist()]
