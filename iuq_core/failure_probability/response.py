"""A requirement's margin as a fast function of a specimen, by the surrogate and the discrepancy."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.basis import Basis, resample
from iuq_core.failure_probability.requirement import Requirement
from iuq_core.prediction.outlook import Outlook
from iuq_core.prediction.support import SupportedModel

STEADY_LEFTOVER = 0.5
"""The share of the leftover's standard deviation that may act on all specimens alike. Its course in time is not known,
and a rough one raises every peak."""
_THINNING_ERROR = 2e-3
"""How much leaving out times may change the statistic, as a share of its scatter."""
_VALUES_AT_ONCE = 100_000


@dataclass(frozen=True)
class Place:
    """Epistemic inputs `e`, with the distribution and the discrepancy of one of the model's points."""

    point: int
    e: Floats


def places_of(model: SupportedModel) -> list[Place]:
    return [Place(point, e) for point, e in enumerate(model.points)]


def draw_specimens(model: SupportedModel, point: int, count: int, rng: np.random.Generator) -> Floats:
    """Rows (count, aleatory + 2): the inputs, a uniform that picks the conditions, and a normal for the leftover."""
    return with_chance(model.fits.distributions[point].sample(count, rng), rng)


def with_chance(aleatory: Floats, rng: np.random.Generator) -> Floats:
    """Complete aleatory inputs to rows as `draw_specimens` gives them."""
    count = len(aleatory)
    return np.column_stack([aleatory, (rng.permutation(count) + 0.5) / count, rng.standard_normal(count)])


@dataclass(frozen=True, eq=False)
class Response:
    """`basis` is the surrogate's, at as few of the requirement's times as leave its statistic unchanged."""

    requirement: Requirement
    outlook: Outlook
    basis: Basis

    @classmethod
    def of(cls, model: SupportedModel, requirement: Requirement) -> Self:
        outlook = Outlook.of(model, requirement.simulator, requirement.channel, requirement.conditions)
        basis = outlook.surrogate.basis.at(requirement.times(outlook.surrogate.basis.times))
        rows = model.rows(0, model.fits.distributions[0].sample(64, np.random.default_rng(0)), outlook.conditions)
        curves, count = basis.curves(outlook.surrogate.coordinates(rows)), len(basis.times)
        exact, kept, stride = requirement.value(curves, basis.times), np.arange(count), 2
        while count > 100 * stride:
            fewer = np.unique([*range(0, count, stride), count - 1])
            errors = requirement.value(curves[:, fewer], basis.times[fewer]) - exact
            if np.sqrt(np.mean(errors**2)) > _THINNING_ERROR * exact.std():
                break
            kept, stride = fewer, 2 * stride
        thinned = replace(basis, times=basis.times[kept], mean=basis.mean[kept], shapes=basis.shapes[:, kept])
        return cls(requirement, outlook, thinned)

    def under(self, fixed: dict[str, float]) -> Self:
        """The same response with these conditions fixed as well."""
        old = self.outlook
        requirement = replace(self.requirement, conditions=self.requirement.conditions | fixed)
        return type(self)(
            requirement, Outlook.of(old.model, old.simulator, old.channel, requirement.conditions), self.basis
        )

    def rows(self, place: Place, specimens: Floats) -> Floats:
        """The simulator's rows (n, inputs)."""
        conditions = self.outlook.conditions[self._tested(specimens)]
        return np.hstack([specimens[:, :-2], np.tile(place.e, (len(specimens), 1)), conditions])

    def margin(self, place: Place, specimens: Floats) -> Floats:
        """The margins (n,) of specimens as `draw_specimens` gives them."""
        return self._margins(place, specimens, (0,))[0]

    def margins(self, place: Place, specimens: Floats) -> Floats:
        """The margins (3, n) with the model's unknown error at its most helpful, absent, and at its most harmful."""
        return self._margins(place, specimens, (-1, 0, 1))

    def real_margin(self, place: Place, specimens: Floats, times: Floats, curves: Floats) -> Floats:
        """As `margin`, with real runs' curves (n, times) in the surrogate's stead. NaN for one that ends too early."""
        wanted, owner = self.requirement.times(times), self.outlook.owner[self._tested(specimens)]
        curves, rows = resample(times, curves, wanted).copy(), self.rows(place, specimens)
        for number in np.unique(owner):
            own = owner == number
            table = self._corrections(number, place.point, wanted)
            curves[own] += self._factors(number, place.point, rows[own], specimens[own]) @ table
        return self.requirement.margin(curves, wanted)

    def expected_error(self, place: Place, specimens: Floats) -> float:
        """How far the margin moves when the curves are off by the error that the surrogate showed when last tested."""
        shapes, times = self.basis.scale * self.basis.shapes, self.basis.times
        sd = np.sqrt(np.sum(shapes * (self.outlook.surrogate.error @ shapes), axis=0))
        curves = self.basis.curves(self.outlook.surrogate.coordinates(self.rows(place, specimens)))
        return float(np.mean(self.requirement.value(curves, times, sd) - self.requirement.value(curves, times)))

    def slopes(self, place: Place, specimens: Floats) -> Floats:
        """The mean outer product (aleatory, aleatory) of the margin's gradient, by steps of a third of each spread."""
        sds, count = np.sqrt(np.diag(self.outlook.model.covariance)), len(specimens)
        steps = np.where(specimens[:, :-2] > 0.5, -1, 1) * sds / 3
        moved = np.tile(specimens, (len(sds) + 1, 1, 1))
        for column in range(len(sds)):
            moved[column + 1, :, column] += steps[:, column]
        margins = self.margin(place, moved.reshape(-1, specimens.shape[1])).reshape(-1, count)
        gradients = (margins[1:] - margins[0]).T / steps
        return gradients.T @ gradients / count

    def failing_share(self, place: Place, specimens: Floats) -> float:
        """The share of the specimens that lies where the simulator fails."""
        region = self.outlook.model.emulators[self.requirement.simulator].failure_region
        return float(region.probability(self.rows(place, specimens)).mean()) if region.cells else 0.0

    def _tested(self, specimens: Floats) -> Integers:
        count = len(self.outlook.conditions)
        return np.minimum(specimens[:, -2] * count, count - 1).astype(int)

    def _factors(self, number: int, point: int, rows: Floats, specimens: Floats) -> Floats:
        terms = self.outlook.discrepancies[number].terms(point, self.outlook.model.without_epistemic(rows))
        return np.column_stack([terms, specimens[:, -1]])

    def _corrections(self, number: int, point: int, times: Floats) -> Floats:
        """The shapes that `_factors` multiply: the discrepancy's, and last the leftover's standard deviation."""
        discrepancy = self.outlook.discrepancies[number]
        return np.vstack([discrepancy.shapes_at(point, times), np.sqrt(discrepancy.leftover_at(point, times))])

    @cached_property
    def _lateness(self) -> Floats:
        return self.outlook.lateness(self.basis.times)

    def _margins(self, place: Place, specimens: Floats, sides: tuple[int, ...]) -> Floats:
        outlook, basis, tested = self.outlook, self.basis, self._tested(specimens)
        rows, found = self.rows(place, specimens), np.empty((len(sides), len(specimens)))
        coordinates, size = outlook.surrogate.coordinates(rows), 1 + _VALUES_AT_ONCE // len(basis.times)
        for number in np.unique(outlook.owner[tested]):
            own = np.flatnonzero(outlook.owner[tested] == number)
            factors = np.hstack([coordinates[own], self._factors(number, place.point, rows[own], specimens[own])])
            table = np.vstack([basis.scale * basis.shapes, self._corrections(number, place.point, basis.times)])
            steady = max(STEADY_LEFTOVER, 2 / np.sqrt(len(outlook.discrepancies[number].conditions))) * table[-1]
            for start in range(0, len(own), size):
                part = own[start : start + size]
                curves, novelty = basis.mean + factors[start : start + size] @ table, outlook.novelty[tested[part]]
                novelty = novelty[:, None] if np.ptp(novelty) else novelty[0]
                doubt = steady + outlook.unseen_error * np.maximum(novelty, self._lateness[number])
                for at, side in enumerate(sides):
                    found[at, part] = self.requirement.margin(curves, basis.times, side * doubt if side else None)
        return found
