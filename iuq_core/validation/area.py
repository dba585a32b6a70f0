"""The area metric on pooled probabilities (Ferson, Oberkampf and Ginzburg, 2008), and how large chance makes it."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.dataset import Curves
from iuq_core.discrepancy_nets.discrepancy import ChannelDiscrepancy
from iuq_core.model import CalibratedModel

MOST_SAMPLES, MOST_SPECIMENS = 24, 200
"""Longer curves and larger experiments are thinned evenly."""
SLACK = 0.02
"""An area that is put down to the predicted distribution's shape, however many specimens show it."""
_DRAWS, _TRIALS, _LEVELS = 300, 2000, 50


@dataclass(frozen=True)
class Area:
    """Each measured sample gets the probability that a predicted one at its time and conditions is lower. The area is
    that between the distribution of those probabilities and the uniform: 0 for a perfect model, and 0.5 at most."""

    best: float
    """At point 0."""
    least: float
    """Over all points."""
    allowed: float
    """What chance gives, with so many specimens in the calibration and in this test."""
    distance: float
    """The RMS difference between the measured and the predicted mean curve, in the channel's units."""


def area_metric(
    model: CalibratedModel,
    discrepancy: ChannelDiscrepancy,
    curves: Curves,
    conditions: Floats,
    risk: float,
    rng: np.random.Generator,
) -> Area:
    """For specimens with these curves and conditions (specimens, conditions). Chance exceeds `allowed` with `risk`."""
    present = np.flatnonzero(np.diff(curves.starts))
    present = present[:: 1 + (len(present) - 1) // MOST_SPECIMENS]
    picks = [
        np.unique(np.linspace(start, stop - 1, MOST_SAMPLES).round().astype(int))
        for start, stop in zip(curves.starts[present], curves.starts[present + 1], strict=True)
    ]
    times, where = np.unique(curves.times[np.concatenate(picks)], return_inverse=True)
    columns = np.split(where, np.cumsum([len(each) for each in picks])[:-1])
    surrogate, noise = model.surrogate_of(discrepancy), discrepancy.noise
    basis = surrogate.basis.at(times)
    shapes = basis.scale * basis.shapes
    distinct, kinds = np.unique(conditions[present], axis=0, return_inverse=True)
    areas, chance, errors = [], [], []
    for point, distribution in enumerate(model.fits.distributions):
        aleatory, normal = distribution.sample(_DRAWS, rng), rng.standard_normal((_DRAWS, 1))
        rows = np.vstack([model.rows(point, aleatory, each[None]) for each in distinct])
        factors = np.hstack([surrogate.coordinates(rows), discrepancy.terms(point, model.without_epistemic(rows))])
        table = np.vstack([shapes, discrepancy.shapes_at(point, times)])
        # What is smooth is drawn once for a whole curve, since a curve's samples then count for least.
        smooth = np.sqrt(discrepancy.leftover_at(point, times) + np.sum(shapes * (surrogate.error @ shapes), axis=0))
        variances, seen = rng.choice(noise.variance, (_DRAWS, 1)), []
        for kind, own, pick in zip(kinds.ravel(), columns, picks, strict=True):
            drawn = basis.mean[own] + factors[kind * _DRAWS :][:_DRAWS] @ table[:, own] + normal * smooth[own]
            drawn += np.sqrt(variances * noise.profile(drawn)) * rng.standard_normal(drawn.shape)
            seen.append(_distribution(np.mean(drawn < curves.values[pick], axis=0)))
            if not point:
                chance.append(_distribution((np.argsort(np.argsort(drawn, axis=0), axis=0) + 0.5) / _DRAWS))
                errors.append(curves.values[pick] - drawn.mean(axis=0))
        areas.append(float(_area(np.mean(seen, axis=0))))
    worth = min(model.fits.effective_specimens, len(discrepancy.conditions))
    size = max(int(1 / (1 / len(present) + 1 / worth + 1 / _DRAWS)), 1)
    trials = np.array(chance)[
        rng.integers(len(present), size=(_TRIALS, size)), rng.integers(_DRAWS, size=(_TRIALS, size))
    ]
    allowed = float(np.quantile(_area(trials.mean(axis=1)), 1 - risk)) + SLACK
    return Area(areas[0], min(areas), allowed, _mean_distance(errors))


def _distribution(probabilities: Floats) -> Floats:
    """The distribution function (..., levels) of the last axis, less the uniform's."""
    levels = (np.arange(_LEVELS) + 0.5) / _LEVELS
    return np.mean(probabilities[..., None] <= levels, axis=-2, dtype=np.float32) - levels.astype(np.float32)


def _area(differences: Floats) -> Floats:
    return np.abs(differences).mean(axis=-1)


def _mean_distance(errors: list[Floats]) -> float:
    """Curves of different lengths are matched by the share of their samples."""
    along = [np.interp(np.linspace(0, len(each) - 1, MOST_SAMPLES), np.arange(len(each)), each) for each in errors]
    return float(np.sqrt(np.mean(np.mean(along, axis=0) ** 2)))
