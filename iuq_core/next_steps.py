"""What would narrow the answer most: knowing an epistemic input, more specimens, or more simulator runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from iuq_core.arrays import Floats
from iuq_core.failure_probability.bounds import Violation
from iuq_core.failure_probability.exceedance import Exceedance
from iuq_core.failure_probability.extremes import Ellipsoid
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.prediction.support import SupportedModel

Action = Literal["know", "specimens", "runs"]
Target = Literal["requirement", "band", "mean", "box"]
_TIMES, _SPECIMENS = 60, 200


@dataclass(frozen=True)
class Gain:
    """To know the epistemic input `subject`, double the specimens of the experiment `subject`, or make runs until the
    surrogates are exact, would narrow an interval by the share `narrowing`."""

    action: Action
    subject: str
    target: Target
    name: str
    narrowing: float


@dataclass(frozen=True)
class NextSteps:
    gains: tuple[Gain, ...]

    def ranking(self) -> list[tuple[Action, str, float]]:
        """The actions, best first, by their mean gain on the requirements or, without any, on all the intervals."""
        judged = [each for each in self.gains if each.target == "requirement"] or self.gains
        totals: dict[tuple[Action, str], float] = {}
        for each in judged:
            totals[each.action, each.subject] = totals.get((each.action, each.subject), 0.0) + each.narrowing
        count = len({(each.target, each.name) for each in judged})
        return sorted(((*key, total / count) for key, total in totals.items()), key=lambda each: -each[2])


def next_steps(model: SupportedModel, box: Plausibility, violations: Sequence[Violation]) -> NextSteps:
    """Estimates, which suppose that new evidence would confirm the best fit and leave the model's error as it is."""
    gains = [gain for each in violations for gain in _of_requirement(model, each)]
    return NextSteps((*gains, *_of_bands(model), *_of_means(model), *_of_box(model, box)))


def _share(after: float, now: float) -> float:
    return float(np.clip(1 - after / now, 0.0, 1.0)) if now > 0 else 0.0


def _of_requirement(model: SupportedModel, violation: Violation) -> Iterator[Gain]:
    now, name, error = violation.exceedance, violation.requirement.name, violation.confirmation

    def gain(action: Action, subject: str, after: Exceedance) -> Gain:
        widths = (float(np.ptp(each.bounds(model.confidence))) for each in (after, now))
        return Gain(action, subject, "requirement", name, _share(*widths))

    levels = violation.levels[:, None]
    for subject, left in zip(model.space.epistemic.names, _pinched(violation.places, levels), strict=True):
        yield gain("know", subject, now.moved(levels - left, left - levels))
    for subject in model.experiments:
        yield gain("specimens", subject, replace(now, specimens=model.worth(violation.slopes, subject)))
    yield gain("runs", "", now.moved(-error.down, -error.up))


def _of_bands(model: SupportedModel) -> Iterator[Gain]:
    """A band is taken as the mean of the specimens' curves, and a multiple of their scatter to either side."""
    reach = ndtri((1 + model.confidence) / 2)
    for discrepancy in model.discrepancies if model.points.size else ():
        times = discrepancy.times[:: 1 + len(discrepancy.times) // _TIMES]
        edges = []
        for point, inputs in enumerate(model.retrieved[:, :: 1 + model.retrieved.shape[1] // _SPECIMENS]):
            curves = model.curves(discrepancy, point, model.rows(point, inputs, discrepancy.conditions), times)
            sd = np.sqrt(curves.var(axis=0) + discrepancy.leftover_at(point, times) + discrepancy.noise.variance.mean())
            edges.append(curves.mean(axis=0) + reach * np.array([-sd, sd]))
        every = np.array(
            [edges, *_pinched(model.points, np.reshape(edges, (len(edges), -1))).reshape(-1, *np.shape(edges))]
        )
        now, *after = np.mean(every[:, :, 1].max(axis=1) - every[:, :, 0].min(axis=1), axis=1)
        for subject, width in zip(model.space.epistemic.names, after, strict=True):
            yield Gain("know", subject, "band", f"{discrepancy.experiment}/{discrepancy.channel}", _share(width, now))


def _of_means(model: SupportedModel) -> Iterator[Gain]:
    """The interval of a mean spans the points, and reaches beyond them by sampling error and bias."""
    means, names = model.retrieved.mean(axis=1), model.space.aleatory.names
    pinched, reach = _pinched(model.points, means), ndtri((1 + model.confidence ** (1 / (2 * len(names)))) / 2)
    for column, name in enumerate(names):
        alone = np.diag(np.arange(len(names)) == column).astype(float)
        worths = np.array([model.worth(alone, each) for each in (None, *model.experiments)])
        now, *more = 2 * np.hypot(reach * np.sqrt(model.covariance[column, column] / worths), model.mean_shift[column])
        span = np.ptp(means[:, column])
        for subject, left in zip(model.space.epistemic.names, pinched[..., column], strict=True):
            yield Gain("know", subject, "mean", name, _share(np.ptp(left) + now, span + now))
        for subject, width in zip(model.experiments, more, strict=True):
            yield Gain("specimens", subject, "mean", name, _share(span + width, span + now))


def _of_box(model: SupportedModel, box: Plausibility) -> Iterator[Gain]:
    if allowed := box.allowance:
        # A side that the input's own bounds cut short gains only once the exact one is shorter still.
        exact = 2 * allowed.exact_radius.mean(axis=0) * allowed.reach
        now = 2 * allowed.radius.mean(axis=0) * allowed.reach
        for name, *widths in zip(model.space.epistemic.names, np.fmin(exact, 1.0), np.fmin(now, 1.0), strict=True):
            yield Gain("runs", "", "box", name, _share(*widths))


def _pinched(points: Floats, values: Floats) -> Floats:
    return Ellipsoid(points).pinched(values) if points.size else np.empty((0, *values.shape))
