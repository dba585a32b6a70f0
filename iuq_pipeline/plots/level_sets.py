"""Nested regions of a distribution in a plane."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter

from iuq_core.arrays import Floats
from iuq_pipeline.plots.canvas import MODEL

SHARES = (0.95, 0.8, 0.5)
SHADES = ("#e0eef7", "#bcdaee", "#8fc1e2")
_CELLS, _REACH = 90, 4.5


@dataclass(frozen=True)
class LevelSets:
    """A density on a slanted grid, and the heights above which it holds each of `SHARES`."""

    x: Floats
    y: Floats
    density: Floats
    levels: Floats

    @classmethod
    def of(cls, points: Floats, weights: Floats, smoothing: float = 0.7) -> Self:
        """Smooth weighted points (n, 2) along their principal axes, so that a thin ridge stays thin.

        `smoothing` multiplies Scott's bandwidth. The default suits evenly spread points; random draws need more.
        """
        weights = weights / weights.sum()
        offsets = points - (mean := weights @ points)
        sds = np.sqrt(weights @ offsets**2) + 1e-300
        values, vectors = np.linalg.eigh((offsets / sds).T @ (weights[:, None] * offsets / sds))
        roots, edges = np.sqrt(values.clip(1e-12)), np.linspace(-_REACH, _REACH, _CELLS + 1)
        cells = np.floor((offsets / sds @ vectors / roots + _REACH) / (edges[1] - edges[0])).astype(int)
        inside = np.all((cells >= 0) & (cells < _CELLS), axis=1)
        mass = np.bincount(cells[inside] @ [_CELLS, 1], weights[inside], _CELLS**2).reshape(_CELLS, _CELLS)
        density = gaussian_filter(mass, smoothing * np.sum(weights**2) ** (1 / 6) / (edges[1] - edges[0]))
        levels = np.quantile(density, 1 - np.array(SHARES), weights=mass, method="inverted_cdf")
        centres = (edges[1:] + edges[:-1]) / 2
        grid = np.stack(np.meshgrid(centres, centres, indexing="ij"), axis=-1) * roots @ vectors.T * sds + mean
        return cls(grid[..., 0], grid[..., 1], density, levels * (1 + 1e-9 * np.arange(len(SHARES))))

    def draw(self, axes: Axes) -> None:
        """Leaves the limits as they are."""
        limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
        axes.contourf(self.x, self.y, self.density, [*self.levels, 2.0], colors=SHADES)
        axes.contour(self.x, self.y, self.density, self.levels, colors=MODEL, linewidths=0.6)
        axes.set(**limits)
