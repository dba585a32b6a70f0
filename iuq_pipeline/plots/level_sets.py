"""Nested regions of a distribution in a plane."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter, map_coordinates

from iuq_core.arrays import Floats, Integers
from iuq_pipeline.plots.canvas import MODEL

SHARES = (0.95, 0.8, 0.5)
SHADES = ("#e0eef7", "#bcdaee", "#8fc1e2")
_CELLS, _REACH = 100, 4.5
_STEP = 2 * _REACH / _CELLS


@dataclass(frozen=True)
class LevelSets:
    """A density on a slanted grid, and the heights above which it holds each of `SHARES`."""

    x: Floats
    y: Floats
    density: Floats
    levels: Floats

    @classmethod
    def of(cls, points: Floats, weights: Floats, parts: Integers | int = 0, smoothing: float = 0.9) -> Self:
        """From weighted points (n, 2), each of which belongs to one of a mixture's `parts`.

        Each part is smoothed along its own principal axes and keeps its variance, so that a thin ridge stays thin.
        `smoothing` multiplies Scott's bandwidth. The default suits evenly spread points; random draws need more.
        """
        mean, axes = _frame(points, weights)
        centres = (np.arange(_CELLS) + 0.5) * _STEP - _REACH
        grid = mean + np.stack(np.meshgrid(centres, centres, indexing="ij"), axis=-1) @ axes
        members = (np.broadcast_to(parts == each, len(points)) for each in np.unique(parts))
        density = np.sum([_smoothed(points[own], weights[own], grid, smoothing) for own in members], axis=0)
        density /= density.sum()
        levels = np.quantile(density, 1 - np.array(SHARES), weights=density, method="inverted_cdf")
        return cls(grid[..., 0], grid[..., 1], density, levels * (1 + 1e-9 * np.arange(len(SHARES))))

    def draw(self, axes: Axes) -> None:
        """Leaves the limits as they are."""
        limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
        axes.contourf(self.x, self.y, self.density, [*self.levels, 2.0], colors=SHADES)
        axes.contour(self.x, self.y, self.density, self.levels, colors=MODEL, linewidths=0.6)
        axes.set(**limits)


def _frame(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and the axes (2, 2) in which the points are uncorrelated and of unit variance."""
    mean, covariance = np.average(points, 0, weights), np.cov(points.T, aweights=weights, bias=True)
    sds = np.sqrt(np.diag(covariance)) + 1e-12 * np.abs(mean) + 1e-100
    values, vectors = np.linalg.eigh(covariance / np.outer(sds, sds))
    return mean, (vectors * np.sqrt(values.clip(1e-6))).T * sds


def _smoothed(points: Floats, weights: Floats, grid: Floats, smoothing: float) -> Floats:
    """The density at the grid's points (..., 2). A part too thin for the grid is widened to one of its cells."""
    mean, axes = _frame(points, weights)
    cell = np.array([grid[1, 0], grid[0, 1]]) - grid[0, 0]
    inverse = np.linalg.inv(axes)
    width = min(smoothing * (np.sum(weights**2) / weights.sum() ** 2) ** (1 / 6), 0.9)
    least = np.maximum(0.5 * np.linalg.norm(cell @ inverse, axis=0), 1.0)
    cells = np.floor(((points - mean) @ inverse * np.sqrt(1 - width**2) + _REACH) / _STEP).astype(int)
    mass = np.bincount(cells.clip(0, _CELLS - 1) @ [_CELLS, 1], weights, _CELLS**2).reshape(_CELLS, _CELLS)
    places = ((grid - mean) @ inverse / least + _REACH) / _STEP - 0.5
    heights = map_coordinates(gaussian_filter(mass, width / _STEP), np.moveaxis(places, -1, 0), order=1)
    return heights * abs(np.linalg.det(inverse)) / least.prod()
