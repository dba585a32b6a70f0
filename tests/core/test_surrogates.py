from dataclasses import replace

import numpy as np
import pytest

from benchmarks.trained import simulator_of
from iuq_core.refined_surrogates.loop import refine
from iuq_core.surrogates.gaussian_process import Kernel, fit_gaussian_process, tune_kernel
from iuq_core.surrogates.network import best_of, train_networks
from iuq_core.tensors import array, tensor
from tests.core.harness import RINGING, ringing_inputs

RNG = np.random.default_rng(0)
ROWS, NEW = RNG.random((200, 3)), RNG.uniform(0.1, 0.9, (50, 3))
EVERYWHERE = np.ones(len(ROWS), dtype=bool)


def ridge(rows):
    along = rows @ [3.0, -2.0, 1.0]
    return np.column_stack([np.sin(along), along**2 / 4])


def ridge_slopes(rows):
    along = rows @ [3.0, -2.0, 1.0]
    return np.column_stack([np.cos(along), along / 2])[:, :, None] * [3.0, -2.0, 1.0]


def test_a_tuned_process_gives_a_function_and_its_slopes():
    kernel = tune_kernel(ROWS, ridge(ROWS), EVERYWHERE, np.random.default_rng(0))
    values, slopes = fit_gaussian_process(ROWS, ridge(ROWS), EVERYWHERE, kernel)[0].linearise(tensor(NEW))
    assert array(values) == pytest.approx(ridge(NEW), abs=1e-3)
    assert array(slopes) == pytest.approx(ridge_slopes(NEW), abs=1e-2)


def test_leave_one_out_errors_equal_those_of_refitting():
    kernel, targets = Kernel(np.eye(3), np.full(2, 1e-4)), ridge(ROWS)
    errors = fit_gaussian_process(ROWS, targets, EVERYWHERE, kernel)[1]
    without = fit_gaussian_process(ROWS[1:], targets[1:], EVERYWHERE[1:], kernel)[0]
    assert errors[0] == pytest.approx(targets[0] - array(without.predict(tensor(ROWS[:1])))[0], abs=1e-4)


def test_nets_side_by_side_each_learn_their_feature_and_its_slopes():
    rng, targets = np.random.default_rng(0), ridge(ROWS).T[:, :, None]
    candidates = [train_networks(ROWS, targets, (width, width), 400, rng)[0] for width in (1, 16)]
    errors = np.array([np.abs(array(each.predict(tensor(NEW))) - ridge(NEW)).mean(axis=0) for each in candidates])
    values, slopes = best_of(candidates, errors).linearise(tensor(NEW))
    assert array(values) == pytest.approx(ridge(NEW), abs=0.02)
    assert array(slopes) == pytest.approx(ridge_slopes(NEW), abs=0.3)


def true_error(surrogate, inputs):
    rows = RINGING.space.all.to_unit(np.column_stack(np.broadcast_arrays(*inputs.values())))
    return np.sqrt(np.mean((surrogate.curves(rows) - RINGING.simulate(inputs, RINGING.times)["y"]) ** 2))


def refined(trained, noise, simulate):
    dataset = RINGING.measure(ringing_inputs(30), noise)
    return refine(
        RINGING.space, dataset, {"simulator": trained}, {"simulator": simulate}, 0.0, np.random.default_rng(0)
    )


def test_refinement_cuts_the_error_near_the_data_within_the_budget_and_knows_what_is_left():
    design, new = RINGING.trained.design, ringing_inputs(200, seed=5)
    found = refined(RINGING.trained, 1e-4, simulator_of(RINGING.problem))
    before, after = RINGING.trained.emulator.channels["y"], found.emulators["simulator"].channels["y"]
    assert true_error(after, new) < true_error(before, new) / 5
    assert 0.2 < after.rms_error / true_error(after, new) < 5
    assert len(design.rows) + found.runs <= 1.05 * design.budget
    assert found.history[-1].checked


def test_a_surrogate_that_is_good_enough_is_only_checked():
    found = refined(RINGING.trained, 0.2, simulator_of(RINGING.problem))
    assert 0 < found.runs <= RINGING.trained.design.checking_runs
    assert found.emulators["simulator"].channels["y"].process is RINGING.trained.emulator.channels["y"].process


def test_an_error_that_only_the_checking_runs_show_enters_the_answer():
    def drifted(rows):
        return (replace(batch, curves={"y": batch.curves["y"] + 0.05}) for batch in simulator_of(RINGING.problem)(rows))

    no_more = replace(RINGING.trained, design=replace(RINGING.trained.design, refinement_runs=0))
    found = refined(no_more, 0.05, drifted)
    assert found.emulators["simulator"].channels["y"].rms_error == pytest.approx(0.05, rel=0.3)
    assert not found.settled
