"""Shapley effects and Sobol indices that hold for dependent inputs."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.sampling import sobol
from iuq_core.sensitivity.copula import Copula

MOST_EXACT = 6
"""Up to this many inputs every subset is evaluated. With more, random orders of the inputs are."""


@dataclass(frozen=True)
class Indices:
    """Shares (inputs, outputs) of each output's variance. All are zero for an output that does not vary."""

    shapley: Floats
    """They add to one. Inputs that interact, or depend on each other, split what they do together."""
    first_order: Floats
    """What knowing this input alone would explain, also through the inputs that depend on it."""
    total: Floats
    """What would be left if all the other inputs were known."""
    variance: Floats
    """(outputs,)."""


def indices(
    function: Callable[[Floats], Floats], draws: Floats, rng: np.random.Generator, evaluations: int = 2**16
) -> Indices:
    """The indices of a function from (n, inputs) to (n, outputs), for inputs distributed as the `draws` (many, inputs).

    The worth of a subset is the variance that is left when all other inputs are known, estimated as half the mean
    square change when it is drawn anew (Song, Nelson and Staum, 2016). The cost is about `evaluations` rows.
    """
    inputs, copula = draws.shape[1], Copula.fit(draws, rng)
    everything = frozenset(range(inputs))
    orders = [] if inputs <= MOST_EXACT else [rng.permutation(inputs).tolist() for _ in range(max(2, 120 // inputs))]
    subsets = 2 * (len(orders) + 1) * inputs if orders else 2**inputs
    count = 2 ** int(np.clip(np.log2(evaluations / subsets), 8, 15))
    first, second = np.split(sobol(count, 2 * inputs + 2, rng), 2, axis=1)
    scores = copula.redrawn(np.zeros((count, inputs)), np.ones(inputs, dtype=bool), first)
    outputs = function(copula.values(scores))

    @cache
    def worth(subset: frozenset[int]) -> Floats:
        if not subset:
            return np.zeros(outputs.shape[1])
        again = copula.redrawn(scores, np.isin(np.arange(inputs), list(subset)), second)
        return np.mean((function(copula.values(again)) - outputs) ** 2, axis=0) / 2

    effects = np.zeros((inputs, outputs.shape[1]))
    for order in [*orders, *(each[::-1] for each in orders)]:
        for at, column in enumerate(order):
            effects[column] += (worth(frozenset(order[: at + 1])) - worth(frozenset(order[:at]))) / (2 * len(orders))
    for column, size in itertools.product(range(inputs), range(0 if orders else inputs)):
        for others in map(frozenset, itertools.combinations(everything - {column}, size)):
            effects[column] += (worth(others | {column}) - worth(others)) / (inputs * math.comb(inputs - 1, size))
    variance = worth(everything)
    varies = variance > 1e-20 * np.mean(outputs**2, axis=0)
    alone = [variance - worth(everything - {column}) for column in range(inputs)]
    left = [worth(frozenset([column])) for column in range(inputs)]
    shapley, first_order, total = np.clip(np.array([effects, alone, left]) / np.where(varies, variance, np.inf), 0, 1)
    return Indices(shapley / np.where(varies, shapley.sum(axis=0), 1.0), first_order, total, variance * varies)
