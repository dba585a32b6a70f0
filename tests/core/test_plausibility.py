from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from benchmarks.trained import simulator_of
from iuq_core.comparison.comparison import Comparison
from iuq_core.dataset import Curves, Dataset
from iuq_core.errors import InputError
from iuq_core.plausibility_grid import paper
from iuq_core.ssae_features.features import Recipe
from iuq_core.ssae_features.learning import learn
from iuq_core.surrogates import training
from tests.core.harness import RINGING, TRUE_E, Toy, box, holds, ringing, ringing_inputs, with_curves

LINE = Toy(lambda t, level, slope: level + slope * t, box(level=(-1, 1)), box(slope=(0, 2)), runs=100)


def line_inputs(count):
    return {"level": np.random.default_rng(1).normal(0, 0.2, count), "slope": 0.8}


def late(t, y):
    return y * (1 + 0.04 * np.sin(2 * t))


def test_the_noise_allowance_is_the_textbook_interval_of_a_common_slope():
    found = LINE.locate(LINE.measure(line_inputs(100), 0.05)).box
    error = 0.05 / np.sqrt(100 * np.sum((LINE.times - LINE.times.mean()) ** 2))
    assert 2 * found.allowance.reach == pytest.approx(error, rel=0.05)
    assert found.allowance.noise == pytest.approx(norm.ppf(0.975), rel=0.2)
    assert found.upper - found.lower == pytest.approx(found.allowance.radius.sum() * found.allowance.reach, rel=0.03)


def test_the_points_reach_every_face_and_the_best_comes_first():
    found = RINGING.locate(RINGING.measure(ringing_inputs(20), 0.02)).box
    assert len(found.points) == 12
    assert found.points.min(axis=0).tolist() == found.lower.tolist()
    assert found.points.max(axis=0).tolist() == found.upper.tolist()
    assert found.plausibility[0] == 1 and np.all(found.plausibility[1:] < 1)


def test_more_specimens_narrow_the_box_only_as_far_as_model_error_allows():
    def sides(count, **error):
        edges = RINGING.edges(RINGING.measure(ringing_inputs(count), 0.01, **error))
        assert holds(edges, TRUE_E)
        return np.diff(edges, axis=0)

    assert np.all(sides(160) < 0.5 * sides(10))
    assert np.all(sides(160, error=late) > 0.7 * sides(10, error=late))


def test_a_higher_confidence_and_a_least_model_error_each_widen_the_box():
    dataset = RINGING.measure(ringing_inputs(20), 0.02)
    usual = np.diff(RINGING.edges(dataset), axis=0)
    assert np.all(np.diff(RINGING.edges(dataset, confidence=0.999), axis=0) > 1.2 * usual)
    shifted = RINGING.measure(ringing_inputs(20), 0.02, error=lambda t, y: y + 0.03)
    assert not holds(RINGING.edges(shifted), TRUE_E), "an error that looks exactly like the offset is invisible"
    assert holds(RINGING.edges(shifted, least_model_error=0.06), TRUE_E)


def test_two_separate_solutions_are_both_in_the_box():
    toy = Toy(lambda t, a, e: a * np.sin(t) + e**2 * t, box(a=(0, 2)), box(e=(-1, 1)), runs=200)
    found = toy.locate(toy.measure({"a": np.linspace(0.7, 1.3, 15), "e": 0.6}, 0.02)).box
    assert found.pieces == 2
    assert toy.epistemic.from_unit(np.array([found.lower, found.upper]))[:, 0] == pytest.approx([-0.6, 0.6], abs=0.02)
    assert np.all(np.abs(found.points - 0.5) > 0.25), "no point lies in the gap"


def test_a_confounded_input_is_limited_by_the_bounds_of_its_partner_along_a_curved_valley():
    toy = Toy(lambda t, a, e: a * e * np.exp(-t), box(a=(1, 3)), box(e=(0.5, 4)), runs=200)
    a = np.linspace(1.6, 2.4, 15)
    edges = toy.edges(toy.measure({"a": a, "e": 2.0}, 0.002))
    assert edges[:, 0] == pytest.approx([2.0 * 2.4 / 3, 2.0 * 1.6 / 1], rel=0.02)


def test_with_no_samples_to_spare_the_box_is_the_whole_range():
    found = RINGING.locate(RINGING.measure(ringing_inputs(20), 0.02, times=np.array([0.1, 0.9]))).box
    assert not found.allowance.judged
    assert found.lower == pytest.approx([0, 0]) and found.upper == pytest.approx([1, 1])


def test_corrupt_specimens_are_named_and_do_not_move_the_box():
    dataset = RINGING.measure(ringing_inputs(30), 0.02, error=late)
    faults = {3: lambda y: -y, 11: lambda y: 1000 * y, 20: lambda y: 0 * y}
    found = RINGING.locate(with_curves(dataset, lambda n, t, y: (t, faults[n](y) if n in faults else y))).box
    clean = RINGING.locate(dataset).box
    assert np.flatnonzero(found.fit.outliers).tolist() == [3, 11, 20]
    assert not clean.fit.outliers.any()
    assert np.all(np.abs([found.lower - clean.lower, found.upper - clean.upper]) < 0.1 * (clean.upper - clean.lower))


@pytest.fixture(scope="module")
def reference():
    return RINGING.edges(RINGING.measure(ringing_inputs(30), 0.005, error=late))


def assert_same_box(edges, reference):
    assert np.all(np.abs(edges - reference) < 0.1 * np.diff(reference, axis=0))


def test_the_box_does_not_depend_on_units(reference):
    toy = Toy(
        lambda t, amplitude, rate, frequency, offset: 2e11 * ringing(t, amplitude * 1e3, rate, frequency / 1e9, offset),
        box(amplitude=(1e-3, 3e-3), rate=(0.3, 3, "log")),
        box(frequency=(2e9, 5e9), offset=(-0.5, 0.5)),
    )
    inputs = ringing_inputs(30)
    inputs |= {"amplitude": inputs["amplitude"] / 1e3, "frequency": inputs["frequency"] * 1e9}
    assert_same_box(toy.edges(toy.measure(inputs, 2e11 * 0.005, error=late)) / [1e9, 1], reference)


def test_the_box_does_not_depend_on_the_order_of_specimens(reference):
    (experiment,) = RINGING.measure(ringing_inputs(30), 0.005, error=late).experiments
    backwards = Curves.of([experiment.channels["y"][n] for n in reversed(range(30))])
    assert_same_box(RINGING.edges(Dataset((replace(experiment, channels={"y": backwards}),))), reference)


def test_the_box_does_not_depend_on_the_sampling_rate(reference):
    dense = RINGING.measure(ringing_inputs(30), 0.005, error=late, times=np.linspace(0, 3, 601))
    assert_same_box(RINGING.edges(dense), reference)


def test_curves_of_any_length_with_gaps_are_each_compared_at_their_own_times():
    rng = np.random.default_rng(0)
    dataset = RINGING.measure(ringing_inputs(12), 0.01, times=np.geomspace(1e-3, 3, 513))

    def spoiled(number, times, values):
        length = (480, 513)[number % 2]
        return times[:length], np.where(rng.random(length) < 0.1, np.nan, values[:length])

    edges = RINGING.edges(with_curves(dataset, spoiled))
    assert holds(edges, TRUE_E) and np.all(np.diff(edges, axis=0) < 0.05)


def test_the_box_covers_at_its_level_on_few_noisy_samples():
    hits = 0
    for seed in range(12):
        times = np.sort(np.random.default_rng(seed).uniform(0, 3, (60, 6)), axis=1)
        hits += holds(RINGING.edges(RINGING.measure(ringing_inputs(60, seed), 0.1, seed, times)), TRUE_E)
    assert hits >= 11


def test_a_specimen_just_beyond_a_bound_is_kept():
    inputs = ringing_inputs(30)
    inputs["amplitude"][7] = 3.3
    fit = RINGING.locate(RINGING.measure(inputs, 0.005)).box.fit
    assert not fit.outliers.any() and fit.modes[0, 7, 0] == 1


def test_a_dead_sensor_is_named_even_where_the_model_can_give_nothing():
    toy = Toy(lambda t, a: a * np.exp(-t), box(a=(0, 2)), runs=100)
    dataset = with_curves(toy.measure({"a": np.linspace(0.8, 1.2, 20)}, 0.01), lambda n, t, y: (t, y * (n != 5)))
    assert np.flatnonzero(toy.locate(dataset).box.fit.outliers).tolist() == [5]


def test_the_best_point_of_a_flat_valley_is_its_middle():
    toy = Toy(lambda t, a, e: (a + e) * np.exp(-t), box(a=(0, 2)), box(e=(0, 2)), runs=100)
    found = toy.locate(toy.measure({"a": np.linspace(0.7, 1.3, 15), "e": 1.0}, 0.01)).box
    assert 2 * np.array([found.lower, found.points[0], found.upper])[:, 0] == pytest.approx([0.3, 1, 1.7], abs=0.03)


def test_a_simulator_that_ignores_its_inputs_is_refused():
    toy = Toy(lambda t, a: t + 0 * a, box(a=(0, 2)), runs=40)
    with pytest.raises(InputError, match="No input changes the simulator's `y`"):
        toy.locate(toy.measure({"a": np.ones(5)}, 0.01))


def test_an_experiment_of_single_samples_does_not_drown_one_of_curves():
    curves = RINGING.measure(ringing_inputs(20), 0.02)
    (spot,) = RINGING.measure(ringing_inputs(20, seed=1), 0.02, times=np.array([0.3])).experiments
    edges = RINGING.edges(Dataset((*curves.experiments, replace(spot, name="spot"))))
    assert holds(edges, TRUE_E)
    assert np.all(np.diff(edges, axis=0) < 1.5 * np.diff(RINGING.edges(curves), axis=0))


def test_the_papers_box_is_the_same_when_hopeless_samples_are_averaged_in_full(monkeypatch):
    monkeypatch.setattr(training, "FEATURE_NET_WIDTHS", (12,))
    design, rng = LINE.trained.design, np.random.default_rng(0)
    learned = learn(design, simulator_of(LINE.problem), {"y": Recipe(linear=True)}, rng)
    emulator = training.train(design, learned, rng, paper=True).emulator
    comparison = Comparison.of(LINE.space, LINE.measure(line_inputs(50), 0.05), {"simulator": emulator})

    def found():
        totals = []
        box = paper.paper_plausibility(
            comparison, 0.95, (64, 1024), 1, np.random.default_rng(0), lambda task, done, total: totals.append(total)
        )
        return box.lower.tolist(), box.upper.tolist(), len(totals)

    monkeypatch.setattr(paper, "_CHUNK", 256)
    lower, upper, work = found()
    monkeypatch.setattr(paper, "HOPELESS", 1e-300)
    *whole, more_work = found()
    assert [lower, upper] == whole and lower[0] < 0.4 < upper[0] and work < more_work
