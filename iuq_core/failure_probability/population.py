"""One requirement's margins over the population, at each place in the epistemic set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.failure_probability.exceedance import Exceedance
from iuq_core.failure_probability.extremes import Ellipsoid
from iuq_core.failure_probability.response import Place, Response, draw_specimens, with_chance
from iuq_core.prediction.support import SupportedModel

_RELIABLE = 0.7
"""The measured specimens are counted only if they are worth this share of their number."""


@dataclass(frozen=True)
class Draws:
    """For each point, specimens from its distribution and the measured ones. All requirements share them."""

    drawn: tuple[Floats, ...]
    seen: tuple[Floats, ...]

    @classmethod
    def of(cls, model: SupportedModel, count: int, rng: np.random.Generator) -> Self:
        drawn = tuple(draw_specimens(model, point, count, rng) for point in range(len(model.points)))
        chance = with_chance(model.retrieved[0], rng)[:, -2:] * [1, 0]
        return cls(drawn, tuple(np.hstack([each, chance]) for each in model.retrieved))


@dataclass(frozen=True, eq=False)
class Population:
    """`drawn` and `seen` are margins (3, places, specimens) as `Response.margins` gives them."""

    response: Response
    places: Sequence[Place]
    drawn: Floats
    seen: Floats
    slopes: Floats
    failing_share: float

    @classmethod
    def of(cls, response: Response, places: Sequence[Place], draws: Draws) -> Self:
        specimens = [np.vstack([draws.drawn[place.point], draws.seen[place.point]]) for place in places]
        margins = np.stack([response.margins(*pair) for pair in zip(places, specimens, strict=True)], axis=1)
        drawn, seen = np.split(margins, [len(draws.drawn[0])], axis=2)
        nearest = np.argsort(np.abs(drawn[1, 0]), kind="stable")[: max(drawn.shape[2] // 50, 32)]
        slopes = response.slopes(places[0], draws.drawn[0][nearest])
        failing = max(response.failing_share(place, draws.drawn[place.point]) for place in places)
        return cls(response, places, drawn, seen, slopes, failing)

    def joined(self, other: Self) -> Self:
        """With the margins at further places."""
        drawn, seen = (np.concatenate(pair, axis=1) for pair in ((self.drawn, other.drawn), (self.seen, other.seen)))
        failing = max(self.failing_share, other.failing_share)
        return replace(self, places=[*self.places, *other.places], drawn=drawn, seen=seen, failing_share=failing)

    @property
    def share(self) -> float:
        """That of the violations at the first place, but no nearer to 0 or 1 than the draws resolve well."""
        return float(np.clip(np.mean(self.drawn[1, 0] > 0), 0.02, 0.98))

    @cached_property
    def levels(self) -> Floats:
        """At each place, the margin that `share` of the specimens exceed. It ranks places even far from the limit."""
        return np.quantile(self.drawn[1], 1 - self.share, axis=1)

    @cached_property
    def scatter(self) -> float:
        return float(self.drawn[1, 0].std())

    @cached_property
    def shifts(self) -> Floats:
        """How far down and up all margins may lie, for the set between its points and for bias in the inputs.

        A discrepancy undoes the bias that model error gave the inputs of its own specimens, but not that of others.
        """
        outlook, model = self.response.outlook, self.response.outlook.model
        points = len(model.points)
        whole = model.points.size and [each.point for each in self.places[:points]] == list(range(points))
        between = Ellipsoid(model.points).beyond(self.levels[:points]) if whole else (0.0, 0.0)
        exposed = max(outlook.borrowed, float(outlook.novelty.mean()))
        return np.array(between) + exposed * np.sqrt(np.diag(self.slopes) @ model.mean_shift**2)

    def exceedance(self, down: float = 0.0, up: float = 0.0) -> Exceedance:
        """`down` and `up` allow for the surrogate's error."""
        return exceedance_of([self], np.array([[down, up]]), np.ones(1))


def any_exceedance(populations: Sequence[Population], errors: Floats) -> Exceedance:
    """For the greatest of several margins, each over its scatter, given the surrogates' errors (requirements, 2)."""
    return exceedance_of(populations, errors, np.array([each.scatter or 1.0 for each in populations]))


def exceedance_of(populations: Sequence[Population], errors: Floats, units: Floats) -> Exceedance:
    model = populations[0].response.outlook.model
    shifts = (errors + [each.shifts for each in populations]) * [-1, 1]

    def greatest(margins: list[Floats], side: int) -> Floats:
        each = [(one[2 * side] + shift[side]) / unit for one, shift, unit in zip(margins, shifts, units, strict=True)]
        return np.sort(np.max(each, axis=0), axis=1)

    worth = min(model.worth(each.slopes) for each in populations)
    counted = slice(None if worth >= _RELIABLE * model.counts.sum() else 0)
    drawn, seen = [each.drawn for each in populations], [each.seen[..., counted] for each in populations]
    failing = {each.response.requirement.simulator: 0.0 for each in populations}
    for each in populations:
        simulator = each.response.requirement.simulator
        failing[simulator] = max(failing[simulator], each.failing_share)
    return Exceedance(
        greatest(drawn, 0), greatest(drawn, 1), greatest(seen, 0), greatest(seen, 1), worth, sum(failing.values())
    )
