import numpy as np
import pytest

from iuq_core.discrepancy_nets.features import fit_feature_nets


def truth(rows):
    return np.column_stack([np.sin(4 * rows[:, 0]) * rows[:, 1], 0 * rows[:, 0]])


@pytest.fixture(params=[False, True], ids=["robust", "paper"], scope="module")
def nets(request):
    """A first feature with a known discrepancy, and a second with noise alone."""
    rng = np.random.default_rng(0)
    rows = rng.random((80, 2))
    measured = truth(rows) + 0.02 * rng.standard_normal((80, 2))
    return request.param, fit_feature_nets(rows[None], measured[None], np.zeros((1, 80, 2)), rng, paper=request.param)[
        0
    ]


def test_a_known_discrepancy_is_learned_by_a_net_of_more_than_one_unit(nets):
    _, found = nets
    new = np.random.default_rng(1).uniform(0.05, 0.95, (200, 2))
    assert np.sqrt(np.mean((found.predict(0, new) - truth(new))[:, 0] ** 2)) < 0.025
    assert found.widths[0] > 1 and found.left < 0.15 and found.nrmse[0] < 0.03


def test_only_the_papers_method_keeps_a_net_that_does_not_beat_zero(nets):
    paper, found = nets
    assert found.predict(0, np.full((1, 2), 0.5))[:, 1].any() == paper


def test_the_bootstrap_spread_grows_away_from_the_specimens(nets):
    _, found = nets
    near, far = np.std(
        [found.predict(0, np.array([[0.5, 0.5], [1.6, 1.6]]), member)[:, 0] for member in range(10)], axis=0
    )
    assert far > 3 * near > 0
