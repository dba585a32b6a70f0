"""The data sets on which both tools' boxes are scored."""

from collections.abc import Iterator

import numpy as np

from benchmarks.problems import PROBLEMS
from benchmarks.problems.problem import Case

REPEATS = 3


def peer_cases() -> Iterator[Case]:
    """The twin at its own truth, with 100 + 100 specimens, under every kind of model error."""
    problem = PROBLEMS["twin"]
    for number, kind in enumerate(problem.model_errors):
        for repeat in range(REPEATS):
            rng = np.random.default_rng([number, repeat])
            yield problem.draw_case(rng, model_error=kind, specimens=100, vary_truth=False)
