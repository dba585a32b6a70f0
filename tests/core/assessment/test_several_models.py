from itertools import product

import numpy as np
import pytest
from scipy import stats

from iuq_core.assessment import joint
from iuq_core.assessment.copulas import FrankCopula, GaussianCopula
from iuq_core.assessment.distribution import Distribution, Stated
from iuq_core.assessment.error_law import LEVELS, ErrorLaw
from iuq_core.assessment.homogeneous import fit_homogeneous
from iuq_core.assessment.posterior import Likelihood, posterior
from iuq_core.assessment.submodels import draw_parts, part_shares
from iuq_core.assessment.weights import averaging_weights, stacking_weights
from iuq_core.errors import InputError


def test_averaging_is_bayes_rule():
    logs = np.log([[0.2, 0.1, 0.3], [0.5, 0.5, 0.1]])
    assert averaging_weights(logs) == pytest.approx(np.array([10, 5, 3]) / 18)
    assert averaging_weights(logs - 1e4, np.array([1, 2, 10])) == pytest.approx([0.2, 0.2, 0.6])
    assert averaging_weights(np.tile(logs, (4, 1)), worth=np.full(8, 0.25)) == pytest.approx(averaging_weights(logs))


def test_stacking_finds_the_true_mixture_where_averaging_picks_one_model():
    levels = (np.arange(300) + 0.5) / 300
    values = np.concatenate([stats.norm(-2).ppf(levels)] * 3 + [stats.norm(2).ppf(levels)])
    logs = stats.norm([-2, 2, 9]).logpdf(values[:, None])
    assert stacking_weights(logs) == pytest.approx([0.75, 0.25, 0], abs=2e-3)
    assert averaging_weights(logs) == pytest.approx([1, 0, 0])


@pytest.mark.parametrize("weigh", [averaging_weights, stacking_weights])
def test_a_copy_shares_its_originals_weight_and_an_impossible_model_gets_none(weigh):
    logs = np.random.default_rng(0).normal(size=(5, 2))
    first, second = weigh(logs)
    extended = np.column_stack([logs, logs[:, 0], np.full(5, -np.inf)])
    assert weigh(extended) == pytest.approx([first / 2, second, first / 2, 0], abs=1e-6)


@pytest.mark.parametrize(("theta", "size"), [(5.0, 2), (-3.0, 2), (0.5, 3), (4.0, 4)])
def test_franks_density_is_the_mixed_derivative_of_the_copula(theta, size):
    def copula(levels):
        return -np.log1p(np.expm1(-theta * levels).prod() / np.expm1(-theta) ** (size - 1)) / theta

    levels, step = np.array([0.3, 0.55, 0.4, 0.7])[:size], 2e-3
    corners = np.array(list(product([-1, 1], repeat=size)))
    derivative = sum(signs.prod() * copula(levels + step * signs) for signs in corners) / (2 * step) ** size
    assert np.exp(FrankCopula(theta).log_density(stats.norm.ppf(levels))) == pytest.approx(derivative, rel=1e-3)


def test_franks_theta_follows_from_tau_and_the_strongest_is_still_a_density():
    assert FrankCopula.with_tau(0.5, 2).theta == pytest.approx(5.7363, abs=1e-3)
    scores = stats.norm.ppf(np.column_stack([np.full(20000, 0.99), (np.arange(20000) + 0.5) / 20000]))
    assert np.exp(FrankCopula.with_tau(0.98, 2).log_density(scores)).mean() == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("correlation", [0.0, 0.8, -0.5, 0.999])
def test_the_gaussian_copula_of_normal_errors_is_generalised_least_squares(correlation):
    estimates, sds, matrix = np.log([193, 347]), np.array([0.3, 0.4]), np.array([[1, correlation], [correlation, 1]])
    precision = np.linalg.inv(matrix * np.outer(sds, sds)).sum(axis=0)
    exact = stats.norm(precision @ estimates / precision.sum(), precision.sum() ** -0.5)
    likelihood = joint.through_copula(estimates, [ErrorLaw.student(0, sd) for sd in sds], GaussianCopula(matrix))
    assert exact.cdf(posterior(likelihood).quantile(LEVELS)) == pytest.approx(LEVELS, abs=3e-4)


def test_impossible_dependence_is_refused():
    with pytest.raises(InputError, match="not positive definite"):
        GaussianCopula.with_tau(-0.5, 3)
    with pytest.raises(InputError, match="no negative `tau`"):
        FrankCopula.with_tau(-0.1, 3)


def test_a_shifted_copy_adds_no_confidence_to_a_fitted_gaussian_copula():
    errors = np.random.default_rng(0).normal(size=12)
    alone = posterior(Likelihood.of(3, fit_homogeneous(errors).law)).quantile(LEVELS)
    twice = np.column_stack([errors, errors + 0.5])
    assert posterior(joint.fitted_gaussian(np.array([3, 3.5]), twice).likelihood).quantile(LEVELS) == pytest.approx(
        alone
    )
    with pytest.raises(InputError, match="move together exactly"):
        joint.fitted_gaussian(np.array([3, 4.5]), twice)


def coverage(join, trials, tests=20):
    """How often 90% intervals hold the truth, for three biased models whose errors are correlated by 0.85."""
    rng, hits = np.random.default_rng(2), 0
    for _ in range(trials):
        new, *record = [0.5, -1, 0] + [1, 1.2, 1.5] * (
            0.85**0.5 * rng.normal(size=(tests + 1, 1)) + 0.15**0.5 * rng.normal(size=(tests + 1, 3))
        )
        errors = np.array(record)
        hits += abs(posterior(join(new, [fit_homogeneous(each).law for each in errors.T], errors)).cdf(0) - 0.5) < 0.45
    return hits / trials


def test_fitted_copulas_cover_dependent_models_and_independence_does_not():
    assert coverage(lambda new, laws, errors: joint.fitted_gaussian(new, errors).likelihood, 600, 8) == pytest.approx(
        0.9, abs=0.03
    )
    assert coverage(lambda *given: joint.fitted_frank(*given).likelihood, 100) == pytest.approx(0.9, abs=0.07)
    assert coverage(lambda new, laws, _: joint.independent(list(map(Likelihood.of, new, laws))), 100) < 0.76


def test_parts_carried_through_a_sum_give_the_normal_sum():
    parts = [
        Stated("normal", 1, 3).tabulated(),
        Stated("normal", 2, 4).tabulated(),
        Stated("uniform", 0, 1).tabulated(),
    ]
    draws = draw_parts(parts, 20000, np.random.default_rng(0))
    outputs = draws[:, 0] + draws[:, 1]
    assert draws.shape == (16384, 3)
    assert Distribution.of_samples(outputs).quantile(LEVELS) == pytest.approx(stats.norm(3, 5).ppf(LEVELS), abs=0.04)
    assert part_shares(draws, outputs) == pytest.approx(6 / np.pi * np.arcsin([0.18, 0.32, 0]), abs=0.005)
