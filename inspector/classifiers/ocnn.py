"""OC-NN-Distance, from Grunwald et al., "Optical surface inspection: A novelty detection approach based on
CNN-encoded texture features". Equation numbers are theirs."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor


class Network(NamedTuple):
    """Three layers, a sigmoid, no biases. Its output is high for the reference class."""

    hidden: Tensor  # inputs × hidden units
    output: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        return torch.sigmoid(features @ self.hidden) @ self.output

    @classmethod
    def random(cls, inputs: int, generator: torch.Generator) -> "Network":
        """As many hidden units as inputs, with weights uniform within ±1/√n."""
        hidden, output = (torch.rand(shape, generator=generator) for shape in [(inputs, inputs), (inputs,)])
        return cls((2 * hidden - 1) / inputs**0.5, (2 * output - 1) / inputs**0.5)


@dataclass(frozen=True)
class Training:
    """The defaults are the paper's."""

    epochs: int = 1000
    learning_rate: float = 1e-3
    weight_decay: float = 1.0
    optimizer: type[torch.optim.SGD | torch.optim.Adam] = torch.optim.SGD
    rho: float = 1e-3
    nu: float = 1e-3


PUBLISHED = Training()


def _tail_mean(outputs: Tensor, rho: float, largest: bool) -> Tensor:
    """Of the outputs between the extreme and the interpolated ρ-quantile."""
    return outputs.topk(int(rho * (len(outputs) - 1)) + 1, largest=largest).values.mean()


def distance_loss(network: Network, reference: Tensor, outliers: list[Tensor], training: Training) -> Tensor:
    """Equation 2 when `outliers` holds the noise alone. Each class of known outliers adds a term of the same form."""
    loss = 0.5 * training.weight_decay * (network.hidden.square().sum() + network.output.square().sum())
    lowest_reference = _tail_mean(network(reference), training.rho, largest=False)
    for samples in outliers:
        distance = lowest_reference - _tail_mean(network(samples), training.rho, largest=True)
        loss = loss + (1 - torch.tanh(distance)).clamp(min=0)
    return loss


def decision_threshold(reference_outputs: Tensor, nu: float) -> Tensor:
    return torch.quantile(reference_outputs, nu)


def is_reference(outputs: Tensor, threshold: Tensor) -> Tensor:
    """Equation 5."""
    return outputs > threshold


@torch.enable_grad()
def train(reference: Tensor, outliers: list[Tensor], training: Training = PUBLISHED, seed: int = 0) -> Network:
    """On all samples at once, without mini-batches."""
    start = Network.random(reference.shape[1], torch.Generator().manual_seed(seed))
    network = Network(*(weights.to(reference).requires_grad_() for weights in start))
    optimizer = training.optimizer(list(network), lr=training.learning_rate)
    for _ in range(training.epochs):
        optimizer.zero_grad()
        torch.autograd.backward(distance_loss(network, reference, outliers, training))
        optimizer.step()
    return Network(*(weights.detach() for weights in network))
