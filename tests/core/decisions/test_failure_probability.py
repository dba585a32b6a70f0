from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.trained import simulator_of
from iuq_core.failure_probability.exceedance import Exceedance
from iuq_core.failure_probability.extremes import Ellipsoid
from iuq_core.failure_probability.rare import rare_event
from iuq_core.failure_probability.requirement import Requirement
from iuq_core.failure_region import Cell, FailureRegion
from iuq_core.next_steps import next_steps
from iuq_core.runs import RunBatch

from .conftest import RAMP

FINAL = stats.norm(2.24, 0.2)


def final(limit, sign=1, channel="y"):
    return Requirement(f"{channel} {limit}", "simulator", channel, "final", limit, sign)


def altered(change):
    """The real simulator, with every curve changed."""
    return lambda rows: (
        RunBatch({name: change(each) for name, each in batch.curves.items()})
        for batch in simulator_of(RAMP.problem)(rows)
    )


@pytest.fixture(scope="module")
def tenths(ramps):
    return ramps.failure(final(FINAL.isf(0.1)), final(FINAL.ppf(0.1), -1))


@pytest.mark.parametrize(
    ("statistic", "window", "expected"),
    [("max", None, 1), ("min", None, -2), ("max_abs", None, 2), ("final", (0, 0.505), -0.485), ("rms", None, 1)],
)
def test_statistics_of_a_line_on_an_uneven_grid(statistic, window, expected):
    requirement = Requirement("r", "s", "y", statistic, window=window)
    times = requirement.times(np.linspace(0, 1, 201) ** 2)
    assert requirement.value((3 * times - 2)[None], times) == pytest.approx([expected], abs=1e-3)


def test_bounds_hold_the_closed_form_on_either_side_and_for_any(tenths):
    for each in tenths.violations:
        found = each.probability
        assert 0.02 < found.lower < 0.1 < found.upper < 0.25
        assert each.severity[0] == pytest.approx(0.2 * (stats.norm.pdf(1.2816) / 0.1 - 1.2816), rel=0.3)
        assert each.tail_share < 0.3
        values, lower, _, upper = each.box
        assert np.all((lower <= FINAL.cdf(values) + 1e-3) & (FINAL.cdf(values) <= upper + 1e-3))
        assert np.all(np.diff(each.box) >= 0)
    assert tenths.any.lower < 0.2 < tenths.any.upper < sum(each.probability.upper for each in tenths.violations)
    assert tenths.any.best == pytest.approx(sum(each.probability.best for each in tenths.violations))
    assert tenths.runs == 24


def test_a_limit_that_no_sample_exceeds_gives_zero_with_an_upper_limit(ramps):
    never, always = ramps.failure(final(50.0), final(-50.0)).violations
    assert (never.probability.lower, never.probability.best, never.severity) == (0, 0, (None, None))
    assert 0 < never.probability.upper < 0.005
    assert always.probability.lower > 0.99 and always.probability.upper == 1


def test_a_rare_violation_is_estimated_and_said_to_rest_on_unseen_tails(ramps):
    finals = 2 * ramps.model.retrieved[0].sum(axis=1) + 0.24
    (found,) = ramps.failure(final(finals.mean() + 4.265 * finals.std(ddof=1))).violations
    assert 3e-6 < found.probability.best < 3e-5
    assert found.probability.upper > np.exp(-5.265)  # what an exponential population of this spread has there
    assert (found.tail_share, found.violating_specimens) == (1, 0)


def test_the_search_finds_the_extreme_of_an_input_that_the_data_leave_free(ramps):
    model = replace(ramps.model, points=np.arange(len(ramps.model.points))[:, None] % 2.0)  # only its two ends
    (found,) = ramps.failure(final(FINAL.mean() + 1, channel="stress"), model=model).violations
    assert model.free.all() and found.probability.best < 0.01
    assert found.probability.upper > 0.5
    assert "never compared" in found.caveat


def test_real_runs_correct_for_a_surrogate_that_errs_near_the_limit(ramps):
    (found,) = ramps.failure(final(FINAL.isf(0.1)), simulate=altered(lambda y: y + 0.25)).violations
    assert found.confirmation.up == pytest.approx(0.25, abs=0.02)
    assert found.probability.upper > FINAL.sf(FINAL.isf(0.1) - 0.25)


def test_curves_that_stop_short_of_the_window_decide_nothing(ramps):
    short = altered(lambda y: np.where(RAMP.times > 0.8, np.nan, y))
    (found,) = ramps.failure(final(FINAL.isf(0.1)), simulate=short).violations
    assert (found.probability.lower, found.probability.upper) == (0, 1)


def test_bounds_widen_by_the_share_where_the_simulator_fails(ramps, tenths):
    region = FailureRegion((Cell(np.eye(1, 5), np.quantile(ramps.model.retrieved[0, :, 0], [0.8]), 1.0),))
    emulators = {"simulator": replace(ramps.model.emulators["simulator"], failure_region=region)}
    (found,) = ramps.failure(final(FINAL.isf(0.1)), model=replace(ramps.model, emulators=emulators)).violations
    assert found.probability.upper - tenths.violations[0].probability.upper == pytest.approx(0.2, abs=0.06)


def test_more_specimens_gain_what_the_square_root_says_and_an_irrelevant_input_nothing(ramps, tenths):
    steps = next_steps(ramps.model, ramps.box, tenths.violations)
    gains = {(action, subject): share for action, subject, share in steps.ranking()}
    assert steps.ranking()[0][:2] == ("specimens", "lab")
    assert 0.18 < gains["specimens", "lab"] < 1 - 0.5**0.5 + 0.03
    assert gains["know", "hidden"] < 0.05


@pytest.mark.parametrize("population", [stats.norm(), stats.expon(), stats.lognorm(0.5), stats.t(5)])
@pytest.mark.parametrize("truth", [0.1, 0.01, 1e-4])
def test_limits_hold_when_a_normal_is_fitted_to_another_shape(population, truth):
    rng, held = np.random.default_rng(0), 0
    scores, limit = stats.norm.ppf((np.arange(4000) + 0.5) / 4000), population.isf(truth)
    for seen in np.sort(population.rvs((200, 100), random_state=rng)) - limit:
        drawn = seen.mean() + seen.std(ddof=1) * scores[None]
        lower, upper = Exceedance(drawn, drawn, seen[None], seen[None], 100).bounds(0.95)[:, 0]
        held += lower <= truth <= upper
    assert held >= 186


def test_an_extreme_between_the_faces_and_what_knowing_an_input_leaves():
    circle = Ellipsoid(np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]], dtype=float))
    assert circle.beyond(circle.points.sum(axis=1)) == pytest.approx([2**0.5 - 1] * 2, abs=0.01)
    left = circle.pinched(circle.points @ [[3.0], [1.0]])
    assert np.ptp(left, axis=1).ravel() == pytest.approx([2, 6], abs=0.05)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("size", "margin"),
    [(10, lambda x: x.sum(axis=1) / 10**0.5 - 4.2649), (3, lambda x: np.abs(x[:, 0]) - 4.4172)],
    ids=["a plane", "two regions"],
)
def test_one_in_a_hundred_thousand_on_a_hundredth_of_plain_samplings_cost(size, margin, seed):
    rng, calls = np.random.default_rng(seed), []

    def counted(x):
        calls.append(len(x))
        return margin(x)

    event = rare_event(counted, lambda x: stats.norm.logpdf(x).sum(axis=1), rng.standard_normal((1500, size)), rng)
    assert 1e-5 / 1.5 < event.probability < 1.5e-5
    assert sum(calls) == event.evaluations < (1.96 / np.log(1.5)) ** 2 / 1e-5 / 100
