import math

import numpy as np
import pytest
import torch

from inspector.classifiers.ocnn import Network, Training, decision_threshold, distance_loss, is_reference, train

LN3 = math.log(3)


def test_equation_2_against_a_value_worked_out_on_paper():
    # sigmoid(±ln 3) is 3/4 or 1/4 and sigmoid(0) is 1/2, so this network answers 1, 2 or 3.
    network = Network(torch.tensor([[LN3]]), torch.tensor([4.0]))
    reference = torch.tensor([[1.0], [0.0], [1.0], [1.0], [1.0]])  # 3, 2, 3, 3, 3; Q(0.25) is 3, ties apart
    noise = torch.tensor([[-1.0], [-1.0], [0.0], [-1.0], [-1.0]])  # 1, 1, 2, 1, 1
    loss = distance_loss(network, reference, [noise], Training(rho=0.25))
    assert float(loss) == pytest.approx((LN3**2 + 16) / 2 + 1 - math.tanh(2.5 - 1.5))


def published_loss(hidden, output, reference, noise, rho):
    """Equation 2 word for word, with numpy's quantiles."""
    y_reference, y_noise = (1 / (1 + np.exp(-x @ hidden)) @ output for x in (reference, noise))
    r_reference = y_reference[y_reference <= np.quantile(y_reference, rho)].mean()
    r_noise = y_noise[y_noise >= np.quantile(y_noise, 1 - rho)].mean()
    return ((hidden**2).sum() + (output**2).sum()) / 2 + max(0, 1 - np.tanh(r_reference - r_noise))


@pytest.mark.parametrize(("samples", "rho"), [(609, 1e-3), (2500, 1e-3), (50, 0.3), (1, 0.5)])
def test_equation_2_against_numpy(samples, rho):
    rng = np.random.default_rng(samples)
    arrays = [rng.normal(size=shape) for shape in [(6, 6), 6, (samples, 6), (samples, 6)]]
    hidden, output, reference, noise = map(torch.from_numpy, arrays)
    loss = distance_loss(Network(hidden, output), reference, [noise], Training(rho=rho))
    assert float(loss) == pytest.approx(published_loss(*arrays, rho))


def test_an_epoch_is_one_step_of_gradient_descent_on_equation_2():
    rng = np.random.default_rng(0)
    reference, noise = rng.normal(size=(2, 40, 3))
    before, after = (
        train(torch.from_numpy(reference), [torch.from_numpy(noise)], Training(epochs=epochs)) for epochs in (0, 1)
    )
    hidden, output = (weights.numpy() for weights in before)
    assert max(abs(hidden).max(), abs(output).max()) <= 3**-0.5
    for index in np.ndindex(3, 3):
        nudge = np.zeros((3, 3))
        nudge[index] = 1e-6
        up, down = (published_loss(hidden + sign * nudge, output, reference, noise, 1e-3) for sign in (1, -1))
        assert float(after.hidden[index]) == pytest.approx(hidden[index] - 1e-3 * (up - down) / 2e-6, abs=1e-9)


def test_equation_5_interpolates_and_is_strict():
    threshold = decision_threshold(torch.tensor([40.0, 10.0, 30.0, 20.0, 50.0]), nu=0.125)
    assert threshold == 15
    assert is_reference(torch.tensor([14.0, 15.0, 16.0, math.nan]), threshold).tolist() == [False, False, True, False]


def test_known_outliers_teach_a_direction_that_noise_does_not():
    generator = torch.Generator().manual_seed(0)
    reference, noise, known, unseen = torch.randn(4, 300, 8, generator=generator)
    noise[:, 0] += 8
    known[:, 1] += 8
    unseen[:, 1] += 8
    training = Training(epochs=200, learning_rate=1e-2, weight_decay=1e-3, optimizer=torch.optim.Adam, rho=0.1)

    def caught(outliers):
        network = train(reference, outliers, training)
        return (~is_reference(network(unseen), decision_threshold(network(reference), 0.01))).float().mean()

    assert caught([noise]) < 0.5 < 0.95 < caught([noise, known])
