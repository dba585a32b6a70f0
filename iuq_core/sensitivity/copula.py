"""A distribution in a form whose conditionals are known: its own marginals, joined by a mixture of Gaussians."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.special import ndtri, softmax

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.sn_fits.deconvolution import Estimates, fit_gaussians

_SIZES = (2, 4, 8)
_FITTED_DRAWS = 3000
_LEAST_GAIN = 0.03
"""In log density, for which more components are worth having."""
_SCALE = 10.0
"""Normal scores over this lie in the unit cube, where `fit_gaussians` works."""


@dataclass(frozen=True)
class Copula:
    """The mixture is over normal scores, which `values` turns into inputs."""

    weights: Floats
    means: Floats
    covariances: Floats
    ordered: Floats
    """The draws (n, inputs), with each column in order."""

    @classmethod
    def fit(cls, draws: Floats, rng: np.random.Generator) -> Self:
        """Match many independent draws (n, inputs)."""
        count, inputs = draws.shape
        scores = _scores(count)[np.argsort(np.argsort(draws, axis=0), axis=0)]
        covariance = scores.T @ scores / count + 1e-9 * np.eye(inputs)
        found = cls(np.ones(1), np.zeros((1, inputs)), covariance[None], np.sort(draws, axis=0))
        some, others = (Estimates.exact(0.5 + each[:_FITTED_DRAWS] / _SCALE) for each in np.array_split(scores, 2))
        best = fit_gaussians(some, np.ones((1, 1, len(some)))).explain(others)[0].mean()
        for size in _SIZES if inputs > 1 else ():
            with warnings.catch_warnings(action="ignore"):  # of a cluster that is left empty
                labels = kmeans2(some.values, size, minit="++", rng=rng)[1]
            fit = fit_gaussians(some, (labels == np.unique(labels)[:, None])[None].astype(float), 0.0, 40)
            score = fit.explain(others)[0].mean()
            if score > best + _LEAST_GAIN:
                means, covariances = (fit.means[0] - 0.5) * _SCALE, fit.covariances[0] * _SCALE**2
                found, best = cls(fit.weights[0], means, covariances, found.ordered), score
            elif size > _SIZES[0]:
                break
        return found

    def redrawn(self, scores: Floats, which: Flags, uniforms: Floats) -> Floats:
        """Scores (n, inputs) with `which` drawn anew, given the others, from uniforms (n, 1 + inputs)."""
        kept, normals = ~which, ndtri(uniforms[:, 1:][:, which].clip(1e-9, 1 - 1e-9))
        logs, draws = [], []
        for weight, mean, covariance in zip(self.weights, self.means, self.covariances, strict=True):
            offsets, given, across = scores[:, kept] - mean[kept], covariance[kept][:, kept], covariance[kept][:, which]
            inverse = np.linalg.inv(given)
            logs.append(
                np.log(weight) - (np.sum(offsets @ inverse * offsets, axis=1) + np.linalg.slogdet(given)[1]) / 2
            )
            values, axes = np.linalg.eigh(covariance[which][:, which] - across.T @ inverse @ across)
            draws.append(mean[which] + offsets @ inverse @ across + normals @ (axes * np.sqrt(values.clip(0))) @ axes.T)
        component: Integers = np.sum(np.cumsum(softmax(logs, axis=0), axis=0)[:-1] < uniforms[:, 0], axis=0)
        found = scores.copy()
        found[:, which] = np.array(draws)[component, np.arange(len(scores))]
        return found

    def values(self, scores: Floats) -> Floats:
        grid = _scores(len(self.ordered))
        return np.column_stack([np.interp(one, grid, each) for one, each in zip(scores.T, self.ordered.T, strict=True)])


def _scores(count: int) -> Floats:
    return ndtri((np.arange(count) + 0.5) / count)
