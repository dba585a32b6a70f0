import numpy as np
import pytest
from matplotlib.path import Path
from scipy.stats import chi2

from iuq_core.inputs import Box
from iuq_core.sn_fits.mixture import Mixture
from iuq_core.sn_fits.sliced_normal import SlicedNormal
from iuq_pipeline.plots.canvas import sheet, shortened
from iuq_pipeline.plots.distribution import Population
from iuq_pipeline.plots.level_sets import SHARES, LevelSets
from iuq_pipeline.plots.lines import thinned
from iuq_pipeline.report.page import png


def areas(sets):
    cell = abs(np.linalg.det([[each[1, 0] - each[0, 0], each[0, 1] - each[0, 0]] for each in (sets.x, sets.y)]))
    return [cell * np.sum(sets.density >= level) for level in sets.levels]


@pytest.mark.parametrize("correlation", [0.0, 0.999])
def test_level_sets_of_a_gaussian_have_its_areas_however_thin_it_is(correlation):
    covariance = np.array([[1.0, 30 * correlation], [30 * correlation, 900.0]])
    points = np.random.default_rng(0).multivariate_normal([5, -2], covariance, 40_000)
    sets = LevelSets.of(points, np.ones(len(points)))
    assert areas(sets) == pytest.approx(np.pi * np.sqrt(np.linalg.det(covariance)) * chi2.ppf(SHARES, 2), rel=0.04)


def test_a_mixtures_narrow_modes_are_not_blurred():
    parts = np.arange(40_000) % 2
    points = np.random.default_rng(0).normal(0, [0.15, 1.0], (len(parts), 2)) + np.outer(2 * parts - 1, [1, 0])
    sets = LevelSets.of(points, np.ones(len(parts)), parts)
    assert areas(sets) == pytest.approx(2 * np.pi * 0.15 * chi2.ppf(SHARES, 2), rel=0.04)


def test_the_drawn_regions_hold_their_shares_on_a_log_axis():
    rng, box = np.random.default_rng(0), Box(("k", "x"), (1e-8, 0.0), (1e-2, 5.0), (True, False))
    normal = SlicedNormal.gaussian(np.array([0.5, 0.5]), np.array([[0.01, 0.006], [0.006, 0.01]])).normalised(rng)
    drawn = normal.sample(4000, rng)
    population = Population.of(box, Mixture(np.ones(1), (normal,)), drawn, np.zeros(len(drawn), dtype=bool))
    with sheet(1) as page:
        population.pair(axes := page.panel(0), 0, 1)
    inside = [Path(line.vertices).contains_points(box.from_unit(drawn)) for line in axes.collections[-1].get_paths()]
    assert np.mean(inside, axis=1) == pytest.approx(SHARES, abs=0.025)
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "linear")
    assert population.correlations()[0, 1] == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize(
    ("scale", "low", "high"),
    [("linear", 2.99993, 3.00004), ("linear", -3e-9, 4e-9), ("log", 1e-8, 1e-2), ("log", 2.001e11, 2.002e11)],
)
def test_tick_labels_give_their_values_in_full(scale, low, high):
    with sheet(4, 4) as page:
        axes = page.panel(0, r"$\frac$", r"$x^$")
        axes.set(xscale=scale, xlim=(low, high))
        page.dot(r"_$\frac$", "k")
    assert png(page.figure).startswith(b"\x89PNG")
    labels = [float(each.get_text().replace("\u2212", "-")) for each in axes.get_xticklabels()]
    assert len(set(labels)) >= 2
    assert labels == pytest.approx(axes.get_xticks(), rel=1e-9, abs=1e-20)


def test_a_thinned_curve_keeps_its_spike():
    values = np.zeros(100_000)
    values[31_415] = -7
    points = thinned(np.arange(len(values)), values)
    assert len(points) <= 610
    assert [31_415, -7] in points.tolist()


def test_a_long_name_keeps_both_its_ends():
    assert shortened("conductivity_of_layer_12", 11) == "condu\u2026er_12"
