"""Weights for rival models, from the log densities that they give to held-out observations.

Both functions take `log_densities` (n, M): for each of n observations and M models, the log density of the observation
under the model fitted without it, all in the same units. -inf is allowed. `worth` (n,) says how much of an independent
observation each counts for. Models with equal columns are one model, whose weight they share.
"""

import numpy as np
from scipy.special import softmax

from iuq_core.arrays import Floats, Integers


def averaging_weights(log_densities: Floats, prior: Floats | None = None, worth: Floats | None = None) -> Floats:
    """Bayesian model averaging: the probability (M,) of each model, if one of them is right.

    The product of the held-out densities stands for the marginal likelihood, which flat priors leave undefined
    (Geisser and Eddy's pseudo-Bayes factor). `prior` (M,) holds relative weights.
    """
    logs, worth, family = _distinct(log_densities, worth)
    prior = np.ones(len(family)) if prior is None else prior
    total = np.bincount(family, prior)
    return softmax(worth @ logs + np.log(total / np.bincount(family)))[family] * prior / total[family]


def stacking_weights(log_densities: Floats, worth: Floats | None = None) -> Floats:
    """Stacking: the weights (M,) of the mixture that predicts best, which needs no model to be right."""
    from scipy.optimize import minimize

    logs, worth, family = _distinct(log_densities, worth)
    densities, shares, size = np.exp(logs), worth / worth.sum(), logs.shape[1]

    def loss(weights: Floats) -> tuple[float, Floats]:
        """Convex, and least where the weights add up to 1, so that they need only bounds."""
        mixed = densities @ weights
        return weights.sum() - shares @ np.log(mixed), 1 - (shares / mixed) @ densities

    floor = 1e-10
    options = {"ftol": 1e-14, "gtol": 1e-9}
    found = minimize(loss, np.full(size, 1 / size), jac=True, bounds=[(floor, None)] * size, options=options).x
    for _ in range(200):  # steps of expectation-maximisation, which cannot make it worse, in case the search stalled
        found = found * (1 - loss(found)[1])
    found[found < 10 * floor] = 0
    return (found / found.sum() / np.bincount(family))[family]


def _distinct(log_densities: Floats, worth: Floats | None) -> tuple[Floats, Floats, Integers]:
    """The distinct columns less each row's greatest, each row's worth, and for each model the index of its column."""
    if np.isnan(log_densities).any():
        raise ValueError("a held-out log density is NaN")
    logs = np.maximum(log_densities, -1e200)
    logs = logs - logs.max(axis=1, keepdims=True)
    first_alike = [int(np.isclose(logs.T, column, rtol=1e-12, atol=1e-9).all(axis=1).argmax()) for column in logs.T]
    columns, family = np.unique(first_alike, return_inverse=True)
    return logs[:, columns], np.ones(len(logs)) if worth is None else worth, family
