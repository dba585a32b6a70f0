"""A distribution of one quantity: tabulated, or as the analyst states it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from iuq_core.arrays import Floats


@dataclass(frozen=True)
class Distribution:
    """A distribution function that is linear between its nodes."""

    values: Floats
    """(k,) in increasing order."""
    cumulative: Floats
    """(k,) from 0 to 1."""

    @classmethod
    def of_samples(cls, samples: Floats) -> Self:
        return cls(np.sort(samples), np.linspace(0, 1, len(samples)))

    def cdf(self, values: ArrayLike) -> Floats:
        return np.interp(np.asarray(values, float), self.values, self.cumulative)

    def quantile(self, levels: ArrayLike) -> Floats:
        return np.interp(np.asarray(levels, float), self.cumulative, self.values)

    def probability_below(self, other: "Distribution") -> float:
        """That a draw from this lies below an independent draw from the other."""
        return float(self.cdf(other.quantile((np.arange(2000) + 0.5) / 2000)).mean())


def mixture(parts: Sequence[Distribution], weights: ArrayLike) -> Distribution:
    """The distribution that is each of `parts` with the probability in `weights`, which add up to 1."""
    present = [(part, weight) for part, weight in zip(parts, np.asarray(weights), strict=True) if weight > 0]
    values = np.unique(np.concatenate([part.values for part, _ in present]))
    return Distribution(values, np.sum([weight * part.cdf(values) for part, weight in present], axis=0))


def with_upsets(usual: Distribution, upset: Distribution, weight: float) -> Distribution:
    """(1 - w) usual + w upset: with probability w something that no model foresees decides the quantity."""
    return mixture([usual, upset], [1 - weight, weight])


@dataclass(frozen=True)
class Stated:
    """A normal (mean, sd), lognormal (median, sigma), uniform or loguniform (lower, upper) distribution."""

    family: Literal["normal", "lognormal", "uniform", "loguniform"]
    first: float
    second: float

    def log_density(self, values: Floats) -> Floats:
        """Up to a constant."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            logs = np.log(values)
            if self.family == "normal":
                return -0.5 * ((values - self.first) / self.second) ** 2
            if self.family == "lognormal":
                return np.where(values > 0, -0.5 * ((logs - np.log(self.first)) / self.second) ** 2 - logs, -np.inf)
        inside = (values >= self.first) & (values <= self.second)
        return np.where(inside, -logs if self.family == "loguniform" else 0.0, -np.inf)

    def tabulated(self) -> Distribution:
        levels = np.linspace(0, 1, 2001)
        if self.family == "uniform":
            return Distribution(np.linspace(self.first, self.second, len(levels)), levels)
        if self.family == "loguniform":
            return Distribution(np.geomspace(self.first, self.second, len(levels)), levels)
        scores = 17 * (levels - 0.5)
        steps = self.second * scores
        values = self.first + steps if self.family == "normal" else self.first * np.exp(np.minimum(steps, 200))
        return Distribution(values, ndtr(scores))
