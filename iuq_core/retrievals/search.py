"""Find the best-fitting aleatory inputs: by the GA alone, or by Gauss-Newton with the GA as its check."""

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.joint import lowest, retrieve, retrieve_globally
from iuq_core.fitting.least_squares import Solutions
from iuq_core.retrievals.genetic import Evolution, genetic_minimum
from iuq_core.tensors import one_thread

WORST_CHECKED, RANDOM_CHECKED = 2, 1
WIDER_STARTS = 8


def evolve(comparison: Comparison, specimens: Integers, e: Floats, size: Evolution, rng: np.random.Generator) -> Floats:
    """The unknowns (n, unknowns) that a GA for each specimen finds at the epistemic point `e`."""

    def with_e(a: Floats) -> Floats:
        return np.hstack([a, np.broadcast_to(e, (len(a), len(e)))])

    def best(specimen: Integers) -> Floats:
        return genetic_minimum(lambda a: comparison.costs(specimen, with_e(a))[0], comparison.aleatory, size, rng)

    with one_thread():
        return with_e(np.array([best(specimen) for specimen in specimens[:, None]]))


def descend_and_check(
    comparison: Comparison, starts: Floats, outliers: Flags, size: Evolution, rng: np.random.Generator
) -> tuple[Solutions, int, Flags]:
    """Fit every specimen at one point, from its start (specimens, unknowns), and let the GA try to do better.

    The GA searches for the worst-fitting specimens and a random one. Where it finds a better basin, all specimens get
    more starts, and it goes on to twice as many. Also returns the number of searches, and whom they improved.
    """
    everyone, e = np.arange(len(comparison)), starts[0, comparison.aleatory :]
    found = retrieve(comparison, everyone, starts[None])[0]
    searched, improved, count = outliers.copy(), np.zeros(len(comparison), dtype=bool), WORST_CHECKED
    while not searched.all():
        waiting = np.flatnonzero(~searched)
        waiting = waiting[np.argsort(-_mean_square_misfit(comparison, found.rows)[waiting], kind="stable")]
        chosen = np.append(waiting[:count], rng.permutation(waiting[count:])[:RANDOM_CHECKED])
        searched[chosen] = True
        both = retrieve(comparison, chosen, np.stack([found.rows[chosen], evolve(comparison, chosen, e, size, rng)]))
        better = both.cost[1] < both.cost[0] - 1 - 0.02 * both.cost[0]
        found[chosen] = lowest(both)
        if not better.any():
            break
        improved[chosen[better]] = True
        if count == WORST_CHECKED:
            found = retrieve_globally(comparison, everyone, found.rows, rng, WIDER_STARTS)
        elif count >= 4 * WORST_CHECKED:
            break
        count *= 2
    return found, int(np.sum(searched & ~outliers)), improved


def _mean_square_misfit(comparison: Comparison, unknowns: Floats) -> Floats:
    parts = []
    for block in comparison.blocks:
        modelled = block.bins.modelled(comparison.coordinates(block, unknowns))
        parts.append(block.bins.mean_square(block.bins.values - modelled) / block.scale**2)
    return comparison.by_specimen(parts)
