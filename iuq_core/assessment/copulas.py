"""Copula densities: the factor by which dependence changes the product of M models' likelihoods."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from iuq_core.arrays import Floats
from iuq_core.errors import InputError

STRONGEST_TAU = 0.98


@dataclass(frozen=True)
class GaussianCopula:
    correlation: Floats
    """(M, M)"""

    def __post_init__(self) -> None:
        matrix = self.correlation
        if not (np.allclose(matrix, matrix.T) and np.allclose(np.diag(matrix), 1)):
            raise InputError("The `correlation` must be symmetric, with ones on its diagonal.")
        if np.linalg.eigvalsh(matrix)[0] < 1e-8:
            raise InputError(
                f"No {len(matrix)} distinct models can have the stated dependence: its correlation matrix is not "
                "positive definite. Weaken it, or remove a model that another determines."
            )

    @classmethod
    def with_tau(cls, tau: float, size: int) -> Self:
        """With the same Kendall's tau between any two models."""
        return cls(np.where(np.eye(size, dtype=bool), 1.0, np.sin(np.pi * tau / 2)))

    def log_density(self, scores: Floats) -> Floats:
        """At the normal scores (..., M) of the models' errors."""
        excess = np.linalg.inv(self.correlation) - np.eye(len(self.correlation))
        return -0.5 * (((scores @ excess) * scores).sum(axis=-1) + np.linalg.slogdet(self.correlation)[1])


@dataclass(frozen=True)
class FrankCopula:
    """C(u) = -ln(1 + prod(exp(-theta u_k) - 1) / (exp(-theta) - 1)^(M-1)) / theta. Its base alpha is exp(-theta)."""

    theta: float

    @classmethod
    def with_tau(cls, tau: float, size: int) -> Self:
        """With the same Kendall's tau between any two models."""
        from scipy.integrate import quad
        from scipy.optimize import brentq

        def tau_of(theta: float) -> float:
            return 1 - 4 / theta * (1 - quad(lambda t: 1 / special.exprel(t), 0, theta)[0] / theta)

        if tau < 0 and size > 2:
            raise InputError(
                'Frank\'s copula has no negative `tau` for more than two models. Use `method = "gaussian"`.'
            )
        if abs(tau) < 1e-3:
            return cls(9 * tau)
        return cls(float(np.sign(tau) * brentq(lambda theta: tau_of(theta) - abs(tau), 1e-3, 500)))

    def log_density(self, scores: Floats) -> Floats:
        """At the normal scores (..., M) of the models' errors: the mixed derivative of C, a polylogarithm."""
        size, theta = scores.shape[-1], abs(self.theta)
        if theta < 1e-9:
            return np.zeros(scores.shape[:-1])
        levels = np.maximum(special.ndtr(scores * [1, -1] if self.theta < 0 else scores), 1e-300)
        whole = _log_one_minus_exp(np.array(theta))
        log_h = _log_one_minus_exp(theta * levels).sum(axis=-1) - (size - 1) * whole
        polylog = np.log(np.polyval(_eulerian(size - 1), np.exp(log_h))) - size * _log_one_minus_exp(-log_h)
        return (size - 1) * (np.log(theta) - whole) + polylog - theta * levels.sum(axis=-1)


def _log_one_minus_exp(x: Floats) -> Floats:
    """ln(1 - exp(-x)), accurate for small and large x."""
    return np.where(x < 1, np.log(-np.expm1(-x)), np.log1p(-np.exp(-np.maximum(x, 1))))


def _eulerian(order: int) -> Floats:
    """The coefficients of A in Li_{-order}(h) = h A(h) / (1 - h)^(order + 1)."""
    row = np.ones(1)
    for n in range(2, order + 1):
        k = np.arange(n)
        row = (k + 1) * np.append(row, 0) + (n - k) * np.append(0, row)
    return row
