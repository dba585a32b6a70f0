"""What the epistemic set holds between and beyond its points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.failure_probability.response import Place, Response
from iuq_core.sampling import sobol

_CANDIDATES = 16
_SWEEP = np.linspace(0.0, 1.0, 5)


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The set as the ellipsoid that touches each face of the box where one of the `points` (n, epistemic) does."""

    points: Floats

    @cached_property
    def matrix(self) -> Floats:
        spans = (self.points[self.points.argmax(axis=0)] - self.points[self.points.argmin(axis=0)]) / 2
        columns = spans * np.diag(spans)[:, None]
        values, axes = np.linalg.eigh((columns + columns.T) / 2)
        return (axes * values.clip(0)) @ axes.T

    def gradient(self, values: Floats) -> Floats:
        """Of a plane (epistemic, ...) through values (n, ...) at the points."""
        widths = np.ptp(self.points, axis=0) + 1e-12
        scaled = (self.points - self.points.mean(axis=0)) / widths
        return (np.linalg.solve(scaled.T @ scaled + 1e-3 * np.eye(len(widths)), scaled.T) / widths[:, None]) @ (
            values - values.mean(axis=0)
        )

    def beyond(self, values: Floats) -> tuple[float, float]:
        """How far the plane through values (n,) falls below, and rises above, all that it takes at the points."""
        gradient = self.gradient(values)
        along = (self.points - (self.points.min(axis=0) + self.points.max(axis=0)) / 2) @ gradient
        reach = np.sqrt(max(gradient @ self.matrix @ gradient, 0.0))
        return max(reach + along.min(), 0.0), max(reach - along.max(), 0.0)

    def pinched(self, values: Floats) -> Floats:
        """The values (epistemic, n, k) that would be left of values (n, k) if each input in turn were known.

        What goes is the part that follows that input, with the other inputs following it as they do in the set.
        """
        slopes = self.matrix @ self.gradient(values) / (np.diag(self.matrix)[:, None] + 1e-30)
        return values - (self.points - self.points[0]).T[..., None] * slopes[:, None]


def search_free(
    response: Response, start: Place, specimens: Floats, share: float, side: int, rng: np.random.Generator
) -> Place:
    """The place, among those that differ from `start` in free inputs, with the greatest margin times `side`.

    The margin is that which `share` of the specimens exceed. An even spread is followed by a sweep along each input.
    """
    points, free = response.outlook.model.points, response.outlook.model.free
    low, width = points.min(axis=0), np.ptp(points, axis=0)

    def best_of(candidates: Floats) -> Floats:
        margins = [np.quantile(response.margin(Place(start.point, e), specimens), 1 - share) for e in candidates]
        return candidates[np.argmax(side * np.array(margins))]

    best = best_of(np.vstack([start.e, np.where(free, low + width * sobol(_CANDIDATES, len(free), rng), start.e)]))
    for column in np.flatnonzero(free):
        line = np.tile(best, (len(_SWEEP) + 1, 1))
        line[1:, column] = low[column] + width[column] * _SWEEP
        best = best_of(line)
    return Place(start.point, best)
