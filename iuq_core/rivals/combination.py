"""The bands over all credible rivals, and what their spread is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.discrepancy_nets.discrepancy import ChannelDiscrepancy
from iuq_core.discrepancy_nets.features import MEMBERS
from iuq_core.model import CalibratedModel
from iuq_core.propagation_bounds.bands import Band, Bounds

SOURCES = ("aleatory", "epistemic", "model", "noise")
_MOST_TIMES = 200
_LOWS, _HIGHS = ("lower", "curve_lower", "minimum"), ("upper", "curve_upper", "maximum")


@dataclass(frozen=True)
class RivalModels:
    """What a study with rivals saves for later predictions: each credible rival's model, the leader's first."""

    models: dict[str, CalibratedModel]


@dataclass(frozen=True)
class Spread:
    """The variance (times,) of a new measurement of one channel, by its source. The four add up to the whole."""

    experiment: str
    channel: str
    times: Floats
    aleatory: Floats
    """Between specimens, and between the conditions of the experiment."""
    epistemic: Floats
    """Between a rival's epistemic points, with its surrogate's error and the sampling error of its population."""
    model: Floats
    """Between rivals and between the discrepancy's members, with the misfit that the discrepancy leaves."""
    noise: Floats

    @property
    def total(self) -> Floats:
        return self.aleatory + self.epistemic + self.model + self.noise

    @property
    def shares(self) -> dict[str, float]:
        """Of the variance, averaged over the measured span."""
        means = np.array([getattr(self, source).mean() for source in SOURCES])
        return dict(zip(SOURCES, (means / (means.sum() + 1e-300)).tolist(), strict=True))


def united_bands(rivals: Sequence[Bounds]) -> tuple[Band, ...]:
    """The envelope of the rivals' bands, with the first one's mean."""
    united = []
    for first in rivals[0].bands:
        bands = [band for each in rivals for band in each.bands if _place(band) == _place(first)]
        lows = {edge: np.min([getattr(band, edge) for band in bands], axis=0) for edge in _LOWS}
        highs = {edge: np.max([getattr(band, edge) for band in bands], axis=0) for edge in _HIGHS}
        united.append(replace(first, **lows, **highs, failing_share=max(band.failing_share for band in bands)))
    return tuple(united)


def split_spread(rivals: Sequence[Bounds]) -> tuple[Spread, ...]:
    """The law of total variance. Like the bands, it takes no side between credible rivals, or between their points."""
    spreads = []
    for first in rivals[0].model.discrepancies:
        times = first.times[:: 1 + len(first.times) // _MOST_TIMES]
        parts = [
            _one_rival(bounds, each, times)
            for bounds in rivals
            for each in bounds.model.discrepancies
            if _place(each) == _place(first)
        ]
        means, aleatory, epistemic, model, noise = np.swapaxes(parts, 0, 1)
        between = means.var(axis=0)
        sources = aleatory.mean(axis=0), epistemic.mean(axis=0), model.mean(axis=0) + between, noise.mean(axis=0)
        spreads.append(Spread(first.experiment, first.channel, times, *sources))
    return tuple(spreads)


def _place(of: Band | ChannelDiscrepancy) -> tuple[str, str]:
    return of.experiment, of.channel


def _one_rival(bounds: Bounds, discrepancy: ChannelDiscrepancy, times: Floats) -> Floats:
    """The mean curve and the four variances (5, times)."""
    model, noise, points = bounds.model, discrepancy.noise, []
    for point, samples in enumerate(bounds.samples):
        rows = model.rows(point, samples, discrepancy.conditions)
        curves, few = model.curves(discrepancy, point, rows, times), model.without_epistemic(rows[:100])
        members = np.var([discrepancy.curves(point, few, times, member) for member in range(MEMBERS)], axis=0)
        unexplained = members.mean(axis=0) + discrepancy.leftover_at(point, times)
        scatter = noise.variance.mean() * noise.profile(curves).mean(axis=0)
        points.append([curves.mean(axis=0), curves.var(axis=0), unexplained, scatter])
    mean, aleatory, unexplained, scatter = np.mean(points, axis=0)
    surrogate = model.surrogate_of(discrepancy)
    shapes = surrogate.basis.scale * surrogate.basis.at(times).shapes
    unsure = np.sum(shapes * (surrogate.error @ shapes), axis=0) + aleatory / max(model.fits.effective_specimens, 1)
    return np.array([mean, aleatory, np.var(points, axis=0)[0] + unsure, unexplained, scatter])
