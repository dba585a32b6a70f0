import numpy as np
import pytest
import torch

from iuq_core.basis import fit_basis, resample
from iuq_core.nrmse import nrmse
from iuq_core.ssae_features.autoencoder import sparsity
from iuq_core.ssae_features.features import Recipe, choose_size, learn_features

TIMES = np.linspace(0, 1, 80)


def pulses(count, rng):
    """A family with one parameter that no few linear features can span."""
    return np.exp(-(((TIMES - rng.uniform(0.3, 0.7, (count, 1))) / 0.1) ** 2))


def test_nrmse_is_the_rms_error_over_the_range():
    assert nrmse(np.array([0.0, 10.0]), np.array([3.0, 6.0])) == pytest.approx(np.sqrt(12.5) / 10)
    assert nrmse(np.ones(3), np.zeros(3)) == 0


def test_sparsity_is_the_divergence_of_the_mean_activation():
    activations = torch.tensor([[0.2, 0.4], [0.2, 0.6]])
    assert float(sparsity(activations, 0.2)) == pytest.approx(
        0.2 * np.log(0.2 / 0.5) + 0.8 * np.log(0.8 / 0.5), abs=1e-6
    )


def test_a_basis_has_the_rank_of_its_curves_and_keeps_rms_distances():
    rng = np.random.default_rng(0)
    curves = 5 + rng.normal(size=(50, 3)) @ np.array([TIMES, TIMES**2, np.sin(9 * TIMES)])
    basis = fit_basis(TIMES, curves, rng)
    coordinates = basis.project(curves)
    assert len(basis) == 3
    assert basis.curves(coordinates) == pytest.approx(curves)
    distance = basis.scale * np.linalg.norm(coordinates[0] - coordinates[1])
    assert distance == pytest.approx(np.sqrt(np.mean((curves[0] - curves[1]) ** 2)))


def test_curves_that_end_early_are_used_as_far_as_they_go():
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(200, 2)) @ np.array([TIMES, np.sin(5 * TIMES)])
    cut = np.where((np.arange(200) % 3 == 0)[:, None] & (TIMES > 0.7), np.nan, whole)
    basis = fit_basis(TIMES, cut, rng)
    assert np.nanmax(np.abs(basis.curves(basis.project(cut)) - cut)) < 1e-3
    assert np.isnan(resample(TIMES, cut[:2], np.array([0.5, 0.9]))).tolist() == [[False, True], [False, False]]


def test_the_size_is_the_number_of_components_that_matter():
    rows = np.random.default_rng(0).normal(size=(300, 6)) * [1, 0.5, 0.1, 1e-3, 1e-3, 1e-3]
    assert choose_size(rows[:200], rows[200:]) == 3


@pytest.mark.parametrize("measured", [False, True])
def test_an_autoencoder_beats_as_many_principal_components(measured):
    rng = np.random.default_rng(0)
    curves = pulses(100 if measured else 600, rng)
    basis = fit_basis(TIMES, curves, rng)
    training, validation = np.split(basis.project(curves), [int(0.8 * len(curves))])
    features, losses = learn_features(basis, training, validation, Recipe(size=2), rng, measured=measured)
    features = features.scored_on(pulses(100, rng))
    assert features.reconstruction_nrmse < 0.8 * features.linear_nrmse
    assert list(losses) == ["pretraining_1", "pretraining_2", "pretraining_3", "fine_tuning"]


def test_a_constant_channel_has_one_constant_feature():
    rng, curves = np.random.default_rng(0), np.full((20, 80), 7.0)
    basis = fit_basis(TIMES, curves, rng)
    features, _ = learn_features(basis, basis.project(curves), basis.project(curves), Recipe(), rng, measured=False)
    assert features.encode(basis.project(curves)).tolist() == [[0.0]] * 20
