"""Each check fires on a calibration that deserves it, and all stay quiet on a sound one."""

from dataclasses import replace

import numpy as np
import pytest

from iuq_core.comparison.comparison import Comparison
from iuq_core.retrievals.genetic import Evolution
from iuq_core.retrievals.retrieval import retrieve_all
from iuq_pipeline.checks import answer, retrieval
from tests.core.harness import RINGING, Toy, box, ringing, ringing_inputs, with_curves


def failures(toy, dataset, found=None):
    """The messages of the checks that fail, by name."""
    found = found or toy.calibrate(dataset)
    fits = found.bounds.model.fits
    checks = [
        retrieval.surrogate_error(found.refined, found.retrievals),
        retrieval.curves_reached(found.retrievals),
        retrieval.inside_bounds(found.retrievals, toy.space),
        retrieval.global_search(found.retrievals),
        retrieval.outlying_specimens(found.retrievals),
        retrieval.trusted_region(found.retrievals),
        answer.epistemic_identified(found.box, toy.epistemic),
        answer.constants_shared(found.box, toy.epistemic),
        answer.aleatory_identified(fits, toy.aleatory),
        answer.enough_specimens(fits, toy.aleatory),
        answer.inside_bands(found.bounds, dataset, found.retrievals),
    ]
    return {check.name: check.message for check in checks if not check.passed}


@pytest.fixture(scope="module")
def sound():
    dataset = RINGING.measure(ringing_inputs(30), 0.02)
    return dataset, RINGING.calibrate(dataset)


def test_every_check_is_quiet_on_a_sound_calibration(sound):
    assert failures(RINGING, *sound) == {}


def test_a_surrogate_from_too_few_runs():
    toy = replace(RINGING, runs=24)
    assert "Raise `runs`" in failures(toy, toy.measure(ringing_inputs(30), 0.001))["surrogate_error"]


def test_curves_that_the_model_cannot_reach():
    dataset = RINGING.measure(ringing_inputs(30), 0.02, error=lambda t, y: y + 0.3 * np.sin(15 * t))
    assert "30 curves of `y`" in failures(RINGING, dataset)["curves_reached"]


def test_retrievals_piled_on_a_bound():
    inputs = ringing_inputs(30)
    dataset = RINGING.measure(inputs | {"amplitude": inputs["amplitude"] / 4 + 2.5}, 0.02)
    assert "upper bound of `amplitude`" in failures(RINGING, dataset)["inside_bounds"]


def test_a_constant_beyond_its_bound():
    dataset = RINGING.measure(ringing_inputs(30) | {"offset": 0.52}, 0.02)
    assert "`offset` fits best on its upper bound" in failures(RINGING, dataset)["inside_bounds"]


def test_inputs_that_the_data_do_not_identify():
    toy = Toy(
        lambda t, a, idle, e: a * np.exp(-t) + 0 * (idle + e), box(a=(0, 2), idle=(0, 1)), box(e=(0, 1)), runs=100
    )
    found = failures(toy, toy.measure({"a": np.linspace(0.6, 1.4, 30), "idle": 0.2, "e": 0.5}, 0.01))
    assert "`e` (100%)" in found["epistemic_identified"]
    assert "`idle`" in found["aleatory_identified"] and "`a`" not in found["aleatory_identified"]


def test_the_genetic_search_mends_a_wrong_basin():
    toy = Toy(lambda t, speed: np.cos(speed * t), box(speed=(2, 12)), runs=200)
    speeds = np.linspace(8, 10, 20)
    dataset = toy.measure({"speed": speeds}, 0.02)
    located = toy.locate(dataset)
    astray = replace(located.box, unknowns=np.where(np.arange(20)[:, None] < 5, 0.1, located.box.unknowns))
    comparison = Comparison.of(toy.space, dataset, located.refined.emulators)
    found = retrieve_all(comparison, astray, Evolution(generations=12), np.random.default_rng(0))
    assert not retrieval.global_search(found).passed
    assert toy.aleatory.from_unit(found.inputs[0])[:, 0] == pytest.approx(speeds, abs=0.02)


def test_an_outlying_specimen_and_too_few_specimens():
    dataset = with_curves(RINGING.measure(ringing_inputs(9), 0.02), lambda n, t, y: (t, -y if n == 4 else y))
    found = failures(RINGING, dataset)
    assert "`s4`" in found["outlying_specimens"]
    assert "only 8 specimens" in found["enough_specimens"]


def test_specimens_where_the_simulator_fails():
    def fragile(t, amplitude, **rest):
        return np.where(amplitude > 2.25, np.nan, ringing(t, amplitude, **rest))

    dataset = RINGING.measure(ringing_inputs(40), 0.02)
    assert "where the simulator fails" in failures(replace(RINGING, curve=fragile), dataset)["trusted_region"]


def test_measured_curves_outside_the_bands(sound):
    dataset, found = sound
    spiked = with_curves(dataset, lambda n, t, y: (t, y + (n < 8) * (t == t[40])))
    assert "`s7`" in failures(RINGING, spiked, found)["inside_bands"]


def test_one_specimen_that_a_bound_holds_back():
    inputs = ringing_inputs(30)
    inputs["amplitude"][7] = 3.3
    assert (
        "1 of 30 specimens lie on the upper bound" in failures(RINGING, RINGING.measure(inputs, 0.02))["inside_bounds"]
    )


def test_a_constant_that_differs_between_specimens_is_told_from_model_error():
    varying = RINGING.measure(ringing_inputs(30) | {"frequency": np.linspace(3.5, 3.9, 30)}, 0.02)
    assert "`frequency`" in failures(RINGING, varying)["constants_shared"]
    curved = RINGING.measure(ringing_inputs(30), 0.02, error=lambda t, y: y + 0.1 * y**2)
    assert "constants_shared" not in failures(RINGING, curved)


def test_data_in_other_units_rule_nothing_out():
    dataset = RINGING.measure(ringing_inputs(30), 0.02, error=lambda t, y: y + 273.15)
    found = RINGING.calibrate(dataset)
    assert {"curves_reached", "epistemic_identified"} <= failures(RINGING, dataset, found).keys()
    assert found.box.upper - found.box.lower == pytest.approx([1, 1])
    assert found.bounds.model.fits.moments.mean_interval[:, 0] == pytest.approx([1, 3])
