"""Small probabilities: subset simulation finds the event, and importance sampling around it measures it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.special import logsumexp

from iuq_core.arrays import Floats

LEAST = 1e-12
"""The search ends when it has shown the probability to be below this."""
_CHAIN = 10
"""The states of each chain, and so the factor by which each level is rarer than the last."""
_CLUSTERS = 8


@dataclass(frozen=True)
class RareEvent:
    probability: float
    """Zero if the event was not found."""
    ceiling: float
    """An upper limit on it for the sampling error."""
    evaluations: int
    states: Floats
    """Draws from within the event or, if it was not found, those that came nearest."""
    margins: Floats


def rare_event(
    margin: Callable[[Floats], Floats],
    logpdf: Callable[[Floats], Floats],
    draws: Floats,
    rng: np.random.Generator,
    importance_draws: int = 4000,
) -> RareEvent:
    """The probability that `margin` is positive, for a density of which `draws` (n, k) are independent.

    The density must be normalised, and `margin` is called only where it is not zero. The cost is at most n evaluations
    for each factor of ten, and the `importance_draws`. Subset simulation is from Au and Beck (2001).
    """
    draws = draws[: len(draws) // _CHAIN * _CHAIN]
    walk = _Walk(margin, logpdf, draws, rng)
    states, margins, share, variance = walk.whitened(draws), walk.margin_of(draws), 1.0, 0.0
    seeds = len(draws) // _CHAIN
    while np.sum(margins > 0) < seeds and share > 1.01 * LEAST:
        level = np.partition(margins, -seeds - 1)[-seeds - 1]
        above = np.flatnonzero(margins > level)
        if not len(above):
            break
        variance += _relative_variance(margins > level, share < 1)
        share *= len(above) / len(margins)
        above = np.resize(above, seeds)
        states, margins = walk.chains(states[above], margins[above], level)
    inside = margins > 0
    if not inside.any():
        return RareEvent(0.0, 3 * share / len(margins), walk.evaluations, walk.restored(states), margins)
    probability, variance = share * inside.mean(), variance + _relative_variance(inside, share < 1)
    if share < 1:
        weighed, its_variance = walk.importance(states[inside], importance_draws)
        # An estimate far below the first has missed a part of the event, and its own variance cannot show that.
        # But where the chains have hardly moved, it is the first that cannot be trusted.
        stuck = len(np.unique(margins[inside])) < inside.sum() / 8 and np.isfinite(its_variance)
        if stuck or (its_variance < variance and weighed > probability * np.exp(-5 * np.sqrt(variance))):
            probability, variance = weighed, its_variance
    ceiling = min(probability * np.exp(2 * np.sqrt(variance)), 1.0)
    return RareEvent(
        float(probability), float(ceiling), walk.evaluations, walk.restored(states[inside]), margins[inside]
    )


def _relative_variance(hits: Floats, chained: bool) -> float:
    """Of the share of hits. States of one chain are not independent, so each chain counts as one draw."""
    means = hits.reshape(_CHAIN, -1).mean(axis=0) if chained else hits
    return float(means.var() / len(means) / hits.mean() ** 2)


class _Walk:
    """Moves in whitened coordinates, where the density has zero mean and unit covariance, and counts evaluations."""

    def __init__(
        self,
        margin: Callable[[Floats], Floats],
        logpdf: Callable[[Floats], Floats],
        draws: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._margin, self._logpdf, self._rng = margin, logpdf, rng
        self._mean, sds = draws.mean(axis=0), draws.std(axis=0)
        self._root = np.linalg.cholesky(np.atleast_2d(np.corrcoef(draws.T)) + 1e-10 * np.eye(len(sds))).T * sds
        self._step, self.evaluations = 0.6, 0

    def whitened(self, points: Floats) -> Floats:
        return np.linalg.solve(self._root.T, (points - self._mean).T).T

    def restored(self, states: Floats) -> Floats:
        return self._mean + states @ self._root

    def margin_of(self, points: Floats) -> Floats:
        self.evaluations += len(points)
        return self._margin(points) if len(points) else np.empty(0)

    def chains(self, states: Floats, margins: Floats, level: float) -> tuple[Floats, Floats]:
        """Metropolis-Hastings above the level. Proposals leave a normal unchanged, so they suit any dimension."""
        found, ratios = [(states, margins)], self._log_ratio(states)
        for _ in range(_CHAIN - 1):
            trial = np.sqrt(1 - self._step**2) * states + self._step * self._rng.standard_normal(states.shape)
            trial_ratios, trial_margins = self._log_ratio(trial), np.full(len(states), -np.inf)
            likely = trial_ratios - ratios > -self._rng.exponential(size=len(states))
            trial_margins[likely] = self.margin_of(self.restored(trial[likely]))
            moved = trial_margins > level
            states, margins = np.where(moved[:, None], trial, states), np.where(moved, trial_margins, margins)
            ratios = np.where(moved, trial_ratios, ratios)
            self._step = min(self._step * np.exp(moved.mean() - 0.4), 1.0)
            found.append((states, margins))
        return np.vstack([each for each, _ in found]), np.concatenate([each for _, each in found])

    def importance(self, states: Floats, count: int) -> tuple[float, float]:
        """The probability and its relative variance, from normals about clusters of states within the event.

        Each cluster has one normal as wide as the whole density, which keeps the weights bounded, and one of its own
        shape, for an event that is squeezed against a bound.
        """
        size, distinct = states.shape[1], np.unique(states, axis=0)
        with warnings.catch_warnings(action="ignore"):  # of a cluster that is left empty
            labels = kmeans2(distinct, min(_CLUSTERS, len(distinct)), minit="++", rng=self._rng)[1]
        parts, draws, logs = [], [], []
        for members in (distinct[labels == label] for label in np.unique(labels)):
            offsets = members - members.mean(axis=0)
            own = (2 * offsets.T @ offsets + 0.1 * size * np.eye(size)) / (len(members) + 1)
            number = 1 + int(count / 4 * (len(members) / len(distinct) + 1 / len(np.unique(labels))))
            parts += [(number, members.mean(axis=0), root) for root in (np.eye(size), np.linalg.cholesky(own))]
        for number, centre, root in parts:
            draws.append(centre + self._rng.standard_normal((number, size)) @ root.T)
        trial = np.vstack(draws)
        for number, centre, root in parts:
            squares = np.sum(((trial - centre) @ np.linalg.inv(root).T) ** 2, axis=1) + size * np.log(2 * np.pi)
            logs.append(np.log(number / len(trial)) - np.log(np.diag(root)).sum() - squares / 2)
        points = self.restored(trial)
        weights = np.exp(self._logpdf(points) + np.log(np.diag(self._root)).sum() - logsumexp(logs, axis=0))
        weights[weights > 0] *= self.margin_of(points[weights > 0]) > 0
        if not weights.any():
            return 0.0, np.inf
        return float(weights.mean()), float(weights.var() / len(weights) / weights.mean() ** 2)

    def _log_ratio(self, states: Floats) -> Floats:
        """Of the density to the standard normal's."""
        return self._logpdf(self.restored(states)) + np.sum(states**2, axis=1) / 2
