"""What the texture method learns about one design, and the scores that it gives."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from inspector.classifiers.ocnn import Network, is_reference
from inspector.detectors.greys import Greys
from inspector.detectors.views import INNER_ZONE, View, zones

DIRECTION_LENGTH = 4.0  # of the network's input, beside a constant 1 that stands in for the biases it lacks
LEAST_WEIGHT = 0.25  # of a window that the network takes for one of the design's own features


class Whitening(NamedTuple):
    means: Tensor  # zones, inks, channels
    matrix: Tensor

    def surprise(self, windows: Tensor) -> Tensor:
        centred = windows - self.means[zones(windows)]
        return (centred.flatten(3) @ self.matrix).view(windows.shape)


def direction(surprise: Tensor) -> Tensor:
    """OC-NN-Distance's input: in what way a window is odd, apart from how much. Its sigmoids cannot saturate on it."""
    unit = torch.nn.functional.normalize(surprise, dim=-1)
    return torch.nn.functional.pad(unit.mul_(DIRECTION_LENGTH), (0, 1), value=1.0)


class Judge(NamedTuple):
    """OC-NN-Distance, taught to tell the design's own rare features from noise and from defects."""

    hidden: Tensor
    output: Tensor
    threshold: Tensor  # of equation 5
    typical_output: Tensor

    def scores(self, surprise: Tensor) -> Tensor:
        """(..., inks, 2): the Mahalanobis distance, and the same weighted by the network's verdict.

        The second finds fainter defects. The first is for those that look like nothing the network has seen.
        """
        distance = torch.linalg.vector_norm(surprise, dim=-1)
        outputs = Network(self.hidden, self.output)(direction(surprise))
        doubt = ((self.typical_output - outputs) / (self.typical_output - self.threshold)).clamp(min=0)
        weight = torch.where(is_reference(outputs, self.threshold), LEAST_WEIGHT + (1 - LEAST_WEIGHT) * doubt, 1.0)
        return torch.stack([distance, distance * weight], dim=-1)


def at_rim(windows: Tensor) -> Tensor:
    return zones(windows) != INNER_ZONE


@dataclass(frozen=True)
class ViewModel:
    view: View
    whitening: Whitening
    judge: Judge
    thresholds: Tensor  # inner or rim, inks, 2

    def scores(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Each (patches, rows, columns, inks): the score, where 1 is the threshold, and the plain distance."""
        scores = self.judge.scores(self.whitening.surprise(windows))
        return (scores / self.thresholds[at_rim(windows).long()]).amax(dim=-1), scores[..., 0]

    def to(self, device: torch.device) -> "ViewModel":
        whitening = Whitening(*(tensor.to(device) for tensor in self.whitening))
        judge = Judge(*(tensor.to(device) for tensor in self.judge))
        return ViewModel(self.view, whitening, judge, self.thresholds.to(device))


@dataclass(frozen=True)
class TextureModel:
    greys: Greys
    activation_ranges: list[Tensor]
    views: list[ViewModel]
