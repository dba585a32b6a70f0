import numpy as np
import pytest

from iuq_core.failure_probability.requirement import Requirement
from iuq_core.sensitivity.analysis import analyse
from iuq_core.sensitivity.shapley import indices


def table(found):
    return np.array([found.shapley, found.first_order, found.total])[..., 0]


def test_ishigami():
    rng = np.random.default_rng(0)

    def ishigami(x):
        return (np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2)[:, None]

    exact = [[0.4357, 0.4424, 0.1218], [0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]]
    assert table(indices(ishigami, rng.uniform(-np.pi, np.pi, (2**15, 3)), rng)) == pytest.approx(
        np.array(exact), abs=0.02
    )


@pytest.mark.parametrize("inputs", [3, 9])
@pytest.mark.parametrize("rho", [-0.5, 0.9])
def test_a_sum_of_normals_of_which_two_correlate(inputs, rho):
    rng, covariance = np.random.default_rng(0), np.eye(inputs)
    covariance[:2, :2] = [[1, 2 * rho], [2 * rho, 4]]
    first, total = np.array([1 + 2 * rho, 2 + rho]) ** 2, (1 - rho**2) * np.array([1, 4])
    exact = np.pad([(first + total) / 2, first, total], [(0, 0), (0, inputs - 2)], constant_values=1) / covariance.sum()
    found = indices(
        lambda x: x.sum(axis=1, keepdims=True), rng.multivariate_normal([0] * inputs, covariance, 2**15), rng
    )
    assert table(found) == pytest.approx(exact, abs=0.02 if inputs == 3 else 0.04)


def test_dependence_that_no_correlation_shows():
    """The second input follows the square of the first, so it explains nearly all of an output that ignores it."""
    rng = np.random.default_rng(0)
    first = rng.uniform(-1, 1, 2**15)
    draws = np.column_stack([first, first**2 + 0.08 * rng.standard_normal(len(first))])
    _, first_order, total = table(indices(lambda x: x[:, :1] ** 2, draws, rng))
    assert first_order[1] == pytest.approx(0.94, abs=0.04) and total[1] == pytest.approx(0, abs=1e-9)


def test_a_constant_output_has_no_sensitivity():
    rng = np.random.default_rng(0)
    assert not table(indices(lambda x: np.full((len(x), 1), 2e11), rng.random((4000, 2)), rng, 2**10)).any()


def test_a_calibrated_ramp_starts_with_its_level_and_ends_with_both_inputs(ramps):
    found = analyse(ramps.model, [Requirement("end", "simulator", "y", "final")], np.random.default_rng(0))
    effects = next(each for each in found.channels if each.channel == "y").indices.shapley
    assert effects[0, 0] > 0.97
    assert effects[:, -1] == pytest.approx([0.64, 0.36], abs=0.1)
    assert found.requirements["end"].shapley[:, 0] == pytest.approx(effects[:, -1], abs=0.02)
