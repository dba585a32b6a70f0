"""Measured curves and a basis, read at each specimen's own times and averaged over the same bins."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.basis import Basis, reader
from iuq_core.dataset import Curves

MOST_BINS = 256


class Bins:
    """One channel of an experiment's n specimens, in up to `MOST_BINS` runs of consecutive samples.

    The model is averaged over the very samples that were measured, so binning adds no error. `times`, `counts`, `mean`
    and `shapes` have one row where all specimens share their times, and n rows otherwise. Unused bins count zero.
    """

    def __init__(self, curves: Curves, basis: Basis) -> None:
        self.curves, self.basis = curves, basis
        self._read = reader(basis.times, np.vstack([basis.mean, basis.scale * basis.shapes]))
        groups: dict[bytes, list[int]] = {}
        for specimen in range(len(curves)):
            groups.setdefault(curves[specimen][0].tobytes(), []).append(specimen)
        self._groups = [np.array(members) for members in groups.values()]
        self.samples: Integers = np.diff(curves.starts)
        rows, bins = 1 if len(groups) == 1 else len(curves), min(max(self.samples.max(), 1), MOST_BINS)
        self.times, self.counts, self.mean = (np.zeros((rows, bins)) for _ in range(3))
        self.shapes, self.values = np.zeros((rows, bins, len(basis))), np.zeros((len(curves), bins))
        for members, own, table in self._tables():
            used = min(own.shape[1], bins)
            edges = np.arange(used + 1) * own.shape[1] // used
            counts, where = np.diff(edges), (members[:rows], slice(used))
            times, table, values = (
                np.add.reduceat(each, edges[:-1], axis=-1) / counts
                for each in (curves.times[own[0]], table, curves.values[own])
            )
            self.times[members[:rows]] = times[-1]
            self.times[where], self.counts[where] = times, counts
            self.mean[where], self.shapes[where], self.values[members, :used] = table[0], table[1:].T, values

    def modelled(self, coordinates: Floats) -> Floats:
        """The bins' values (..., n, bins) for coordinates (..., n, components)."""
        return self.mean + self.spanned(coordinates[..., None])[..., 0]

    def spanned(self, coordinates: Floats, own: Integers | slice = slice(None)) -> Floats:
        """The change of the bins' values (..., n, bins, k) for changes of the coordinates (..., n, components, k)."""
        if len(self.shapes) == 1:
            return np.tensordot(coordinates, self.shapes[0], axes=(-2, 1)).swapaxes(-1, -2)
        return self.shapes[own] @ coordinates

    def of(self, part: Floats, own: Integers) -> Floats:
        """Some specimens' rows of `times`, `counts`, `mean` or `shapes`, or the one row that they share."""
        return part if len(part) == 1 else part[own]

    def with_values(self, values: Floats) -> Self:
        """The same bins with other measurements (n, bins)."""
        other = copy.copy(self)
        other.values = values
        return other

    def modelled_samples(self, coordinates: Floats) -> Floats:
        """The model at every measured sample, laid out as `curves.values` is."""
        modelled = np.empty_like(self.curves.values)
        for members, own, table in self._tables():
            modelled[own] = table[0] + coordinates[members] @ table[1:]
        return modelled

    def mean_square(self, residuals: Floats) -> Floats:
        """Each specimen's mean (..., n) of the squares of residuals (..., n, bins)."""
        return np.sum(self.counts * residuals**2, axis=-1) / np.maximum(self.samples, 1)

    def _tables(self) -> Iterator[tuple[Integers, Integers, Floats]]:
        """For specimens that share their times: who they are, where their samples lie, and the basis at those times."""
        for members in self._groups:
            own = self.curves.starts[members, None] + np.arange(self.samples[members[0]])
            if own.size:
                yield members, own, self._read(self.curves.times[own[0]])


def channel_scale(curves: Curves, fallback: float) -> float:
    """A channel's standard deviation, taken from the median specimen so that a corrupt one has no say."""
    each = [curves[specimen][1] for specimen in np.flatnonzero(np.diff(curves.starts)).tolist()]
    if not each:
        return fallback
    level = np.median([values.mean() for values in each])
    scale = float(np.sqrt(np.median([np.mean((values - level) ** 2) for values in each])))
    return scale if scale > 1e-12 * abs(level) else fallback
