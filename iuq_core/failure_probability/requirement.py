"""A limit on one statistic of one channel."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from iuq_core.arrays import Floats


@dataclass(frozen=True)
class Requirement:
    """In the user's units. A margin is how far the statistic lies past the limit: positive is a violation."""

    name: str
    simulator: str
    channel: str
    statistic: Literal["max", "min", "max_abs", "final", "rms"]
    limit: float = 0.0
    sign: int = 1
    """1 where the statistic must stay below the limit, and -1 where above."""
    window: tuple[float, float] | None = None
    conditions: dict[str, float] = field(default_factory=dict)
    """Those that differ from the tested specimens'."""

    def times(self, grid: Floats) -> Floats:
        """The times that the statistic reads: the window's ends, and the grid's between them."""
        start, stop = np.clip(self.window or grid[[0, -1]], grid[0], grid[-1])
        inside = np.unique([start, *grid[(grid > start) & (grid < stop)], stop])
        return inside[-1:] if self.statistic == "final" else inside

    def value(self, curves: Floats, times: Floats, push: Floats | None = None) -> Floats:
        """The statistic (n,) of curves (n, times), with each sample moved by `push` in the way that raises it."""
        if self.statistic in ("max_abs", "rms"):
            curves = np.abs(curves) if push is None else np.maximum(np.abs(curves) + push, 0)
        elif push is not None:
            curves = curves + push
        if self.statistic == "rms" and len(times) > 1:
            steps = np.pad(np.diff(times), 1)
            return np.sqrt(curves**2 @ ((steps[1:] + steps[:-1]) / (2 * steps.sum())))
        return curves.min(axis=1) if self.statistic == "min" else curves.max(axis=1)

    def margin(self, curves: Floats, times: Floats, push: Floats | None = None) -> Floats:
        """As `value`, for the margin."""
        return self.sign * (self.value(curves, times, None if push is None else self.sign * push) - self.limit)
