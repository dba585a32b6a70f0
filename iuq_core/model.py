"""The calibrated model: all that a prediction needs, and nothing of how it was found."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.discrepancy_nets.discrepancy import ChannelDiscrepancy
from iuq_core.inputs import InputSpace
from iuq_core.sn_fits.fits import Fits
from iuq_core.surrogates.emulator import ChannelSurrogate, Emulator


@dataclass(frozen=True)
class CalibratedModel:
    """Inputs are in unit coordinates. Each epistemic point has its own distribution and its own discrepancy."""

    space: InputSpace
    confidence: float
    emulators: dict[str, Emulator]
    points: Floats
    """(points, epistemic). Point 0 is the most plausible, and the others reach every face of the box."""
    plausibility: Floats
    fits: Fits
    discrepancies: tuple[ChannelDiscrepancy, ...]
    """One for each channel of each experiment."""

    def surrogate_of(self, discrepancy: ChannelDiscrepancy) -> ChannelSurrogate:
        return self.emulators[discrepancy.simulator].channels[discrepancy.channel]

    def rows(self, point: int, aleatory: Floats, conditions: Floats) -> Floats:
        """The simulator's rows (n, inputs) for aleatory inputs (n, aleatory), with the rows of conditions in turn."""
        tested = conditions[np.arange(len(aleatory)) % len(conditions)]
        return np.hstack([aleatory, np.tile(self.points[point], (len(aleatory), 1)), tested])

    def without_epistemic(self, rows: Floats) -> Floats:
        """The aleatory inputs and the conditions of rows, which are what a discrepancy depends on."""
        own = len(self.space.aleatory)
        return np.delete(rows, np.s_[own : own + len(self.space.epistemic)], axis=1)

    def curves(
        self, discrepancy: ChannelDiscrepancy, point: int, rows: Floats, times: Floats, member: int | None = None
    ) -> Floats:
        """The real system's curves (n, times) as predicted: the surrogate's plus the discrepancy, without noise."""
        surrogate = self.surrogate_of(discrepancy)
        modelled = surrogate.basis.at(times).curves(surrogate.coordinates(rows))
        return modelled + discrepancy.curves(point, self.without_epistemic(rows), times, member)
