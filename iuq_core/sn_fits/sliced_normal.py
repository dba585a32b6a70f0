"""Sliced normals on the unit cube (Crespo, Colbert, Kenny and Giesy, 2019)."""

import itertools
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import logsumexp, ndtri

from iuq_core.arrays import Floats
from iuq_core.sampling import sobol

_WIDTHS, _SHARES = np.array([0.55, 1.0, 1.5, 2.5]), np.array([1, 4, 2, 1]) / 8
"""The proposal for a degree above one: Gaussians of these widths in the standardised inputs."""
_LEAST_ACCEPTANCE = 2e-3


@cache
def monomials(inputs: int, degree: int) -> tuple[tuple[int, ...], ...]:
    """The factors of each monomial of degree 1 to `degree`, in graded lexicographic order."""
    return tuple(
        factors
        for size in range(1, degree + 1)
        for factors in itertools.combinations_with_replacement(range(inputs), size)
    )


def lift(points: Floats, degree: int) -> Floats:
    """A one and then the monomials (n, 1 + monomials) of points (n, inputs)."""
    columns: dict[tuple[int, ...], Floats] = {(): np.ones(len(points))}
    for factors in monomials(points.shape[1], degree):
        columns[factors] = columns[factors[:-1]] * points[:, factors[-1]]
    return np.array(list(columns.values())).T


@dataclass(frozen=True)
class SlicedNormal:
    """A density proportional to exp(-|lift(z) @ polynomials|^2 / 2) inside the cube, where a = centre + z @ axes.

    The exponent is the paper's (W - mu)' P (W - mu), kept as a sum of squares in standardised inputs.
    """

    centre: Floats
    axes: Floats
    degree: int
    polynomials: Floats
    log_normaliser: float = 0.0
    log_ceiling: float = 0.0
    """Of the ratio of the unnormalised density to the proposal's, for sampling by rejection."""
    effective_points: float = 0.0
    """The effective sample size behind `log_normaliser`."""

    @classmethod
    def gaussian(cls, mean: Floats, covariance: Floats) -> Self:
        """Not yet normalised. Its standardised inputs stay as close to the inputs as uncorrelated ones can."""
        sds = np.sqrt(np.diag(covariance))
        values, vectors = np.linalg.eigh(covariance / np.outer(sds, sds))
        axes = (vectors * np.sqrt(values.clip(1e-12))) @ vectors.T * sds
        return cls(mean, axes, 1, np.eye(len(mean) + 1, len(mean), -1))

    def standardise(self, points: Floats) -> Floats:
        return (points - self.centre) @ self._inverse_axes

    def logpdf(self, points: Floats) -> Floats:
        """The log density at points (n, inputs)."""
        logs = self._log_shape(self.standardise(points)) - np.linalg.slogdet(self.axes)[1] - self.log_normaliser
        return np.where(in_cube(points), logs, -np.inf)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws (count, inputs), by rejection."""
        kept, rate = [np.empty((0, len(self.centre)))], np.exp(self.log_normaliser - self.log_ceiling)
        while (missing := count - sum(map(len, kept))) > 0:
            size = int(min(1.2 * missing / rate + 20, 50_000))
            z, proposed = proposal(rng.standard_normal((size, len(self.centre))), self.degree)
            points, log_weights = self._weighed(z, proposed)
            kept.append(points[log_weights - self.log_ceiling > -rng.exponential(size=size)])
        return rng.permutation(np.vstack(kept))[:count]

    def quadrature(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Evenly spread points, and the logarithms of weights whose mean is the normaliser."""
        return self._weighed(*proposal(even_normals(count, len(self.centre), rng), self.degree))

    def normalised(self, rng: np.random.Generator) -> Self:
        """Normalise over the cube on fresh points, with more of them while the effective sample is small."""
        for count in (2**13, 2**16, 2**18):
            logs = self.quadrature(count, rng)[1]
            total = logsumexp(logs)
            effective = float(np.exp(2 * total - logsumexp(2 * logs)))
            if effective > 1000:
                break
        normaliser = float(total - np.log(count))
        ceiling = min(logs.max() + 0.3 * (self.degree > 1), normaliser - np.log(_LEAST_ACCEPTANCE))
        return replace(self, log_normaliser=normaliser, log_ceiling=float(ceiling), effective_points=effective)

    def matched(self, mean: Floats, sd: Floats, rng: np.random.Generator) -> Self:
        """Shift and stretch along each input until these are the moments, which the bounds would cut short."""
        z, proposed = proposal(even_normals(2**13, len(mean), rng), self.degree)
        shape, sd = self._log_shape(z) - proposed, np.minimum(sd, 0.4)
        mean, shift, stretch = np.clip(mean, 0.8 * sd, 1 - 0.8 * sd), np.zeros(len(mean)), np.ones(len(mean))
        centre, offsets, weights = np.clip(self.centre, 0.0, 1.0), z @ self.axes, np.exp(shape - shape.max())
        found = replace(self, centre=mean, axes=self.axes * np.minimum(1.0, sd / offsets.std(axis=0)))
        for _ in range(12):
            points = centre + shift + offsets * stretch
            inside = weights * in_cube(points)
            if inside.sum() < 0.02 * weights.sum():
                break
            found = replace(self, centre=centre + shift, axes=self.axes * stretch)
            now = inside @ points / inside.sum()
            now_sd = np.sqrt(inside @ (points - now) ** 2 / inside.sum())
            if np.allclose([now / sd, now_sd / sd], [mean / sd, sd / sd], rtol=0, atol=2e-3):
                break
            shift, stretch = np.clip(shift + mean - now, -2.5 * sd, 2.5 * sd), np.clip(stretch * sd / now_sd, 0.3, 3.0)
        return found

    def _log_shape(self, z: Floats) -> Floats:
        return -0.5 * np.sum((lift(z, self.degree) @ self.polynomials) ** 2, axis=1)

    def _weighed(self, z: Floats, proposed: Floats) -> tuple[Floats, Floats]:
        points = self.centre + z @ self.axes
        return points, np.where(in_cube(points), self._log_shape(z) - proposed, -np.inf)

    @cached_property
    def _inverse_axes(self) -> Floats:
        return np.linalg.inv(self.axes)


def in_cube(points: Floats) -> Floats:
    return np.all((points >= 0) & (points <= 1), axis=-1)


def even_normals(count: int, inputs: int, rng: np.random.Generator) -> Floats:
    return ndtri(sobol(count, inputs, rng).clip(1e-12, 1 - 1e-12))


def proposal(normals: Floats, degree: int) -> tuple[Floats, Floats]:
    """Turn standard normals (n, inputs) into draws from the proposal, with their log densities."""
    widths, shares = (_WIDTHS, _SHARES) if degree > 1 else (np.ones(1), np.ones(1))
    z = normals * widths[np.searchsorted(np.cumsum(shares), (np.arange(len(normals)) + 0.5) / len(normals))][:, None]
    logs = np.log(shares) - normals.shape[1] * np.log(np.sqrt(2 * np.pi) * widths)
    return z, np.logaddexp.reduce(logs[:, None] - np.sum(z**2, axis=1) / (2 * widths[:, None] ** 2), axis=0)


def closed_form(points: Floats, degree: int) -> SlicedNormal:
    """The paper's fit, not yet normalised: the Gaussian of the points' monomials."""
    inputs = points.shape[1]
    covariance = np.cov(points.T, bias=True).reshape(inputs, inputs) + 1e-12 * np.eye(inputs)
    frame = SlicedNormal.gaussian(points.mean(axis=0), covariance)
    lifted = lift(frame.standardise(points), degree)[:, 1:]
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(lifted.T, bias=True)))
    root = vectors / np.sqrt(np.where(values > 1e-9, values, 1.0))
    return replace(frame, degree=degree, polynomials=np.vstack([-lifted.mean(axis=0) @ root, root]))
