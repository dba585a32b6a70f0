"""Curves as coordinates on their principal components."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy.interpolate import CubicSpline

from iuq_core.arrays import Floats
from iuq_core.tensors import array, tensor

MOST_COMPONENTS = 128
TOLERANCE = 2e-5
"""The share of the curves' RMS variation that a basis may leave out."""


@dataclass(frozen=True)
class Basis:
    """A curve is `mean + scale * coordinates @ shapes`, with `shapes` (components, times) orthogonal and of unit RMS.

    The distance between two rows of coordinates is then the RMS difference of the curves, in units of `scale`.
    `spread` is each coordinate's standard deviation: all zero for a channel that never varies.
    """

    times: Floats
    mean: Floats
    scale: float
    shapes: Floats
    spread: Floats

    def __len__(self) -> int:
        return len(self.shapes)

    def project(self, curves: Floats) -> Floats:
        """Coordinates (n, components) of curves (n, times). A curve that ends in NaN gets its likeliest ending."""
        short = np.flatnonzero(np.isnan(curves[:, -1]))
        centred = torch.as_tensor(curves - self.mean, dtype=torch.float64)
        if len(short):
            centred.nan_to_num_(0.0)
        coordinates = array(centred @ tensor(self.shapes).T) / (self.scale * len(self.times))
        scaled = self.shapes * self.spread[:, None]
        gram, done = max(1 - np.sum(self.spread**2), TOLERANCE**2) / 10 * np.eye(len(self)), 0
        for length, row in sorted(zip(np.sum(~np.isnan(curves[short]), axis=1), short, strict=True)):
            more = scaled[:, done:length]
            gram, done = gram + more @ more.T / len(self.times), length
            coordinates[row] = self.spread * np.linalg.solve(gram, self.spread * coordinates[row])
        return coordinates

    def curves(self, coordinates: Floats) -> Floats:
        """Curves (..., times) in the user's units."""
        return self.mean + (self.scale * coordinates) @ self.shapes

    def leading(self, count: int) -> Self:
        """The same basis, cut to its first components."""
        return replace(self, shapes=self.shapes[:count], spread=self.spread[:count])

    def at(self, times: Floats) -> Self:
        """The same coordinates read at other times. The result gives curves, but cannot project them."""
        mean, shapes = resample(self.times, self.mean, times), resample(self.times, self.shapes, times)
        return replace(self, times=times, mean=mean, shapes=shapes)

    def change_to(self, other: Self) -> tuple[Floats, Floats]:
        """The matrix and offset that turn these coordinates into those of another basis on the same times."""
        matrix = self.shapes @ other.shapes.T * (self.scale / other.scale / len(self.times))
        return matrix, other.project(self.mean[None])[0]


def resample(times: Floats, curves: Floats, new_times: Floats) -> Floats:
    """Read curves (..., times) at other times within their span. A curve that ends in NaN still ends there."""
    if len(times) == len(new_times) and np.all(np.abs(times - new_times) <= 1e-15 * np.abs(times)):
        return curves
    missing = np.isnan(curves)
    if not missing.any():
        return reader(times, curves)(new_times)
    after = np.minimum(np.searchsorted(times, new_times), len(times) - 1)
    return np.where(missing[..., after], np.nan, reader(times, _held(curves))(new_times))


def reader(times: Floats, curves: Floats) -> Callable[[Floats], Floats]:
    """A function that reads curves (..., times) at any times within their span, by a cubic spline."""
    if len(times) == 1:
        return lambda new_times: np.repeat(curves, len(new_times), axis=-1)
    span = times[-1] - times[0]
    spline = CubicSpline((times - times[0]) / span, curves, axis=-1)
    return lambda new_times: spline(np.clip((new_times - times[0]) / span, 0.0, 1.0))


def _held(curves: Floats) -> Floats:
    """Curves in which the last valid value is held to the end."""
    missing = np.isnan(curves)
    last = np.take_along_axis(curves, np.maximum((~missing).sum(axis=-1, keepdims=True) - 1, 0), axis=-1)
    return np.where(missing, np.nan_to_num(last), curves)


def fit_basis(times: Floats, curves: Floats, rng: np.random.Generator, most: int = MOST_COMPONENTS) -> Basis:
    """Find the principal components of curves (n, times), some of which may end early in NaN.

    Missing endings start as the last value held, and are refilled from ever larger bases, which smooths the kink away.
    """
    missing = np.isnan(curves)
    if not missing.any():
        return _principal_components(times, curves, rng, most)
    filled = _held(curves)
    for size in (2, 2, 3, 3, 4, 4, 6, 6, 8, 8, 12, 16, 24):
        basis = _principal_components(times, filled, rng, size)
        filled = np.where(missing, basis.curves(basis.project(curves)), curves)
    return _principal_components(times, filled, rng, most)


def _principal_components(times: Floats, curves: Floats, rng: np.random.Generator, most: int) -> Basis:
    mean = curves.mean(axis=0)
    centred = curves - mean
    scale = float(np.sqrt(np.mean(centred**2)))
    size = float(np.abs(mean).max())
    if scale <= 1e-13 * size:
        return Basis(times, mean, size or 1.0, np.ones((1, len(times))), np.zeros(1))
    matrix = tensor(centred / scale)
    sketch = tensor(rng.standard_normal((len(times), min(most + 16, *matrix.shape))))
    span = torch.linalg.qr(matrix @ torch.linalg.qr(matrix.T @ (matrix @ sketch)).Q).Q
    shapes, singular, _ = (array(part) for part in torch.linalg.svd(matrix.T @ span, full_matrices=False))
    spread = singular / np.sqrt(curves.size)
    left_out = np.sqrt(np.cumsum(spread[::-1] ** 2)[::-1])
    count = min(most, int(np.sum(left_out > TOLERANCE)))
    shapes = shapes.T[:count] * np.sqrt(len(times))
    signs = np.sign(shapes @ np.linspace(1.0, 2.0, len(times)) ** np.pi)
    return Basis(times, mean, scale, shapes * np.where(signs < 0, -1.0, 1.0)[:, None], spread[:count])
