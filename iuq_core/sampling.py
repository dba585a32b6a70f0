"""Even spreads of points."""

import numpy as np
from scipy.stats import qmc

from iuq_core.arrays import Floats, Integers


def sobol(count: int, dimensions: int, rng: np.random.Generator) -> Floats:
    """The first `count` points of a scrambled Sobol sequence in the unit cube."""
    if dimensions == 0:
        return np.empty((count, 0))
    return qmc.Sobol(dimensions, rng=rng).random_base2(int(np.ceil(np.log2(max(count, 1)))))[:count]


def farthest_first(points: Floats, count: int, taken: int = 1, apart: float = 0.0) -> Integers:
    """Indices of up to `count` points: the first `taken`, then each time the one farthest from all chosen so far.

    It stops early when no point is more than `apart` from the chosen ones.
    """
    chosen = list(range(min(taken, len(points))))
    distance = np.linalg.norm(points[:, None] - points[chosen], axis=-1).min(axis=1)
    while len(chosen) < count and distance.max() > apart:
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=-1))
    return np.array(chosen)
