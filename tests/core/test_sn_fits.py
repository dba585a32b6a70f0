import numpy as np
import pytest
from scipy.stats import kstest, multivariate_normal, norm, truncnorm
from sklearn.mixture import GaussianMixture

from iuq_core.sampling import sobol
from iuq_core.sn_fits.deconvolution import Estimates
from iuq_core.sn_fits.fits import fit_distributions
from iuq_core.sn_fits.likelihood import Likelihood
from iuq_core.sn_fits.mixture import Mixture
from iuq_core.sn_fits.shape import choose_shape, fit_shape
from iuq_core.sn_fits.sliced_normal import SlicedNormal, closed_form, lift
from iuq_pipeline.demo.real_system import draw_specimens
from tests.core.harness import box

SD = 0.02
STANDARD = norm.ppf((np.arange(20_000) + 0.5) / 20_000)[:, None]


def alone(component):
    return Mixture(np.ones(1), (component.normalised(np.random.default_rng(0)),))


def variance(component):
    points, weights = alone(component).quadrature(np.random.default_rng(1))
    return weights @ (points[:, 0] - 0.5) ** 2 / SD**2


def fitted(estimates, degree=None):
    rng = np.random.default_rng(0)
    return fit_shape(estimates, choose_shape(estimates, degree, rng), rng)


def test_monomials_come_in_graded_lexicographic_order():
    assert lift(np.array([[2.0, 3.0]]), 2).tolist() == [[1, 2, 3, 4, 6, 9]]


def test_the_closed_form_on_normal_data_is_too_narrow_by_the_known_amount():
    assert variance(closed_form(0.5 + SD * STANDARD, 2)) == pytest.approx(0.676, abs=0.003)


def test_the_closed_form_is_likeliest_when_scaled_by_a_third():
    points = 0.5 + SD * STANDARD
    closed = closed_form(points, 2)

    def scaled(by):
        return SlicedNormal(closed.centre, closed.axes, 2, np.sqrt(by) * closed.polynomials)

    scores = {by: alone(scaled(by)).logpdf(points).mean() for by in (0.28, 1 / 3, 0.39)}
    assert max(scores, key=scores.get) == 1 / 3
    assert variance(scaled(1 / 3)) == pytest.approx(1.171, abs=0.005)


def test_the_likelihood_fit_on_normal_data_has_their_variance():
    points = 0.5 + SD * STANDARD
    likelihood = Likelihood(
        SlicedNormal.gaussian(np.array([0.5]), np.array([[2 * SD**2]])), 2, points, np.random.default_rng(0)
    )
    coefficients, _ = likelihood.fit(np.ones(len(points)), 1.5, likelihood.starts(far=False)[0])
    assert variance(likelihood.sliced_normal(coefficients)) == pytest.approx(1, abs=0.02)


def test_degree_one_is_the_normal_cut_off_at_the_bounds():
    found = alone(SlicedNormal.gaussian(np.array([0.1]), np.array([[0.2**2]])))
    exact, points = truncnorm(-0.5, 4.5, 0.1, 0.2), np.array([[0.05], [0.6]])
    assert found.logpdf(points) == pytest.approx(exact.logpdf(points[:, 0]), abs=2e-3)
    assert found.logpdf(np.array([[-0.01]])) == -np.inf
    assert kstest(found.sample(5000, np.random.default_rng(0))[:, 0], exact.cdf).pvalue > 0.01


def test_confidence_regions_of_a_normal_are_its_ellipses():
    mean, covariance = np.full(2, 0.5), np.array([[4.0, 3.0], [3.0, 4.0]]) * 1e-3
    levels = alone(SlicedNormal.gaussian(mean, covariance)).region_levels([0.5, 0.9], np.random.default_rng(0))
    assert levels == pytest.approx(multivariate_normal(mean, covariance).logpdf(mean) + np.log([0.5, 0.1]), abs=0.02)


@pytest.mark.parametrize("degree", [2, 3, 4])
def test_any_degree_integrates_to_one_and_draws_follow_the_density(degree):
    rng = np.random.default_rng(0)
    along = rng.normal(0, 0.13, 300)
    found = fitted(
        Estimates.exact(np.column_stack([0.5 + along, 0.3 + 4 * along**2 + rng.normal(0, 0.03, 300)])), degree
    )
    grid = sobol(2**15, 2, rng)
    density = np.exp(found.logpdf(grid))
    assert density.mean() == pytest.approx(1, abs=0.03)
    assert found.sample(20_000, rng).mean(axis=0) == pytest.approx(density @ grid / density.sum(), abs=0.004)
    on_arm, in_hollow = found.logpdf(np.array([[0.7, 0.46], [0.5, 0.46]]))
    assert on_arm > in_hollow + 3


def test_the_twins_population_is_fitted_better_than_by_a_gaussian_mixture():
    gains = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        seen, unseen = draw_specimens(rng, 200) / 2, draw_specimens(rng, 3000) / 2
        rival = min((GaussianMixture(k, random_state=0).fit(seen) for k in (1, 2, 3, 4)), key=lambda g: g.bic(seen))
        gains.append(fitted(Estimates.exact(seen)).logpdf(unseen).mean() - rival.score(unseen))
    assert min(gains) > 0


@pytest.mark.parametrize("count", [1, 2, 3, 10])
def test_few_specimens_get_a_plain_normal(count):
    found = fitted(Estimates.exact(draw_specimens(np.random.default_rng(0), count) / 2))
    assert found.describe() == "a normal distribution"
    assert np.isfinite(found.logpdf(found.sample(100, np.random.default_rng(0)))).all()


def test_estimation_error_is_taken_out_of_the_spread():
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.03, 0.08, (1500, 1))
    values = 0.5 + rng.normal(0, 0.05, errors.shape) + rng.normal(0, errors)
    assert values.std() > 0.07
    assert fitted(Estimates(values, errors[..., None] ** 2)).sample(20_000, rng).std() == pytest.approx(0.05, rel=0.07)


def test_a_population_that_fills_its_range_is_not_narrowed_by_the_bounds():
    rng = np.random.default_rng(0)
    values = rng.random((40, 2))
    assert fitted(Estimates.exact(values)).sample(20_000, rng).std(axis=0) == pytest.approx(
        values.std(axis=0), rel=0.06
    )


def test_intervals_are_in_the_users_units_and_cover_a_skewed_population():
    inputs, rng, hits = box(rate=(1e-8, 1e-2, "log"), size=(0, 10)), np.random.default_rng(0), 0
    mean, sd = np.array([1e-5 * np.exp(0.125), 2.0]), np.array([1e-5 * np.sqrt(np.expm1(0.25) * np.exp(0.25)), 1.0])
    for _ in range(30):
        values = np.column_stack([1e-5 * np.exp(rng.normal(0, 0.5, 15)), rng.gamma(4, 0.5, 15)])
        found = fit_distributions([Estimates.exact(inputs.to_unit(values))], inputs, 0.95, (0, 0), rng).moments
        pairs = [(found.mean_interval, mean), (found.sd_interval, sd)]
        hits += all(np.all((low <= truth) & (truth <= high)) for (low, high), truth in pairs)
    assert hits >= 28
    assert np.diff(found.mean_interval[:, 1]) < 2.5


def test_specimens_piled_on_a_bound_can_still_be_drawn_from():
    rng = np.random.default_rng(0)
    values = np.minimum(rng.normal([0.5, 1.0], 0.1, (80, 2)), 1.0)
    drawn = fitted(Estimates.exact(values), degree=2).sample(2000, rng)
    assert drawn.mean(axis=0) == pytest.approx(values.mean(axis=0), abs=0.03)
