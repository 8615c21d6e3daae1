"""Whitening each ink's features, given those of the other inks at the same place."""

import torch
from torch import Tensor

QUIET_CHANNEL_SHARE = 0.25  # of the mean spread: a channel that hardly moves on good print is not blown up
RIDGE = 0.02


def conditional_whitening(centred: Tensor) -> Tensor:
    """From (samples, inks, channels), the matrix that turns a sample's flat features into each ink's surprise.

    A design moves its inks together, so the other inks predict much of one ink's features. What they cannot
    predict comes out with unit variance, in that ink's own channels, and points to the ink at fault.
    """
    samples, inks, channels = centred.shape
    flat = centred.flatten(1)
    covariance = (flat.T @ flat).double() / samples
    spread = covariance.diagonal().sqrt()
    spread = spread.clamp(min=max(QUIET_CHANNEL_SHARE * float(spread.mean()), 1e-3))
    correlation = covariance / spread / spread[:, None]
    # Few samples for many features understate the small eigenvalues.
    correlation.fill_diagonal_(1 + RIDGE + inks * channels / samples)
    precision = torch.linalg.inv(correlation)
    blocks = []
    for ink in range(inks):
        own = slice(ink * channels, (ink + 1) * channels)
        values, vectors = torch.linalg.eigh(precision[own, own])
        blocks.append(precision[:, own] @ (vectors * values.rsqrt()) @ vectors.T)
    return (torch.cat(blocks, dim=1) / spread[:, None]).float().contiguous()
