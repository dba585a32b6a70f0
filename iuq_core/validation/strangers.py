"""New specimens that do not belong to the calibrated population."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from iuq_core.arrays import Floats
from iuq_core.comparison.comparison import Comparison
from iuq_core.dataset import Dataset
from iuq_core.fitting.joint import retrieve_globally
from iuq_core.prediction.support import SupportedModel

MISFIT_LIMIT = 2.0
"""A curve is of another kind if it fits this many times worse than the worst calibrated one."""
_BEYOND_THE_FARTHEST = 1.15


@dataclass(frozen=True)
class Belonging:
    """An entry for each new specimen, numbered through the experiments. A ratio above one marks a stranger."""

    inputs: Floats
    """The retrieved aleatory inputs at point 0, in unit coordinates."""
    misfit_ratio: Floats
    """How badly the model fits its worst channel, over the limit."""
    distance_ratio: Floats
    """How far its inputs lie from the calibrated specimens', over the limit."""


def belonging(model: SupportedModel, dataset: Dataset, rng: np.random.Generator) -> Belonging:
    """The limits are such that, among specimens that all belong, one is marked with a chance of `1 - confidence`."""
    comparison = Comparison.of(model.space, dataset, model.emulators)
    everyone, known = np.arange(len(comparison)), model.retrieved[0]
    rows = np.tile(np.append(known.mean(axis=0), model.points[0]), (len(everyone), 1))
    rows = retrieve_globally(comparison, everyone, rows, rng).rows
    comparison = comparison.reweighted(rows, np.ones(len(rows), dtype=bool))
    rows, misfit = retrieve_globally(comparison, everyone, rows, rng).rows, np.zeros(len(rows))
    for block in comparison.blocks:
        own = [each for each in model.discrepancies if model.surrogate_of(each) is block.surrogate]
        if own:
            worst = max(np.sqrt(each.noise.misfit.max()) for each in own)
            limit = max(MISFIT_LIMIT * worst, 4 * block.surrogate.rms_error, 1e-4 * block.scale)
            residuals = block.bins.values - block.bins.modelled(comparison.coordinates(block, rows))
            misfit[block.specimens] = np.maximum(
                misfit[block.specimens], np.sqrt(block.bins.mean_square(residuals)) / limit
            )
    inputs = rows[:, : known.shape[1]]
    return Belonging(inputs, misfit, _distance_ratio(known, inputs, (1 - model.confidence) / len(inputs)))


def _distance_ratio(known: Floats, new: Floats, risk: float) -> Floats:
    """Hotelling's limit for a new normal specimen, or beyond the farthest known one where tails are heavier."""
    count, inputs = known.shape
    if count < inputs + 2:
        return np.zeros(len(new))
    precision = np.linalg.inv(np.atleast_2d(np.cov(known.T)) + 1e-8 * np.eye(inputs))
    old, found = (
        np.sqrt(np.sum((each - known.mean(axis=0)) @ precision * (each - known.mean(axis=0)), axis=1))
        for each in (known, new)
    )
    limit = np.sqrt(fdtri(inputs, count - inputs, 1 - risk) * inputs * (count**2 - 1) / (count * (count - inputs)))
    return found / max(limit, _BEYOND_THE_FARTHEST * old.max())
