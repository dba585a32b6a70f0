"""Fit the shared epistemic inputs, with every specimen's own inputs fitted afresh at each step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.least_squares import Solutions, bounded_step, descend, next_caution, on_bound, solve_free
from iuq_core.sampling import sobol


@dataclass(frozen=True)
class Reduced:
    """The total cost near some epistemic points, as a quadratic in e, with each specimen's a following e."""

    gradient: Floats
    """Half of it, for each specimen (..., specimens, epistemic)."""
    curvature: Floats
    """For each specimen (..., specimens, epistemic, epistemic)."""
    following: Floats
    """da/de (..., specimens, aleatory, epistemic)."""

    @classmethod
    def of(cls, state: Solutions, aleatory: int, *, bounded: bool = True) -> Self:
        """With `bounded`, an aleatory input that is held by a bound stays there."""
        own, shared = slice(aleatory), slice(aleatory, None)
        held = on_bound(state.rows[..., own], state.gradient[..., own]) & bounded
        across = state.curvature[..., own, shared]
        following = -solve_free(state.curvature[..., own, own], across, held, 1e-3)
        gradient = state.gradient[..., shared] + (state.gradient[..., None, own] @ following)[..., 0, :]
        return cls(gradient, state.curvature[..., shared, shared] + across.mT @ following, following)


def retrieve(comparison: Comparison, specimens: Integers, rows: Floats, iterations: int = 30) -> Solutions:
    """Fit the aleatory inputs of n specimens at several points, from the starts in rows (points, n, unknowns)."""
    flat = rows.reshape(-1, rows.shape[-1])
    found = descend(comparison.linearise, np.tile(specimens, len(rows)), flat, comparison.aleatory, iterations)
    return found.grouped(len(specimens))


def best_starts(
    comparison: Comparison, specimens: Integers, fixed: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """For each specimen the best `count` rows (count, n, unknowns) of a spread whose last columns are `fixed`."""
    size = 128 if len(comparison.space.conditions) else 1024
    spread = sobol(size, comparison.aleatory + comparison.epistemic - len(fixed), rng)
    candidates = np.hstack([spread, np.tile(fixed, (size, 1))])
    return candidates[np.argsort(comparison.costs(specimens, candidates), axis=1)[:, :count].T]


def lowest(candidates: Solutions) -> Solutions:
    """Of several solutions (candidates, n) for each specimen, the best (n,). A later one must be clearly better."""
    handicap = np.arange(len(candidates.cost))[:, None] > 0
    return candidates[np.argmin(candidates.cost + 0.01 * handicap, axis=0), np.arange(candidates.cost.shape[1])]


def retrieve_globally(
    comparison: Comparison, specimens: Integers, rows: Floats, rng: np.random.Generator, starts: int = 2
) -> Solutions:
    """Fit n specimens at one epistemic point, from their rows (n, unknowns) and from fresh starts."""
    fresh = best_starts(comparison, specimens, rows[0, comparison.aleatory :], starts, rng)
    return lowest(retrieve(comparison, specimens, np.concatenate([rows[None], fresh])))


def shifted(state: Solutions, following: Floats, step: Floats) -> Floats:
    """Starts (points, n, unknowns) after a step (points, epistemic), with a following to first order."""
    own = (following @ step[:, None, :, None])[..., 0]
    return np.clip(state.rows + np.concatenate([own, np.repeat(step[:, None], own.shape[1], axis=1)], -1), 0.0, 1.0)


def fit_jointly(
    comparison: Comparison,
    specimens: Integers,
    starts: Floats,
    fixed: Flags | bool = False,
    tolerance: Floats | float = 0.01,
    iterations: int = 25,
) -> Solutions:
    """Minimise the specimens' total cost from each of several starts (points, n, unknowns).

    The epistemic inputs flagged in `fixed` (points, epistemic) stay. A start stops when a step promises to gain less
    than its `tolerance`.
    """
    state, aleatory = retrieve(comparison, specimens, starts, iterations=10), comparison.aleatory
    fixed = np.broadcast_to(fixed, (len(starts), comparison.epistemic))
    tolerance = np.broadcast_to(tolerance, len(starts))
    caution, live = np.full(len(starts), 0.5), np.arange(len(starts))
    for _ in range(iterations if comparison.epistemic else 0):
        reduced = Reduced.of(state[live], aleatory)
        e, gradient, curvature = state.rows[live, 0, aleatory:], reduced.gradient.sum(1), reduced.curvature.sum(1)
        step, gain = bounded_step(e, gradient, curvature, caution[live], fixed[live])
        going = np.abs(gain) > tolerance[live] + 1e-6 * state.cost[live].sum(1)
        live = live[going]
        if not len(live):
            break
        trial = retrieve(comparison, specimens, shifted(state[live], reduced.following[going], step[going]), 5)
        gained = state.cost[live].sum(1) - trial.cost.sum(1)
        caution[live] = next_caution(caution[live], gained, gain[going])
        state[live[gained > 0]] = trial[gained > 0]
    return state
