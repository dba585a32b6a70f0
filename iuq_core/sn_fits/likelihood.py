"""Fit a sliced normal by its normalised likelihood, with a penalty that draws it toward a Gaussian."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from iuq_core.arrays import Floats
from iuq_core.sn_fits.sliced_normal import SlicedNormal, closed_form, even_normals, in_cube, lift, proposal

ENVELOPE = 0.2
"""This share of the Gaussian's exponent always stays, so that no second mode can open far from the data."""
_ROUNDING = 0.01
"""The penalty is on each coefficient's absolute value, rounded off below this."""


class Likelihood:
    """Sliced normals of one degree around the Gaussian `frame`, normalised on one set of importance samples.

    Coefficients are on polynomials that are orthonormal under the Gaussian, so one penalty suits them all.
    """

    def __init__(self, frame: SlicedNormal, degree: int, points: Floats, rng: np.random.Generator) -> None:
        self._frame, self._degree, inputs = frame, degree, len(frame.centre)
        normals = even_normals(4096, inputs, rng)
        triangle = np.linalg.qr(lift(normals, degree) / np.sqrt(len(normals)), mode="r")
        self._to_monomials = solve_triangular(triangle, np.diag(np.sign(np.diag(triangle))))
        z, proposed = proposal(normals, 2)
        inside = in_cube(frame.centre + z @ frame.axes)
        self._nodes, self._base = self._lifted(z[inside])
        self._base -= proposed[inside] + np.log(len(z))
        self._points = points
        self._data, self._data_base = self._lifted(frame.standardise(points))
        size = len(triangle)
        self._gaussian = np.sqrt(1 - ENVELOPE) * np.eye(size, size - 1, -1) * (np.arange(size - 1) < inputs)
        self._penalised = np.ones((size, size - 1), dtype=bool)
        self._penalised[: inputs + 1, :inputs] = False

    def starts(self, *, far: bool) -> list[Floats]:
        """Nearly the Gaussian and, with `far`, also the closed form, which can have several modes."""
        near = self._gaussian + 0.03 * np.eye(len(self._gaussian))[:, 1:] * self._penalised
        if not far:
            return [near]
        closed = closed_form(self._points, self._degree)
        values = lift(closed.standardise(self._points), self._degree) @ closed.polynomials
        left, _, right = np.linalg.svd((found := np.linalg.lstsq(self._data, values)[0]).T @ self._gaussian)
        return [near, 0.4 * found @ left @ right]

    def fit(self, weights: Floats, strength: float, start: Floats) -> tuple[Floats, float]:
        """The coefficients that best fit the weighted points, and their penalised cost a point.

        A coefficient must stand out by about `strength` standard errors to survive the penalty.
        """
        gram = self._data.T @ (weights[:, None] * self._data) / weights.sum()
        penalty = strength / np.sqrt(weights.sum()) * self._penalised

        def cost(flat: Floats) -> tuple[float, Floats]:
            coefficients = flat.reshape(start.shape)
            log_normaliser, expected = self._normaliser(coefficients)
            size, on_data = np.hypot(coefficients, _ROUNDING), gram @ coefficients
            value = np.sum(coefficients * on_data) / 2 + log_normaliser + np.sum(penalty * size)
            return value, (on_data - expected + penalty * coefficients / size).ravel()

        found = minimize(cost, start.ravel(), jac=True, method="L-BFGS-B", options={"maxfun": 60, "ftol": 3e-5})
        return found.x.reshape(start.shape), float(found.fun)

    def log_densities(self, coefficients: Floats) -> Floats:
        """Of each point, in the standardised inputs."""
        return (
            self._data_base - np.sum((self._data @ coefficients) ** 2, axis=1) / 2 - self._normaliser(coefficients)[0]
        )

    def sliced_normal(self, coefficients: Floats) -> SlicedNormal:
        """Not yet normalised."""
        envelope = np.sqrt(ENVELOPE) * np.eye(len(coefficients), len(self._frame.centre), -1)
        return replace(
            self._frame, degree=self._degree, polynomials=np.hstack([self._to_monomials @ coefficients, envelope])
        )

    def _lifted(self, z: Floats) -> tuple[Floats, Floats]:
        return lift(z, self._degree) @ self._to_monomials, -ENVELOPE / 2 * np.sum(z**2, axis=1)

    def _normaliser(self, coefficients: Floats) -> tuple[float, Floats]:
        """Its logarithm, and the negative of that logarithm's gradient."""
        values = self._nodes @ coefficients
        logs = self._base - np.einsum("ij,ij->i", values, values) / 2
        weights = np.exp(np.maximum(logs - logs.max(), -50.0))
        values *= weights[:, None]
        return float(logs.max() + np.log(weights.sum())), self._nodes.T @ values / weights.sum()
