"""Fitting one view of the texture model to the features of the teaching patches."""

from typing import NamedTuple

import torch
from torch import Tensor

from inspector.classifiers.ocnn import Training, decision_threshold, train
from inspector.classifiers.thresholds import calibrated_threshold
from inspector.classifiers.whitening import conditional_whitening
from inspector.detectors.texture_model import Judge, ViewModel, Whitening, at_rim, direction
from inspector.detectors.views import ZONES, View, zones

# The paper's weight decay and plain gradient descent do not separate windows this small, and its ρ of 0.001
# would leave three samples in each tail.
TRAINING = Training(epochs=150, learning_rate=1e-2, weight_decay=2e-3, optimizer=torch.optim.Adam, rho=0.4)
TAIL_QUANTILE = 0.9  # of the patches, so that a stray defect in one of them is left out
GAUSSIAN_PEAK = 4.5  # standard deviations, among the windows of a patch
CLASS_SAMPLES = 3000
NOISE_SAMPLES = 256
TOUCHED_LEVELS = 6  # a synthetic defect is a known outlier where it changes the ink by this much,
SEEN_DISTANCE = 6.0  # and moves the whitened features this far
LEAST_THRESHOLD = 6.0  # for noiseless images, whose good windows all score 0


class Windows(NamedTuple):
    """Each (patches, rows, columns, inks, channels)."""

    training: Tensor
    held_out: Tensor
    noise: Tensor
    defective: Tensor  # the first training patches again, with synthetic defects


def _fit_whitening(windows: Tensor) -> tuple[Whitening, Tensor]:
    """Also gives the windows' surprise."""
    zone, mean = zones(windows), windows.mean(dim=0)
    means = torch.stack([mean[zone == number].mean(dim=0) for number in range(ZONES)])
    matrix = conditional_whitening((windows - means[zone]).flatten(0, 2))
    surprise = Whitening(means, matrix).surprise(windows)
    # A channel that only the design's strongest features wake has a small variance and a long tail.
    peaks = torch.quantile(torch.linalg.vector_norm(surprise, torch.inf, dim=(1, 2)), TAIL_QUANTILE, dim=0)
    tails = (torch.maximum(peaks, peaks.mean(dim=0)) / GAUSSIAN_PEAK).clamp(min=1)
    return Whitening(means, matrix / tails.flatten()), surprise.div_(tails)


def _spread_out(samples: Tensor, most: int) -> Tensor:
    return samples[:: len(samples) // most + 1]


def _fit_judge(good: Tensor, noise: Tensor, known_outliers: Tensor) -> Judge:
    """The reference class is the oddest good windows: those that the distance alone would take for defects."""
    good = good.flatten(0, 3)
    reference = direction(good[good.norm(dim=1).topk(min(CLASS_SAMPLES, len(good))).indices])
    outliers = [_spread_out(noise.flatten(0, 3), NOISE_SAMPLES), _spread_out(known_outliers, CLASS_SAMPLES)]
    network = train(reference, [direction(samples) for samples in outliers if len(samples)], TRAINING)
    outputs = network(reference)
    threshold = decision_threshold(outputs, TRAINING.nu)
    return Judge(network.hidden, network.output, threshold, outputs.median().clamp(min=threshold + 1e-3))


def _peaks(scores: Tensor) -> Tensor:
    """(patches, 2, inks, scores): each patch's highest inside its rim, and anywhere."""
    return torch.stack([scores[:, ~at_rim(scores)].amax(dim=1), scores.amax(dim=(1, 2))], dim=1)


def fit_view(view: View, windows: Windows, changes: Tensor) -> tuple[ViewModel, Tensor]:
    """Also gives each held-out patch's score. `changes` is how far the synthetic defects moved each pixel."""
    whitening, training = _fit_whitening(windows.training)
    held_out, noise, defective = map(whitening.surprise, windows[1:])
    change = changes.unfold(2, view.height_px, view.height_px).unfold(3, view.width_px, view.width_px).amax(dim=(4, 5))
    touched = change.permute(0, 2, 3, 1).to(training.device) >= TOUCHED_LEVELS
    seen = (defective - training[: len(defective)]).norm(dim=-1) > SEEN_DISTANCE
    judge = _fit_judge(training, noise, defective[touched & seen])
    peaks = _peaks(torch.stack([judge.scores(patch) for patch in held_out]))
    # The network has learned the training patches' features, so only their plain distance says how odd they are.
    thresholds = calibrated_threshold(peaks, _peaks(training.norm(dim=-1, keepdim=True))).clamp(min=LEAST_THRESHOLD)
    return ViewModel(view, whitening, judge, thresholds), (peaks / thresholds).flatten(1).amax(dim=1)
