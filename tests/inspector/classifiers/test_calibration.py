import numpy as np
import pytest
import torch

from inspector.classifiers.thresholds import EXCEEDANCE, calibrated_threshold
from inspector.classifiers.whitening import conditional_whitening


def peaks(count, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).gumbel(20, 2, (count, 1, 1)))


def test_the_threshold_is_the_far_quantile_of_the_peaks():
    assert float(calibrated_threshold(peaks(20_000), peaks(20))) == pytest.approx(20 - 2 * np.log(EXCEEDANCE), rel=0.02)


def test_stray_defects_do_not_blind_but_a_feature_of_both_sets_is_cleared():
    held_out, training = peaks(32), peaks(32, seed=1)
    held_out[0] = 500
    plain = float(calibrated_threshold(held_out, training))
    assert plain < 80
    training[0] = 500
    assert calibrated_threshold(held_out, training) <= 1.5 * plain
    held_out[0] = training[0] = 1.1 * plain
    assert calibrated_threshold(held_out, training) > 1.1 * plain


def test_whitening_ignores_what_moves_all_inks_and_points_to_the_odd_one():
    generator = torch.Generator().manual_seed(0)
    samples = 3 * torch.randn(20_000, 1, 5, generator=generator) + torch.randn(20_000, 4, 5, generator=generator)
    matrix = conditional_whitening(samples)
    assert (samples.flatten(1) @ matrix).std(dim=0) == pytest.approx(1, abs=0.15)
    together, alone = torch.full((4, 5), 6.0), torch.zeros(4, 5)
    alone[2] = 6
    distances = [(change.flatten() @ matrix).view(4, 5).norm(dim=1) for change in (together, alone)]
    assert distances[0].max() < 1
    assert distances[1][2] > max(10, 2 * distances[1][[0, 1, 3]].max())
