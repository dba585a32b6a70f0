"""To first order, how an error in the curves moves each quantity that the calibration reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.block import Block
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.least_squares import Solutions
from iuq_core.tensors import array, tensor

_CHUNK = 128


@dataclass(frozen=True)
class Patch:
    """Some of a block's specimens at their best fit, bin by bin."""

    block: Block
    places: Integers
    """Among the judging specimens."""
    own: Integers
    """Within the block."""
    modelled: Floats
    """(n, bins) in the user's units."""
    slopes: Floats
    """Its derivatives (n, bins, unknowns)."""

    @property
    def roots(self) -> Floats:
        return self.block.roots[self.own]


@dataclass(frozen=True)
class Influence:
    """A weighted error d of specimen i's bins moves the quantities by `d @ J @ directions[i]`, J the weighted slopes.

    The quantities are the epistemic inputs, each in units of its `reach`, then the aleatory means, and then the
    aleatory standard deviations, both at a fixed e. The bounds count as a weak prior, so all of them stay finite.
    """

    comparison: Comparison
    judges: Integers
    state: Solutions
    own_inverse: Floats
    """The inverse of each specimen's curvature in its aleatory inputs (n, aleatory, aleatory)."""
    joint: Floats
    """How all of a specimen's unknowns move with e (n, unknowns, epistemic)."""
    inverse: Floats
    """The inverse of the total curvature in e."""
    directions: Floats
    """(n, unknowns, quantities)."""

    @classmethod
    def at(cls, comparison: Comparison, judges: Integers, state: Solutions) -> Self:
        own, shared, n = comparison.aleatory, comparison.epistemic, len(judges)
        own_inverse = _inverse(state.curvature[:, :own, :own], 1 / n)
        following = -own_inverse @ state.curvature[:, :own, own:]
        joint = np.concatenate([following, np.tile(np.eye(shared), (n, 1, 1))], axis=1)
        inverse = _inverse(np.sum(joint.mT @ state.curvature @ joint, axis=0), 1.0)
        a = state.rows[:, :own]
        standard = (a - a.mean(axis=0)) / (a.std(axis=0) + 1e-12)
        steady = _inverse(state.curvature[:, :own, :own], 4.0)
        means = np.pad(steady, [(0, 0), (0, shared), (0, 0)]) / n
        parts = [joint @ (inverse / np.sqrt(np.diag(inverse))), means, means * standard[:, None]]
        return cls(comparison, judges, state, own_inverse, joint, inverse, np.concatenate(parts, axis=-1))

    @property
    def reach(self) -> Floats:
        """How far each epistemic input can move, the others following, before the total cost has risen by one."""
        return np.sqrt(np.diag(self.inverse))

    def patches(self, block: Block) -> Iterator[Patch]:
        places = np.flatnonzero(np.isin(self.judges, block.specimens))
        for start in range(0, len(places), _CHUNK):
            part = places[start : start + _CHUNK]
            own, unknowns = self.judges[part] - block.specimens[0], self.state.rows[part]
            values, slopes = block.surrogate.linearise(tensor(self.comparison.inputs(self.judges[part], unknowns)))
            columns = np.concatenate([array(values)[..., None], array(slopes)[..., : unknowns.shape[1]]], axis=-1)
            spanned = block.bins.spanned(columns, own)
            yield Patch(block, part, own, block.bins.of(block.bins.mean, own) + spanned[..., 0], spanned[..., 1:])

    def of_surrogate_error(self) -> tuple[Floats, float]:
        """How far the surrogates' error moves each quantity, if it pulls alike in all specimens, and its norm."""
        shifts, squares = np.zeros(self.directions.shape[-1]), 0.0
        for block in self.comparison.blocks:
            for patch in self.patches(block):
                shapes, weights = block.bins.of(block.bins.shapes, patch.own), patch.roots**2
                pulls = shapes.mT @ (weights[..., None] * (patch.slopes @ self.directions[patch.places]))
                shifts += np.sqrt(np.sum(pulls * (block.surrogate.error @ pulls), axis=1).clip(0)).sum(axis=0)
                squares += np.sum(weights * np.sum((shapes @ block.surrogate.error) * shapes, axis=-1))
        return shifts, float(np.sqrt(squares))


def _inverse(curvature: Floats, prior: float) -> Floats:
    """With a prior's precision added in every direction. What rounding has left of a flat one counts as nothing."""
    values, axes = np.linalg.eigh(curvature)
    floor = prior + 1e-13 * values.max(axis=-1, keepdims=True, initial=0.0)
    return (axes / (values.clip(0) + floor)[..., None, :]) @ axes.mT
