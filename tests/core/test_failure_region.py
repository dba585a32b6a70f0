import numpy as np
import pytest

from iuq_core import failure_region
from iuq_core.inputs import Box
from iuq_core.training_set import nested_hypercube

BOX = Box(("a1", "a2", "rate", "e1"), (0, 0, 1e-8, 0), (2, 2, 1e-2, 2), (False, False, True, False))
ROWS = nested_hypercube(1000, 4, 0)
ELSEWHERE = np.random.default_rng(1).random((20_000, 4))

REGIONS = {
    "a face": lambda x: x[:, 0] > 0.9,
    "a corner": lambda x: (x[:, 0] > 0.7) & (x[:, 1] < 0.3),
    "a slab": lambda x: np.abs(x[:, 3] - 0.5) < 0.05,
    "a wedge": lambda x: x[:, 0] + x[:, 1] > 1.55,
    "a ball": lambda x: np.hypot(x[:, 0] - 0.4, x[:, 2] - 0.6) < 0.18,
    "two faces": lambda x: (x[:, 0] > 0.95) | (x[:, 2] < 0.05),
}


@pytest.mark.parametrize("scattered", [0, 0.05])
@pytest.mark.parametrize("name", REGIONS)
def test_a_region_of_a_tenth_is_found(name, scattered):
    failed = REGIONS[name](ROWS) | (np.random.default_rng(2).random(len(ROWS)) < scattered)
    region = failure_region.learn(ROWS, failed)
    assert np.mean(np.abs(region.probability(ELSEWHERE) - REGIONS[name](ELSEWHERE))) < 0.03
    assert region.scattered == pytest.approx(scattered, abs=0.015)


@pytest.mark.parametrize(
    ("failed", "words"),
    [
        (ROWS[:, 0] > 0.9, "a1 > 1.8"),
        (ROWS[:, 2] < 1 / 6, "rate < 1e-07"),
        (np.abs(ROWS[:, 3] - 0.5) < 0.1, "0.8 < e1 < 1.2"),
    ],
)
def test_a_region_is_named_in_the_users_units(failed, words):
    described = failure_region.learn(ROWS, failed).describe(BOX)
    for found, expected in zip(described.split(), words.split(), strict=True):
        assert found == expected or float(found) == pytest.approx(float(expected), rel=0.01)


def test_failures_at_random_are_no_region():
    for seed in range(20):
        region = failure_region.learn(ROWS, np.random.default_rng(seed).random(len(ROWS)) < 0.1)
        assert not region.cells and region.describe(BOX) == ""
