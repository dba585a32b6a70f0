"""Gaussian mixtures fitted to estimates that each have an error of known covariance (Bovy, Hogg and Roweis, 2011)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp

from iuq_core.arrays import Flags, Floats, Integers

UNIFORM_VARIANCE = 1 / 12
"""Where the estimates say nothing, as one specimen does, the spread is that of the whole range."""
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True)
class Estimates:
    """`values` (n, inputs) that differ from the true inputs by errors with covariances `errors` (n or 1, ...)."""

    values: Floats
    errors: Floats
    blind: Floats | float = 0.0
    """For each input, its share in the directions to which no curve responds. Along those the values are arbitrary."""

    @classmethod
    def exact(cls, values: Floats) -> Self:
        return cls(values, np.zeros((1, values.shape[1], values.shape[1])))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Flags | Integers) -> Self:
        errors = self.errors if len(self.errors) == 1 else self.errors[chosen]
        return type(self)(self.values[chosen], errors, self.blind)


@dataclass(frozen=True)
class Gaussians:
    """Several mixtures side by side: `weights` (fits, k), `means` (fits, k, inputs) and `covariances`."""

    weights: Floats
    means: Floats
    covariances: Floats

    def explain(self, estimates: Estimates) -> tuple[Floats, Floats, Floats, Floats]:
        """Each estimate's log density (fits, n), its shares (fits, k, n), and for each component the inverse
        covariance (fits, k, n or 1, ...) of the estimate and its product with the offset (fits, k, n, inputs).
        """
        total = self.covariances[:, :, None] + estimates.errors
        inverse, offsets = np.linalg.inv(total), estimates.values - self.means[:, :, None]
        solved = offsets @ inverse[:, :, 0] if len(estimates.errors) == 1 else (inverse @ offsets[..., None])[..., 0]
        logs = np.sum(offsets * solved, axis=-1) + np.linalg.slogdet(2 * np.pi * total)[1]
        logs = np.log(self.weights)[..., None] - logs / 2
        density = logsumexp(logs, axis=1)
        return density, np.exp(logs - density[:, None]), inverse, solved


def noise_matters(estimates: Estimates) -> bool:
    """Whether estimation error makes up more than 2% of the scatter of some input."""
    errors = np.diagonal(estimates.errors, axis1=1, axis2=2).mean(axis=0)
    return bool(np.any(errors > 0.02 * estimates.values.var(axis=0)))


def fit_gaussians(
    estimates: Estimates, shares: Floats, shrinkage: Floats | float = 0.0, iterations: int = 80
) -> Gaussians:
    """Run EM for several fits at once, from each specimen's `shares` (fits, k, n) in each component.

    A specimen whose shares add to zero is left out of that fit. Correlations are shrunk by `shrinkage` specimens' worth
    of independence, for each fit, and components toward their common covariance. Dividing the scatter by one specimen
    fewer makes it unbiased, and keeps a spread that noise hides from collapsing to zero.
    """
    if not noise_matters(estimates):
        estimates = Estimates(estimates.values, estimates.errors.mean(axis=0, keepdims=True))
    inputs, taken = estimates.values.shape[1], shares.sum(axis=1, keepdims=True)
    shrinkage = np.reshape(shrinkage, (-1, 1, 1, 1))
    fit, last = _first_guess(estimates, shares), np.inf
    for step in range(iterations):
        density, found, inverse, solved = fit.explain(estimates)
        score = np.sum(density * taken[:, 0], axis=1)
        if step > 2 and np.all(np.abs(score - last) < 2e-3 + 2e-5 * len(estimates)):
            break
        shares, last = found * taken if step else shares, score
        counts = shares.sum(axis=-1)[..., None, None] + 1e-9
        information = (
            inverse[:, :, 0] * counts if inverse.shape[2] == 1 else np.einsum("rkn,rknij->rkij", shares, inverse)
        )
        move = np.linalg.solve(information + 1e-3 * np.eye(inputs), (shares[:, :, None] @ solved).mT)
        solved = solved - (inverse @ move[:, :, None])[..., 0]
        offsets = solved @ fit.covariances
        seen = offsets.mT @ (shares[..., None] * offsets)
        scatter = seen + counts * fit.covariances - fit.covariances @ information @ fit.covariances
        fit = Gaussians(
            (counts / counts.sum(axis=1, keepdims=True))[..., 0, 0],
            fit.means + move[..., 0],
            _covariances(scatter, seen, counts, shrinkage),
        )
    return fit


def _first_guess(estimates: Estimates, shares: Floats) -> Gaussians:
    """Too wide by the typical error, since EM narrows a spread much faster than it widens one."""
    counts, values = shares.sum(axis=-1) + 1e-9, np.clip(estimates.values, -0.5, 1.5)
    means = shares @ values / counts[..., None]
    offsets = values - means[:, :, None]
    errors = np.minimum(np.median(np.diagonal(estimates.errors, axis1=1, axis2=2), axis=0), UNIFORM_VARIANCE)
    margin = np.diag(errors + 1e-3 * values.var(axis=0) + _LEAST_VARIANCE)
    covariances = offsets.mT @ (shares[..., None] * offsets) / counts[..., None, None] + margin
    return Gaussians(counts / counts.sum(axis=1, keepdims=True), means, covariances)


def _covariances(scatter: Floats, seen: Floats, counts: Floats, shrinkage: Floats) -> Floats:
    inputs, free = scatter.shape[-1], np.maximum(counts - 1, counts / 2)
    common = scatter.sum(axis=1, keepdims=True) / free.sum(axis=1, keepdims=True)
    covariances = (scatter + (inputs + 2) * common) / (free + inputs + 2)
    independence = shrinkage / (shrinkage + counts.sum(axis=1, keepdims=True))
    covariances = covariances * (1 - independence * (1 - np.eye(inputs)))
    covariances += UNIFORM_VARIANCE * np.eye(inputs) * (counts.sum(axis=1, keepdims=True) < 1.5)
    values, axes = np.linalg.eigh((covariances + covariances.mT) / 2)
    widest = np.maximum(UNIFORM_VARIANCE, np.sum(axes * (seen / free @ axes), axis=-2))
    return (axes * np.clip(values, _LEAST_VARIANCE, widest)[..., None, :]) @ axes.mT
