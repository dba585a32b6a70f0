"""All the steps together, against closed forms and known truths."""

import numpy as np
import pytest
from scipy.stats import norm

from benchmarks.calibrate import locate
from benchmarks.problems import PROBLEMS
from benchmarks.trained import simulator_of, trained_surrogates
from iuq_core.propagation_bounds.coverage import coverage
from tests.core.harness import RINGING, Toy, box, ringing_inputs


def test_the_band_of_a_linear_gaussian_model_is_its_prediction_interval():
    toy = Toy(lambda t, a, b: a + b * t, box(a=(-2, 2), b=(0, 2)), runs=100)
    a, b = np.random.default_rng(0).normal([0, 1], [0.3, 0.15], (400, 2)).T
    (band,) = toy.calibrate(toy.measure({"a": a, "b": b}, 0.2)).bounds.bands
    curves = a[:, None] + b[:, None] * toy.times
    half = norm.ppf(0.975) * np.sqrt(curves.var(axis=0) + 0.2**2)
    assert np.all((band.upper - band.lower) / (2 * half) > 0.99) and np.all(
        (band.upper - band.lower) / (2 * half) < 1.12
    )
    assert (band.upper + band.lower) / 2 == pytest.approx(curves.mean(axis=0), abs=0.06)
    assert np.all((band.curve_lower < band.lower) & (band.upper < band.curve_upper))


def test_bands_hold_new_specimens_of_a_system_that_the_model_gets_wrong():
    def real(t, y):
        return y + 0.15 * y**2 + 0.05 * np.sin(7 * t)

    found = RINGING.calibrate(RINGING.measure(ringing_inputs(80), 0.01, error=real))
    new = RINGING.measure(ringing_inputs(1000, seed=1), 0.01, seed=1, error=real).experiments[0].channels["y"]
    (band,), (discrepancy,) = found.bounds.bands, found.bounds.model.discrepancies
    inside = coverage(band, new)
    true_width = np.diff(np.quantile(new.values.reshape(1000, -1), [0.025, 0.975], axis=0), axis=0).mean()
    assert inside.pointwise.mean() > 0.95 and inside.whole.mean() > 0.93
    assert np.mean(band.upper - band.lower) < 1.3 * true_width
    assert discrepancy.nets.left < 0.5


def test_without_model_error_no_discrepancy_is_invented():
    (discrepancy,) = RINGING.calibrate(RINGING.measure(ringing_inputs(60), 0.02)).bounds.model.discrepancies
    assert discrepancy.nets.left <= 1
    assert np.abs(discrepancy.curves(0, np.full((1, 2), 0.5), RINGING.times)).max() < 0.005


def test_noise_is_taken_out_of_the_spread_of_sparse_curves():
    inputs, times = ringing_inputs(300), np.sort(np.random.default_rng(0).uniform(0, 3, (300, 9)), axis=1)
    found = RINGING.calibrate(RINGING.measure(inputs, 0.12, times=times))
    true = np.array([inputs["amplitude"].std(), inputs["rate"].std()])
    assert np.max(RINGING.aleatory.from_unit(found.retrievals.inputs[0]).std(axis=0) / true) > 1.4
    assert found.bounds.model.fits.moments.sd == pytest.approx(true, rel=0.15)


def test_a_log_input_over_six_decades_and_known_conditions():
    toy = Toy(
        lambda t, rate, dose: dose / (1 + rate * t),
        box(rate=(1e-8, 1e-2, "log")),
        conditions=box(dose=(1, 3)),
        times=np.geomspace(1, 1e9, 80),
    )
    rng = np.random.default_rng(0)
    inputs = {"rate": 1e-7 * np.exp(rng.normal(0.5, 0.4, 40)), "dose": rng.uniform(1, 3, 40)}
    found = toy.calibrate(toy.measure(inputs, 0.005))
    assert toy.aleatory.from_unit(found.retrievals.inputs[0])[:, 0] == pytest.approx(inputs["rate"], rel=0.03)
    assert found.bounds.model.fits.moments.mean == pytest.approx(inputs["rate"].mean(), rel=0.04)


def test_a_constant_channel_and_a_constant_first_sample_invent_nothing():
    toy = Toy(lambda t, a: {"y": 1 + a * t, "still": 4.0 + 0 * a}, box(a=(0, 2)), runs=100)
    a = np.linspace(0.6, 1.4, 25)
    found = toy.calibrate(toy.measure({"a": a}, 0.0))
    still, moving = found.bounds.bands
    assert 2 * found.retrievals.inputs[0, :, 0] == pytest.approx(a, abs=1e-3)
    assert np.array([still.lower, still.upper]) == pytest.approx(4.0, abs=1e-4)
    assert (moving.lower[0], moving.upper[0]) == pytest.approx((1, 1), abs=1e-3)


def test_an_input_that_no_curve_depends_on_keeps_its_whole_range():
    toy = Toy(lambda t, a, idle: a * np.exp(-t) + 0 * idle, box(a=(0, 2), idle=(0, 1)), runs=100)
    found = toy.calibrate(toy.measure({"a": np.linspace(0.6, 1.4, 30), "idle": 0.2}, 0.01)).bounds.model.fits.moments
    assert found.sd[1] > 0.24
    assert found.mean_interval[:, 1] == pytest.approx([0, 1])


def test_the_same_seed_gives_the_same_result():
    dataset = RINGING.measure(ringing_inputs(15), 0.02)
    first, second = (RINGING.calibrate(dataset).bounds for _ in range(2))
    assert np.array_equal(first.samples, second.samples)
    assert np.array_equal(first.bands[0].upper, second.bands[0].upper)


def test_inputs_that_act_only_as_a_product_are_spread_along_it():
    toy = Toy(lambda t, a, b: a * b * np.exp(-t), box(a=(0.5, 3), b=(0.5, 3)), runs=200)
    a, b = np.random.default_rng(0).normal([1.0, 2.2], 0.08, (30, 2)).T
    found = toy.calibrate(toy.measure({"a": a, "b": b}, 0.01)).bounds.model.fits.moments
    assert np.all(found.sd > 0.3)
    assert found.mean_interval == pytest.approx(np.array([[0.5, 0.5], [3, 3]]))


def test_one_specimen_says_nothing_of_the_spread():
    assert RINGING.calibrate(RINGING.measure(ringing_inputs(1), 0.02)).bounds.model.fits.moments.sd[0] > 0.4


def test_runs_that_all_end_early_are_used_as_far_as_they_go():
    def discharge(t, capacity, sag):
        return np.where(t <= capacity, 4 - sag * t / capacity, np.nan)

    toy = Toy(discharge, box(capacity=(1.5, 2.8)), box(sag=(0.5, 1.5)), runs=200)
    capacity = np.linspace(1.9, 2.4, 20)
    found = toy.calibrate(toy.measure({"capacity": capacity, "sag": 0.9}, 0.005))
    true = toy.epistemic.to_unit(np.array([0.9]))
    assert found.box.lower < true < found.box.upper
    assert found.bounds.model.fits.moments.mean_interval[0] < capacity.mean()
    slopes = toy.epistemic.from_unit(found.box.points[0]) / toy.aleatory.from_unit(found.retrievals.inputs[0])[:, 0]
    assert slopes == pytest.approx(0.9 / capacity, rel=0.01)


def test_refinement_improves_a_surrogate_whose_curves_all_end_early():
    battery = PROBLEMS["battery"]
    case = battery.draw_case(np.random.default_rng(0), model_error="none", specimens=10, vary_truth=False)
    found = locate(battery.space, case.dataset, trained_surrogates(battery, 600), simulator_of(battery))
    first, *_, last = (each.error for each in found.refined.history if not each.checked)
    assert last < first
