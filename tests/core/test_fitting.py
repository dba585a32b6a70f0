import numpy as np
import pytest
from scipy.optimize import lsq_linear

from iuq_core.comparison.noise import estimate_noise
from iuq_core.dataset import Curves
from iuq_core.fitting.least_squares import descend
from iuq_core.retrievals.genetic import Evolution, genetic_minimum


def test_batched_descent_matches_bounded_least_squares():
    rng = np.random.default_rng(0)
    matrices = 30 * rng.normal(size=(100, 8, 4))
    targets = (matrices @ rng.uniform(-0.5, 1.5, (100, 4, 1)))[..., 0]

    def linearise(problems, rows):
        matrix = matrices[problems]
        residuals = (matrix @ rows[..., None])[..., 0] - targets[problems]
        return np.sum(residuals**2, axis=1), (residuals[:, None] @ matrix)[:, 0], matrix.mT @ matrix

    found = descend(linearise, np.arange(100), rng.random((100, 4)), 4)
    exact = [
        lsq_linear(matrix, target, (0, 1), method="bvls").x for matrix, target in zip(matrices, targets, strict=True)
    ]
    assert found.rows == pytest.approx(np.array(exact), abs=5e-3)


def test_the_genetic_search_finds_the_deepest_of_many_basins_and_repeats_with_its_seed():
    def cost(rows):
        return np.sum((rows - 0.7) ** 2 - 0.03 * np.cos(40 * (rows - 0.7)), axis=1)

    first, second = (genetic_minimum(cost, 3, Evolution(), np.random.default_rng(1)) for _ in range(2))
    assert first == pytest.approx(np.full(3, 0.7), abs=1e-3)
    assert first.tolist() == second.tolist()


def noise_of(residuals, kind=None):
    times = np.linspace(0, 1, 200)
    modelled = np.tile(1 + 9 * times, (30, 1))
    values = modelled + residuals(times, modelled, np.random.default_rng(0).standard_normal(modelled.shape))
    curves = Curves.of([(times, each) for each in values])
    return estimate_noise(curves, modelled.ravel(), np.zeros(30), np.ones(30, dtype=bool), 3.0, kind)


def test_smooth_misfit_is_not_taken_for_noise():
    noise = noise_of(lambda t, y, normal: 0.01 * normal + 0.2 * np.sin(2 * np.pi * t))
    assert noise.kind == "constant"
    assert np.sqrt(noise.variance.mean()) == pytest.approx(0.01, rel=0.05)
    assert noise.smooth.mean() == pytest.approx(0.2**2 / 2, rel=0.05)


def test_proportional_noise_is_found_unless_the_study_says_otherwise():
    noise = noise_of(lambda t, y, normal: 0.02 * y * normal)
    assert noise.kind == "proportional"
    assert np.sqrt(noise.variance.mean() * noise.profile(np.array(8.0))) == pytest.approx(0.16, rel=0.05)
    assert noise_of(lambda t, y, normal: 0.02 * y * normal, "constant").kind == "constant"
