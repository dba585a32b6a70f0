"""A real simulator, and how often it may still be run."""

from dataclasses import dataclass, field

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.runs import RunBatch, Simulate
from iuq_core.ssae_features.learning import gather
from iuq_core.training_set import divergence_limits, extremes, usable_runs


@dataclass
class Runner:
    simulate: Simulate
    times: Floats
    left: int
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By channel, the values past which a run has diverged. Without them, each batch is judged by itself."""
    made: int = 0
    failed: int = 0

    def run(self, rows: Floats) -> dict[str, Floats]:
        """The curves (rows, times) by channel, which are NaN throughout for a run that failed or diverged."""
        curves = gather(self.simulate, rows)
        ends = extremes([RunBatch(curves)])
        usable = usable_runs(ends, self.limits or {name: divergence_limits(each) for name, each in ends.items()})
        self.left, self.made, self.failed = (
            self.left - len(rows),
            self.made + len(rows),
            self.failed + int(sum(~usable)),
        )
        return {name: np.where(usable[:, None], each, np.nan) for name, each in curves.items()}
