import numpy as np
import pytest
from scipy import stats

from iuq_core.best_design import best_design
from iuq_core.distribution import Distribution
from iuq_core.failure_probability.requirement import Requirement
from iuq_core.prediction.prediction import predict
from iuq_core.sn_fits.mixture import Mixture
from iuq_core.sn_fits.sliced_normal import SlicedNormal
from iuq_core.validation.verdict import validate
from tests.core.harness import box, with_curves

from .conftest import measured, specimens


def test_the_design_search_finds_the_known_optimum(ramps):
    limit = Requirement("peak", "simulator", "y", "max", 2.35)
    found = best_design(ramps.model, [limit], ["v", "u"], ramps.runners(150), np.random.default_rng(0))
    assert dict(zip(found.variables.names, found.values, strict=True)) == pytest.approx({"u": 0.3, "v": 0.7}, abs=0.02)
    assert found.failure.any.lower < stats.norm.sf(0.35 / 0.2) < found.failure.any.upper < 0.25
    assert found.runs <= 150


@pytest.mark.parametrize(("u", "carries"), [(0.5, True), (1.0, False)])
def test_prediction_holds_the_truth_and_says_where_the_discrepancy_ends(ramps, u, carries):
    mean = 2.12 + 3 * (u - 0.3) ** 2
    limit = Requirement("end", "simulator", "y", "final", mean + 0.2)
    found = predict(ramps.model, {"simulator": ("y",)}, {"u": u}, [limit], ramps.runners(100), np.random.default_rng(0))
    (channel,), (violation,) = found.channels, found.failure.violations
    assert [channel.band.lower[-1], channel.band.upper[-1]] == pytest.approx([mean - 0.41, mean + 0.41], abs=0.1)
    assert violation.probability.lower < stats.norm.sf(1) < violation.probability.upper
    assert (not channel.caveat) == (not violation.caveat) == carries


def verdict(ramps, dataset):
    return validate(ramps.model, dataset, np.random.default_rng(0))


def test_validation_accepts_the_same_population_at_its_own_times(ramps):
    times = np.sort(np.random.default_rng(1).random((40, 7)))
    found = verdict(ramps, measured(specimens(40, 1), 1, times=times))
    assert found.accepted and found.channels[0].inside.mean() > 0.85
    assert np.maximum(found.belonging.misfit_ratio, found.belonging.distance_ratio).max() < 1


def test_validation_rejects_a_shift_and_a_population_that_is_too_narrow(ramps):
    inputs = specimens(60, 2)
    shifted = verdict(ramps, measured(inputs | {"level": inputs["level"] + 0.4})).channels[0]
    assert "area" in shifted.faults and "pointwise_band" in shifted.faults
    assert shifted.area.distance == pytest.approx(0.4, abs=0.07)
    assert verdict(ramps, measured(inputs | {"level": np.full(60, 1.0), "slope": 1.0})).channels[0].faults == ("area",)


def test_validation_names_a_curve_of_another_shape_and_one_with_far_inputs(ramps):
    changes = {3: lambda t: 0.05 * np.sin(9 * t), 7: lambda t: 0.7 * (1 - t)}
    dataset = with_curves(measured(specimens(30, 3)), lambda at, t, y: (t, y + changes.get(at, np.zeros_like)(t)))
    found = verdict(ramps, dataset).belonging
    assert np.flatnonzero(found.misfit_ratio > 1).tolist() == [3]
    assert np.flatnonzero(found.distance_ratio > 1).tolist() == [7]


def test_the_exported_distribution_is_scipys_in_the_users_units():
    unit = SlicedNormal.gaussian(np.full(2, 0.5), np.diag([0.01, 0.0025])).normalised(np.random.default_rng(0))
    found = Distribution(box(mass=(0, 2e11), rate=(1e-8, 1e-2, "log")), Mixture(np.ones(1), (unit,)))
    mass, rate = stats.norm(1e11, 2e10), stats.lognorm(0.05 * np.log(1e6), scale=1e-5)
    draws = found.rvs(2000, random_state=1)
    assert np.array_equal(draws, found.rvs(2000, random_state=1))
    assert (found.rvs().shape, found.rvs((3, 4)).shape) == ((2,), (3, 4, 2))
    assert found.logpdf(draws) == pytest.approx(mass.logpdf(draws[:, 0]) + rate.logpdf(draws[:, 1]), abs=1e-3)
    assert found.logpdf([1e11, -1.0]) == -np.inf
    assert found.mean() == pytest.approx([mass.mean(), rate.mean()], rel=1e-3)
    for column, (name, exact) in enumerate({"mass": mass, "rate": rate}.items()):
        assert stats.kstest(draws[:, column], exact.cdf).pvalue > 0.01
        assert found.marginals[name].ppf([0.01, 0.5, 0.99]) == pytest.approx(exact.ppf([0.01, 0.5, 0.99]), rel=0.01)
    with pytest.raises(ValueError, match="must hold mass, rate"):
        found.logpdf([1.0, 2.0, 3.0])
