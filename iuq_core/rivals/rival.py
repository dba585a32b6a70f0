"""One rival's finished calibration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.comparison.comparison import Comparison
from iuq_core.dataset import Dataset
from iuq_core.propagation_bounds.bands import Bounds
from iuq_core.retrievals.retrieval import Retrievals


@dataclass(frozen=True, eq=False)
class Rival:
    """Rivals share the dataset and the time grids. Their inputs may differ."""

    dataset: Dataset
    retrievals: Retrievals
    bounds: Bounds

    @cached_property
    def unknowns(self) -> Floats:
        """Each specimen's aleatory and epistemic inputs (specimens, unknowns) at point 0."""
        own = self.retrievals.inputs[0]
        return np.hstack([own, np.tile(self.retrievals.points[0], (len(own), 1))])

    @cached_property
    def comparison(self) -> Comparison:
        model, noises = self.bounds.model, [each.noise for each in self.retrievals.residuals]
        return Comparison.of(model.space, self.dataset, model.emulators).with_noise(noises, self.unknowns)

    @property
    def misfit(self) -> float:
        """The RMS of the measurements about the best fit, noise aside, over each channel's scale."""
        return float(np.sqrt(np.mean([each.misfit**2 for each in self.bounds.model.discrepancies])))

    @property
    def surrogate_error(self) -> float:
        """The same for the surrogates' error."""
        return float(
            np.sqrt(np.mean([(each.surrogate.rms_error / each.scale) ** 2 for each in self.comparison.blocks]))
        )

    @property
    def correction(self) -> float:
        """The same for the learned discrepancy: the part of the misfit that recurs from specimen to specimen."""
        model, squares = self.bounds.model, []
        for each in model.discrepancies:
            rows = model.without_epistemic(model.rows(0, self.bounds.samples[0, :200], each.conditions))
            squares.append(np.mean(each.curves(0, rows, each.times) ** 2) / each.scale**2)
        return float(np.sqrt(np.mean(squares)))
