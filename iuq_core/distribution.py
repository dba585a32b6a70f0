"""The fitted distribution of the aleatory inputs in the user's units, in the manner of SciPy's frozen ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rv_histogram

from iuq_core.arrays import Floats
from iuq_core.inputs import Box
from iuq_core.sn_fits.mixture import Mixture

_BINS = 200
_QUADRATURE = 2**17


@dataclass(frozen=True, eq=False)
class Distribution:
    """The last axis of every array runs over the inputs, in the order of `names`."""

    box: Box
    mixture: Mixture

    @property
    def names(self) -> tuple[str, ...]:
        return self.box.names

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Floats:
        """Independent draws (*size, inputs). `random_state` is a seed or a NumPy generator."""
        shape = () if size is None else tuple(np.atleast_1d(size))
        unit = self.mixture.sample(int(np.prod(shape)), np.random.default_rng(random_state))
        return self.box.from_unit(unit).reshape(*shape, len(self.box))

    def logpdf(self, x: ArrayLike) -> Floats:
        """The log density at points (..., inputs), for a unit of each input. It is -inf outside the bounds."""
        values, box = np.asarray(x, dtype=float), self.box
        values = values[..., None] if len(box) == 1 and values.shape[-1:] != (1,) else values
        if values.shape[-1:] != (len(box),):
            raise ValueError(f"the last axis must hold {', '.join(box.names)}, and the shape is {values.shape}")
        flat = values.reshape(-1, len(box))
        inside = np.all((flat >= box.lower) & (flat <= box.upper), axis=1)
        logs, kept = np.where(np.isnan(flat).any(axis=1), np.nan, -np.inf), flat[inside]
        spans = [
            np.log(high / low) if log else high - low
            for low, high, log in zip(box.lower, box.upper, box.log, strict=True)
        ]
        stretch = np.log(spans).sum() + np.log(kept[:, np.array(box.log)]).sum(axis=1)
        logs[inside] = self.mixture.logpdf(box.to_unit(kept).clip(0, 1)) - stretch
        return logs.reshape(values.shape[:-1])[()]

    def pdf(self, x: ArrayLike) -> Floats:
        return np.exp(self.logpdf(x))

    def mean(self) -> Floats:
        points, weights = self._quadrature
        return weights @ self.box.from_unit(points)

    def cov(self) -> Floats:
        points, weights = self._quadrature
        return np.atleast_2d(np.cov(self.box.from_unit(points).T, aweights=weights, ddof=0))

    @cached_property
    def marginals(self) -> dict[str, Any]:
        """A frozen `scipy.stats` distribution for each input, with `pdf`, `cdf`, `ppf`, `rvs` and all the rest."""
        points, weights = self._quadrature
        edges = np.linspace(points.min(axis=0), points.max(axis=0), _BINS + 1)
        return {
            name: rv_histogram((np.histogram(unit, even, weights=weights)[0], own), density=False).freeze()
            for name, unit, even, own in zip(self.names, points.T, edges.T, self.box.from_unit(edges).T, strict=True)
        }

    @cached_property
    def _quadrature(self) -> tuple[Floats, Floats]:
        points, weights = self.mixture.quadrature(np.random.default_rng(0), _QUADRATURE)
        return points[weights > 1e-14], weights[weights > 1e-14]
