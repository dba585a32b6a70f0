"""Dempster and Shafer's theory of evidence, on closed intervals of one quantity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from iuq_core.arrays import Floats
from iuq_core.errors import InputError

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Evidence:
    """k intervals, each with the mass of belief that the quantity lies somewhere in it."""

    lower: Floats
    upper: Floats
    mass: Floats

    @classmethod
    def of(cls, intervals: ArrayLike, frame: tuple[float, float]) -> Self:
        """From rows of (lower, upper, mass). What the masses leave of 1 goes to the whole `frame`."""
        rows = np.asarray(intervals, float).reshape(-1, 3)
        if (rest := 1 - rows[:, 2].sum()) > 1e-9:
            rows = np.vstack([rows, [*frame, rest]])
        return cls._gathered(rows[:, 0], rows[:, 1], rows[:, 2] / rows[:, 2].sum())

    @classmethod
    def _gathered(cls, lower: Floats, upper: Floats, mass: Floats) -> Self:
        ends, index = np.unique(lower + 1j * upper, return_inverse=True)
        return cls(ends.real.copy(), ends.imag.copy(), np.bincount(index, mass))

    def belief(self, lower: float, upper: float) -> float:
        """The mass that must lie in [lower, upper]."""
        return float(self.mass[(self.lower >= lower) & (self.upper <= upper)].sum())

    def plausibility(self, lower: float, upper: float) -> float:
        """The mass that may lie in [lower, upper]."""
        return float(self.mass[(self.lower <= upper) & (self.upper >= lower)].sum())

    def exceedance(self, threshold: float) -> tuple[float, float]:
        """The belief and the plausibility that the quantity is above the threshold."""
        return float(self.mass[self.lower > threshold].sum()), float(self.mass[self.upper > threshold].sum())

    def quantile_bounds(self, level: float) -> tuple[float, float]:
        """The least and the greatest value of a quantile, over all distributions that agree with the evidence."""

        def first(ends: Floats, share: float) -> float:
            order = np.argsort(ends)
            return float(ends[order][np.searchsorted(np.cumsum(self.mass[order]), share)])

        return first(self.lower, level - _ROUNDING), first(self.upper, level + _ROUNDING)

    def pignistic_median(self) -> float:
        """The median if each mass is spread evenly over its interval. Where it falls in a gap, the gap's middle."""
        widths = self.upper - self.lower

        def first(share: float) -> float:
            low, high = self.lower.min(), self.upper.max()
            for _ in range(80):
                middle = (low + high) / 2
                below = np.divide(middle - self.lower, widths, out=1.0 * (middle >= self.lower), where=widths > 0)
                low, high = (middle, high) if self.mass @ np.clip(below, 0, 1) < share else (low, middle)
            return float(high)

        return (first(0.5 - _ROUNDING) + first(0.5 + _ROUNDING)) / 2

    def meet(self, other: Self) -> Self:
        """Every intersection with the product of the masses, which then add up to 1 less the conflict."""
        lower, upper = np.maximum.outer(self.lower, other.lower), np.minimum.outer(self.upper, other.upper)
        met = lower <= upper
        return self._gathered(lower[met], upper[met], np.outer(self.mass, other.mass)[met])


def conflict(sources: Sequence[Evidence]) -> float:
    """The mass of the combinations of intervals, one from each source, that have no value in common."""
    lost = 1 - float(reduce(Evidence.meet, sources).mass.sum())
    return lost if lost > _ROUNDING else 0.0


def combine(sources: Sequence[Evidence], frame: tuple[float, float], rule: Literal["dempster", "yager"]) -> Evidence:
    """Join independent sources. Dempster's rule discards their conflict, and Yager's gives it to the whole `frame`."""
    met = reduce(Evidence.meet, sources)
    if rule == "yager":
        return Evidence.of(np.column_stack([met.lower, met.upper, met.mass]), frame)
    if not met.mass.sum() > 0:
        raise InputError(
            "The sources of evidence are in total conflict: no value lies in an interval of each, so Dempster's rule "
            'has no answer. Give a doubtful source masses that add up to less than 1, or set `rule = "yager"`.'
        )
    return Evidence(met.lower, met.upper, met.mass / met.mass.sum())
