import numpy as np
import pytest
from scipy.linalg import expm

from benchmarks.problems import PROBLEMS, SHAPES, scalable_problem, twin_problem
from benchmarks.problems.mimicry import mimicry
from benchmarks.problems.physics import heat, kinetics

ALL = {**PROBLEMS, "twin": twin_problem(101), "absorption": scalable_problem()}


def case_of(problem, **options):
    return problem.draw_case(np.random.default_rng(1), **{"model_error": "none", "specimens": 60} | options)


@pytest.mark.parametrize("problem", ALL.values(), ids=ALL)
def test_measurements_are_the_true_specimens_plus_the_stated_noise(problem):
    case = case_of(problem)
    for experiment in case.dataset.experiments:
        rows = np.hstack([case.a[experiment.name], np.tile(case.e, (60, 1)), experiment.conditions])
        for channel, curves in experiment.channels.items():
            exact = problem.simulate(problem.named(rows), problem.times)[channel]
            noise = [curves[i][1] - np.interp(curves[i][0], problem.times, exact[i]) for i in range(60)]
            spread = exact[exact >= problem.cutoff].std()
            assert np.concatenate(noise).std() / spread == pytest.approx(problem.noise_level, rel=0.2)


@pytest.mark.parametrize("problem", ALL.values(), ids=ALL)
def test_model_errors_are_a_few_percent_and_identified_inputs_are_identified(problem):
    for kind in problem.model_errors[1:]:
        found = mimicry(problem, kind, specimens=8)
        assert 0.01 < found.size < 0.1, kind
    reach = dict(zip(problem.space.epistemic.names, found.reach, strict=True))
    assert {name for name in reach if reach[name] < 0.15} == {*problem.identified, *problem.mirrored}


def test_plume_has_a_mirrored_solution():
    problem, case = PROBLEMS["plume"], case_of(PROBLEMS["plume"])
    x = problem.named(case.draw_inputs(np.random.default_rng(0), 3))
    mirror = problem.simulate(x | {"source_y": -x["source_y"]}, problem.times)
    np.testing.assert_array_equal(mirror["far_well"], problem.simulate(x, problem.times)["far_well"])
    assert abs(x["source_y"][0]) >= 2


def test_an_insulated_rod_keeps_the_heat_put_in():
    given = {"conductivity": 40, "flux": 2e4, "offset": 0, "heat_capacity": 4e6, "loss_rate": 1e-10, "sensor_depth": 0}
    curves = heat.simulate({name: np.array([value]) for name, value in given.items()}, np.array([1000.0]))
    assert curves["near"][0, 0] == pytest.approx(2e4 * heat.HEATING / (4e6 * heat.LENGTH), rel=1e-5)


@pytest.mark.parametrize(("k1", "model_error", "back"), [(0.3, "reversible", 0.02), (0.1, "none", 0)])
def test_kinetics_solve_the_rate_equations(k1, model_error, back):
    given = {"charge": 1, "k1": k1, "k2": 0.1, "energy": 50, "recovery": 1, "temperature": 330}
    curves = kinetics.simulate({name: np.array([value]) for name, value in given.items()}, np.array([7.0]), model_error)
    expected = expm(7 * np.array([[-k1, back], [k1, -0.1 - back]]))[:, 0]
    np.testing.assert_allclose([curves["reactant"][0, 0], curves["intermediate"][0, 0]], expected, rtol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_new_specimens_come_from_the_stated_population(shape):
    case = case_of(PROBLEMS["kinetics"], shape=shape)
    a = case.draw_inputs(np.random.default_rng(2), 20_000)[:, :2]
    np.testing.assert_allclose([a.mean(axis=0), a.std(axis=0)], [case.means, case.sds], rtol=0.05)


def test_correlated_noise_keeps_its_level():
    case = case_of(PROBLEMS["heat"], noise="correlated")
    noisy, exact = (case.measure(np.random.default_rng(3), 200, noisy=on)["rods"]["far"] for on in (True, False))
    noise = noisy - exact
    assert noise.std() / exact.std() == pytest.approx(0.01, rel=0.1)
    assert np.corrcoef(noise[:, 1:].ravel(), noise[:, :-1].ravel())[0, 1] == pytest.approx(0.8, abs=0.02)
