"""Carry the uncertain parts of a code through to its output."""

from collections.abc import Sequence

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.assessment.distribution import Distribution


def draw_parts(parts: Sequence[Distribution], samples: int, rng: np.random.Generator) -> Floats:
    """(n, P) values of P independent parts on a scrambled Sobol' sequence, with n rounded down to a power of two."""
    from scipy.stats import qmc

    levels = qmc.Sobol(len(parts), rng=rng).random_base2(samples.bit_length() - 1) + 2.0**-31
    return np.column_stack([part.quantile(each) for part, each in zip(parts, levels.T, strict=True)])


def part_shares(draws: Floats, outputs: Floats) -> Floats:
    """The share (P,) of the variance of the output's rank that each part explains alone.

    Ranks are used because a logarithmic Student t has no variance. The means are taken in sqrt(n) / 2 equal bins.
    """
    ordered = np.sort(outputs)
    ranks = np.searchsorted(ordered, outputs, "left") + np.searchsorted(ordered, outputs, "right") - len(outputs)
    if not ranks.any():
        return np.zeros(draws.shape[1])
    bins = int(np.sqrt(len(outputs)) / 2)
    means = [[each.mean() for each in np.array_split(ranks[np.argsort(part)], bins)] for part in draws.T]
    return np.var(means, axis=1) / ranks.var()
