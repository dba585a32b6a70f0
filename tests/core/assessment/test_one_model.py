import numpy as np
import pytest
from scipy import integrate, stats

from iuq_core.assessment import screening
from iuq_core.assessment.distribution import Stated, with_upsets
from iuq_core.assessment.error_law import LEVELS, ErrorLaw
from iuq_core.assessment.homogeneous import bin_weights, fit_homogeneous
from iuq_core.assessment.posterior import Likelihood, posterior
from iuq_core.errors import InputError

MEASURED = np.array([360.0, 425, 455, 505, 575, 575])
PREDICTED = np.array([375.0, 430, 470, 500, 520, 500])
RATIOS = np.log(PREDICTED / MEASURED)


def closed_form(errors, estimate):
    count = len(errors)
    return stats.t(count - 1, estimate - errors.mean(), errors.std(ddof=1) * np.sqrt(1 + 1 / count))


@pytest.mark.parametrize(("rows", "printed"), [(6, [410.5, 483.1, 568.7]), (3, [434.4, 456.9, 480.6])])
def test_the_cable_example_matches_the_closed_form(rows, printed):
    found = posterior(Likelihood.of(np.log(470), fit_homogeneous(RATIOS[:rows]).law), True).quantile(LEVELS)
    assert found == pytest.approx(np.exp(closed_form(RATIOS[:rows], np.log(470)).ppf(LEVELS)), rel=2e-5)
    assert found.round(1).tolist() == printed


@pytest.mark.parametrize("unit", [1e-12, 1.0, 2e11])
def test_additive_error_matches_the_closed_form_in_any_unit(unit):
    errors = (PREDICTED - MEASURED) * unit
    found = posterior(Likelihood.of(470 * unit, fit_homogeneous(errors).law)).quantile([0.001, *LEVELS])
    assert found / unit == pytest.approx(closed_form(errors, 470 * unit).ppf([0.001, *LEVELS]) / unit, rel=2e-4)


def test_bias_and_scatter_have_the_textbook_posteriors():
    fit, sd = fit_homogeneous(RATIOS), RATIOS.std(ddof=1)
    assert fit.bias == pytest.approx(stats.t(5, RATIOS.mean(), sd / np.sqrt(6)).ppf(LEVELS))
    assert fit.scatter == pytest.approx(np.sqrt(stats.invgamma(2.5, scale=2.5 * sd**2).ppf(LEVELS)))


def test_experimental_error_is_taken_out_but_never_more_than_half_the_variance():
    errors = stats.norm(0.1, 0.5).ppf((np.arange(4000) + 0.5) / 4000)
    for stated, own in [(0.3, 0.4), (5.0, 0.5 / np.sqrt(2))]:
        assert fit_homogeneous(errors, stated).law.quantile(LEVELS) == pytest.approx(
            stats.norm(0.1, own).ppf(LEVELS), abs=1e-3
        )
    few = RATIOS[:3]
    assert fit_homogeneous(few, 1e-9).law.quantile(LEVELS) == pytest.approx(
        fit_homogeneous(few).law.quantile(LEVELS), rel=1e-4
    )


@pytest.mark.parametrize("weights", [None, bin_weights(MEASURED)])
def test_held_out_tests_are_predicted_as_by_a_refit(weights):
    held_out = fit_homogeneous(RATIOS, 0, weights).held_out
    for test in range(6):
        law = fit_homogeneous(np.delete(RATIOS, test), 0, None if weights is None else np.delete(weights, test)).law
        assert held_out.log_density[test] == pytest.approx(law.log_density(RATIOS[[test]])[0])
        assert held_out.level[test] == pytest.approx(law.cdf(RATIOS[[test]])[0])


def test_a_stated_factor_divides_the_estimate():
    law = ErrorLaw.between(np.log(0.8), np.log(3))
    assert posterior(Likelihood.of(np.log(4), law), True).quantile([0.05, 0.95]) == pytest.approx([4 / 3, 5], rel=1e-4)


@pytest.mark.parametrize(("mean", "sd"), [(12, 1), (10, 1e4), (300, 0.5), (11, 1e-4)])
@pytest.mark.parametrize("power", [1, 0.3, 0])
def test_a_normal_prior_gives_the_conjugate_posterior_even_in_conflict(mean, sd, power):
    likelihood = Likelihood.of(11, ErrorLaw.student(1, 2)).to_power(power)
    precision = power / 4 + 1 / sd**2
    exact = stats.norm((10 * power / 4 + mean / sd**2) / precision, precision**-0.5)
    assert exact.cdf(posterior(likelihood, prior=Stated("normal", mean, sd)).quantile(LEVELS)) == pytest.approx(
        LEVELS, abs=3e-4
    )


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (Stated("uniform", -100, 480), stats.uniform(-100, 580).pdf),
        (Stated("loguniform", 450, 900), stats.loguniform(450, 900).pdf),
        (Stated("lognormal", 430, 0.1), stats.lognorm(0.1, scale=430).pdf),
        (Stated("normal", 400, 300), stats.norm(400, 300).pdf),
    ],
)
def test_a_prior_under_multiplicative_error_matches_quadrature(prior, density):
    exact, values = closed_form(RATIOS, np.log(470)), np.linspace(1, 2000, 200_000)
    cumulative = integrate.cumulative_trapezoid(exact.pdf(np.log(values)) * density(values), values, initial=0)
    found = posterior(Likelihood.of(np.log(470), fit_homogeneous(RATIOS).law), True, prior)
    assert found.quantile(LEVELS) == pytest.approx(np.interp(LEVELS * cumulative[-1], cumulative, values), rel=1e-4)


def test_a_power_of_a_student_t_is_a_wider_one_until_it_bounds_nothing():
    likelihood = Likelihood.of(0, ErrorLaw.student(0, 1, 5))
    assert posterior(likelihood.to_power(0.5)).quantile(0.95) == pytest.approx(
        stats.t(2, 0, np.sqrt(2.5)).ppf(0.95), rel=1e-3
    )
    with pytest.raises(InputError, match=r"too little of the record.*\[prior\]"):
        posterior(likelihood.to_power(0.2))


def test_upset_events_mix_in_their_distribution():
    usual = posterior(Likelihood.of(5, ErrorLaw.student(0, 1)))
    values = np.array([-10, 4, 6, 50.0])
    exact = 0.9 * stats.norm(5).cdf(values) + 0.1 * stats.uniform(0, 100).cdf(values)
    assert with_upsets(usual, Stated("uniform", 0, 100).tabulated(), 0.1).cdf(values) == pytest.approx(exact, abs=2e-5)


def test_a_record_without_scatter_is_refused():
    with pytest.raises(InputError, match="same amount in every test"):
        fit_homogeneous(np.log(1.1 * MEASURED) - np.log(MEASURED))


@pytest.mark.parametrize(
    ("pair", "multiplicative"),
    [
        ((1e-12, 400), True),
        ((1e-12, 1e-12), True),
        ((9999, 480), True),
        ((450, -999), False),
        ((-999, -999), False),
        ((1e30, 470), False),
    ],
)
def test_placeholders_are_found(pair, multiplicative):
    measured, predicted = np.append(MEASURED, pair[0]), np.append(PREDICTED, pair[1])
    assert np.flatnonzero(screening.placeholders(measured, predicted, multiplicative)).tolist() == [6]


def test_honest_values_are_no_placeholders():
    decades = 10.0 ** np.arange(-14, 30, 2)
    assert not screening.placeholders(decades, decades * np.resize([0.3, 2, 1, 8], len(decades)), True).any()
    assert not screening.placeholders(np.append(2 * MEASURED, 999), np.append(2 * PREDICTED, 1020), False).any()
    assert not screening.placeholders(np.append(MEASURED, 5e3), np.append(PREDICTED, 5e3), False).any()
    assert not screening.placeholders(np.ones(7), 10.0 ** np.array([-6, -4, -2, 0.5, 2, 4, 6]), True).any()


def test_screening_passes_sound_records_and_fails_unsound_ones():
    rng, values = np.random.default_rng(0), np.linspace(0, 1, 40)

    def alarms(errors):
        return (
            screening.outliers(errors).any(),
            screening.trend(errors, 8 * values + errors, 8.0) != 0,
            screening.independent_tests(errors) < 10,
        )

    assert np.mean([alarms(rng.normal(size=40)) for _ in range(300)], axis=0).max() < 0.03
    assert alarms(np.append(rng.normal(size=39), 8))[0]
    assert alarms(rng.normal(size=40) + 4 * values)[1]
    assert alarms(np.cos(12 * values))[2]
    assert screening.covers(0.85, 40)
    assert not screening.covers(0.7, 40)
