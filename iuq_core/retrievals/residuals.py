"""What is left of the curves after retrieval, in feature space and along time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.bins import Bins
from iuq_core.comparison.block import Block
from iuq_core.comparison.comparison import Comparison
from iuq_core.comparison.noise import Noise


@dataclass(frozen=True)
class Residuals:
    """One channel of one experiment's n specimens, at every epistemic point. Values in time are in the user's units."""

    experiment: str
    channel: str
    specimens: Integers
    scale: float
    noise: Noise
    samples: Integers
    measured: Floats
    """Features (points, n, size). A curve with gaps borrows the rest from its model, and so depends on the point."""
    modelled: Floats
    times: Floats
    """The cells, which are the bins where the specimens share their times."""
    counts: Floats
    """The samples (n, cells) in each cell."""
    cells: Floats
    """Their mean residual (points, n, cells)."""
    cell_noise: Floats
    """The variance (n, cells) that noise gives that mean."""
    within: Floats
    """For each specimen, the mean square that the cells average away and that noise does not explain."""
    misfit: Floats
    """The RMS residual (points, n)."""


def residuals_of(comparison: Comparison, block: Block, unknowns: Floats) -> Residuals:
    """The residuals at unknowns (points, specimens, unknowns). The block's noise is that at the first point."""
    bins, surrogate, cells = block.bins, block.surrogate, _Cells(block.bins)
    coordinates = np.stack([comparison.coordinates(block, rows) for rows in unknowns])
    residuals = bins.values - bins.modelled(coordinates)
    if surrogate.gives_features:
        rows = comparison.inputs(block.specimens, unknowns[:, block.specimens])
        modelled = np.stack([surrogate.feature_values(each) for each in rows])
        measured = np.broadcast_to(block.measured_features, modelled.shape)
    else:
        wide = surrogate.on_feature_basis(coordinates)
        modelled, measured = (surrogate.features.encode(each) for each in (wide, wide + _projected(block, residuals)))
    binned = bins.mean_square(residuals)
    means, counts = np.stack([cells.mean(each) for each in residuals]), cells.counts
    noise = cells.mean(block.noise_variance)
    averaged = block.noise.misfit - np.sum(
        counts * means[0] ** 2 + (counts - 1).clip(0) * noise, 1
    ) / bins.samples.clip(1)
    return Residuals(
        block.experiment,
        block.channel,
        block.specimens,
        block.scale,
        block.noise,
        bins.samples,
        measured,
        modelled,
        cells.times,
        counts,
        means,
        noise / counts.clip(1),
        averaged,
        np.sqrt((binned + block.noise.misfit - binned[0]).clip(0)),
    )


def _projected(block: Block, residuals: Floats) -> Floats:
    """The likeliest coordinates, on the features' basis, of residuals (points, n, bins).

    For a complete curve that is its projection. A sparse one gets the smoothest residual that passes near its samples.
    """
    basis = block.surrogate.features.basis
    shapes = Bins(block.bins.curves, basis).shapes
    noise = np.median(block.noise.variance)
    prior = (
        max(np.median(block.noise.misfit), noise) / basis.scale**2 * (basis.spread + 1e-9) / (basis.spread[0] + 1e-9)
    )
    weighted = (shapes * block.bins.counts[..., None]).mT
    return (np.linalg.solve(weighted @ shapes + np.diag(noise / prior), weighted) @ residuals[..., None])[..., 0]


@dataclass(frozen=True, eq=False)
class _Cells:
    """Spans of time that all specimens share, each holding about as many bins."""

    bins: Bins

    @cached_property
    def times(self) -> Floats:
        return self.total(self.bins.counts * self.bins.times).sum(axis=0) / self.counts.sum(axis=0).clip(1)

    def total(self, values: Floats) -> Floats:
        """Add up (n, bins) to (n, cells)."""
        return (self._gather @ np.broadcast_to(values, self.bins.values.shape).ravel()).reshape(
            len(self.bins.values), -1
        )

    def mean(self, values: Floats) -> Floats:
        return self.total(self.bins.counts * values) / self.counts.clip(1)

    @cached_property
    def counts(self) -> Floats:
        return self.total(self.bins.counts)

    @cached_property
    def _gather(self) -> csr_array:
        times, used = (
            np.broadcast_to(each, self.bins.values.shape) for each in (self.bins.times, self.bins.counts > 0)
        )
        count = max(int(np.median(used.sum(axis=1))), 1)
        starts = np.unique(np.sort(times[used])[np.arange(count) * used.sum() // count]) if used.any() else np.zeros(1)
        cell = (np.searchsorted(starts, times, side="right") - 1).clip(0) + len(starts) * np.arange(len(times))[:, None]
        shape = len(times) * len(starts), times.size
        return csr_array((used.ravel().astype(float), (cell.ravel(), np.arange(times.size))), shape=shape)
