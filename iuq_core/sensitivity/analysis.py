"""The aleatory inputs' indices for every channel in time and for each requirement's statistic, at point 0."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.basis import Basis
from iuq_core.failure_probability.requirement import Requirement
from iuq_core.failure_probability.response import Place, Response
from iuq_core.prediction.outlook import Outlook
from iuq_core.prediction.support import SupportedModel
from iuq_core.sensitivity.shapley import Indices, indices

MOST_TIMES = 120
_DRAWS = 2**15


@dataclass(frozen=True)
class ChannelSensitivity:
    simulator: str
    channel: str
    times: Floats
    indices: Indices
    """With an output for each time."""

    @property
    def overall(self) -> Indices:
        """One output: the mean over time, weighted by the variance."""
        each, variance = self.indices, self.indices.variance
        weights = variance[:, None] / (variance.sum() or 1.0)
        return Indices(each.shapley @ weights, each.first_order @ weights, each.total @ weights, variance.mean()[None])


@dataclass(frozen=True)
class Sensitivity:
    channels: tuple[ChannelSensitivity, ...]
    requirements: dict[str, Indices]
    """Each has one output."""


def analyse(model: SupportedModel, requirements: Sequence[Requirement], rng: np.random.Generator) -> Sensitivity:
    """Conditions are held at the most typical of those that apply, so that all the variance is the inputs'.

    The requirements' limits play no part.
    """
    outlooks = [
        _typical(Outlook.of(model, simulator, channel))
        for simulator, emulator in model.emulators.items()
        for channel in emulator.channels
    ]
    bases = [_thinned(each.surrogate.basis) for each in outlooks]
    responses = [Response.of(model, replace(each, limit=0.0)) for each in requirements]
    responses = [replace(each, outlook=_typical(each.outlook)) for each in responses]

    def outputs(aleatory: Floats) -> Floats:
        curves = [
            basis.curves(each.surrogate.coordinates(model.rows(0, aleatory, each.conditions)))
            for each, basis in zip(outlooks, bases, strict=True)
        ]
        specimens = np.pad(aleatory, [(0, 0), (0, 2)])
        return np.column_stack([*curves, *(each.margin(Place(0, model.points[0]), specimens) for each in responses)])

    found = indices(outputs, model.fits.distributions[0].sample(_DRAWS, rng), rng)
    ends = np.cumsum([0, *(len(each.times) for each in bases), *(1 for _ in responses)])
    parts = [Indices(*(each[..., start:stop] for each in vars(found).values())) for start, stop in pairwise(ends)]
    channels = (
        ChannelSensitivity(each.simulator, each.channel, basis.times, _without_artefacts(part, each, basis))
        for each, basis, part in zip(outlooks, bases, parts, strict=False)
    )
    return Sensitivity(
        tuple(channels), {each.name: part for each, part in zip(requirements, parts[len(bases) :], strict=True)}
    )


def _typical(outlook: Outlook) -> Outlook:
    at = [np.sum((outlook.conditions - np.median(outlook.conditions, axis=0)) ** 2, axis=1).argmin()]
    return replace(outlook, conditions=outlook.conditions[at], owner=outlook.owner[at], novelty=outlook.novelty[at])


def _thinned(basis: Basis) -> Basis:
    kept = np.unique(np.linspace(0, len(basis.times) - 1, MOST_TIMES).round().astype(int))
    return replace(basis, times=basis.times[kept], mean=basis.mean[kept], shapes=basis.shapes[:, kept])


def _without_artefacts(found: Indices, outlook: Outlook, basis: Basis) -> Indices:
    """Where a curve varies no more than its surrogate errs, the indices would be those of the error."""
    shapes = basis.scale * basis.shapes
    error = np.sum(shapes * (outlook.surrogate.error @ shapes), axis=0)
    real = found.variance > np.maximum(4 * error, 1e-12 * found.variance.max())
    return Indices(*(each * real for each in vars(found).values()))
