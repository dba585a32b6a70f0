"""The distribution of a model's error in a new case. As a ratio or a difference, it is the uncertainty factor."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from iuq_core.arrays import Floats
from iuq_core.errors import InputError

_LARGEST_LOG = 230.0


def to_error_scale(values: ArrayLike, multiplicative: bool) -> Floats:
    return np.log(values) if multiplicative else np.asarray(values, float)


def from_error_scale(values: Floats, multiplicative: bool) -> Floats:
    """The far tails of a Student t are held within 1e-100 and 1e100."""
    return np.exp(np.clip(values, -_LARGEST_LOG, _LARGEST_LOG)) if multiplicative else values


def student_log_density(scores: Floats, degrees: Floats | float) -> Floats:
    return -special.betaln(degrees / 2, 0.5) - np.log(degrees) / 2 - (degrees + 1) / 2 * np.log1p(scores**2 / degrees)


@dataclass(frozen=True)
class ErrorLaw:
    """A mixture of c normal distributions, or one Student t. Its methods take errors of any shape."""

    weights: Floats
    locations: Floats
    scales: Floats
    degrees: float = np.inf
    """Of the components, which are normal if it is infinite."""
    tail: float = np.inf
    """The degrees of freedom of the Student t whose tails are as heavy as the whole mixture's."""

    @classmethod
    def student(cls, location: float, scale: float, degrees: float = np.inf) -> Self:
        return cls(np.ones(1), np.array([location]), np.array([scale]), float(degrees), float(degrees))

    @classmethod
    def between(cls, q05: float, q95: float) -> Self:
        """The normal law with these 5th and 95th percentiles."""
        return cls.student((q05 + q95) / 2, (q95 - q05) / 2 / special.ndtri(0.95))

    @classmethod
    def merged(cls, weights: Floats, locations: Floats, scales: Floats, tail: float) -> Self:
        """A mixture of normals in which those that are nearly alike have become one, with their mean and variance."""
        kept = weights > 1e-14 * weights.max()
        weights, locations, scales = (each[kept] for each in np.broadcast_arrays(weights, locations, scales))
        heaviest = locations[weights.argmax()]
        offsets = locations - heaviest
        rows = np.round(np.log(scales / scales.min()) / 0.2)
        columns = np.round(3 * np.arcsinh(offsets / scales))
        cells = (rows * (np.ptp(columns) + 1) + columns - columns.min()).astype(int)
        cell = (np.cumsum(np.bincount(cells) > 0) - 1)[cells]
        total = np.bincount(cell, weights)
        means = np.bincount(cell, weights * offsets) / total
        variances = np.bincount(cell, weights * (scales**2 + (offsets - means[cell]) ** 2)) / total
        return cls(total / total.sum(), heaviest + means, np.sqrt(variances), tail=float(tail))

    @property
    def centre(self) -> float:
        return float(np.average(self.locations, weights=self.weights / self.scales**2))

    @property
    def width(self) -> float:
        """A typical scale, which heavy tails do not sway."""
        return float(np.exp(self.weights @ np.log(self.scales)))

    @property
    def nodes(self) -> Floats:
        """Errors between which the law can be interpolated."""
        return self.centre + self.width * np.sinh(np.linspace(-9, 9, 1201))

    def log_density(self, errors: Floats) -> Floats:
        scores = self._scores(errors)
        if np.isinf(self.degrees):
            return self._mixed(-0.5 * scores**2 - np.log(self.scales * np.sqrt(2 * np.pi)))
        return self._mixed(student_log_density(scores, self.degrees) - np.log(self.scales))

    def cdf(self, errors: Floats) -> Floats:
        scores = self._scores(errors)
        return (special.ndtr(scores) if np.isinf(self.degrees) else special.stdtr(self.degrees, scores)) @ self.weights

    def normal_scores(self, errors: Floats) -> Floats:
        """The standard normal quantiles of `cdf`, accurate far into both tails."""
        side = np.where(errors < self.centre, 1.0, -1.0)
        scores = side[..., None] * self._scores(errors)
        if np.isinf(self.degrees):
            return side * special.ndtri_exp(self._mixed(special.log_ndtr(scores)))
        return side * special.ndtri(np.maximum(special.stdtr(self.degrees, scores) @ self.weights, 1e-300))

    def quantile(self, levels: ArrayLike) -> Floats:
        return np.interp(special.ndtri(levels), self.normal_scores(self.nodes), self.nodes)

    def _scores(self, errors: Floats) -> Floats:
        return (errors[..., None] - self.locations) / self.scales

    def _mixed(self, logs: Floats) -> Floats:
        if len(self.weights) == 1:
            return logs[..., 0]
        top = logs.max(axis=-1)  # SciPy's logsumexp takes several times as long
        return top + np.log(np.exp(np.maximum(logs - top[..., None], -600)) @ self.weights)


@dataclass(frozen=True)
class HeldOut:
    """How each of n tests is predicted by a law that was fitted without it."""

    log_density: Floats
    """(n,) of the test's error."""
    level: Floats
    """(n,) the distribution function at the test's error: uniform if the law is right."""
    worth: Floats
    """(n,) how much of an independent test each counts for."""

    @property
    def coverage(self) -> float:
        """The share of the tests that lie inside their 90% intervals."""
        return float(np.average(np.abs(self.level - 0.5) <= 0.45, weights=self.worth))


@dataclass(frozen=True)
class ErrorFit:
    """What a record of tests says of a model."""

    law: ErrorLaw
    bias: Floats
    """(3,) the 5%, 50% and 95% points of the posterior of the mean error."""
    scatter: Floats
    """(3,) the same for the model's own standard deviation."""
    held_out: HeldOut


LEVELS = np.array([0.05, 0.5, 0.95])


def own_scatter(total: Floats, experimental: float) -> Floats:
    """Take the experiments' scatter out of the total. As in NIST's guide, it explains half the variance at most."""
    return np.sqrt(np.maximum(total**2 - experimental**2, total**2 / 2))


def require_scatter(
    scatter: float, errors: Floats, what: str = "The model errs by the same amount in every test"
) -> None:
    if not scatter > 1e-10 * np.abs(errors).max():
        raise InputError(f"{what}, so its scatter cannot be judged. Are the columns the right ones?")
