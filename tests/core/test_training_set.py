import numpy as np
import pytest

from iuq_core import training_set
from iuq_core.runs import RunBatch

TIMES = np.linspace(0, 1, 30)


def usable(curves):
    ends = training_set.extremes([RunBatch({"y": part}) for part in np.array_split(curves, 3)])
    return training_set.usable_runs(ends, {"y": training_set.divergence_limits(ends["y"])})


@pytest.mark.parametrize("design", [training_set.nested_hypercube, training_set.latin_hypercube])
def test_a_design_has_one_value_in_each_interval(design):
    assert np.array_equal(np.sort(np.floor(128 * design(128, 5, 0)), axis=0).T, [np.arange(128)] * 5)
    assert not np.array_equal(design(128, 5, 0), design(128, 5, 1))


def test_a_larger_design_holds_the_smaller_with_its_split():
    assert np.array_equal(training_set.nested_hypercube(1000, 3, 7)[:333], training_set.nested_hypercube(333, 3, 7))
    assert np.array_equal(training_set.split(1000, 7)[:333], training_set.split(333, 7))
    assert np.bincount(training_set.split(1000, 7)).tolist() == [700, 200, 100]


@pytest.mark.parametrize("unit", [1, 1e-9, 2e11])
@pytest.mark.parametrize("diverged", [1, 60])
def test_diverged_runs_are_found_in_any_units(unit, diverged):
    curves = np.outer(np.random.default_rng(0).uniform(1, 2, 200), np.sin(6 * TIMES))
    curves[:diverged, -1] = -1e12
    curves[-1], curves[-2, 10:] = np.nan, np.nan
    assert np.flatnonzero(~usable(unit * curves)).tolist() == [*range(diverged), 199]


def test_a_response_over_many_decades_or_none_has_not_diverged():
    assert usable(np.outer(np.geomspace(1e-8, 1e4, 500), TIMES)).all()
    assert usable(np.full((50, 30), 3.0)).all()


def test_scatter_is_the_difference_over_the_spread():
    curves = np.tile([1.0, -1.0], (9, 15))
    assert training_set.repeat_scatter(curves[:2], curves[:2] + 0.1, curves) == pytest.approx(0.1)
