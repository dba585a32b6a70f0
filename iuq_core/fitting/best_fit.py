"""Search for every epistemic point that fits the specimens about as well as any."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.comparison.noise import Noise
from iuq_core.fitting.joint import best_starts, fit_jointly, lowest, retrieve, retrieve_globally
from iuq_core.fitting.least_squares import descend
from iuq_core.fitting.outliers import outlying
from iuq_core.sampling import farthest_first, sobol

PANEL = 12
"""The specimens of each experiment on which the many starts of the search are tried."""
MOST_MODES = 6
_APART = 0.05


@dataclass(frozen=True)
class BestFit:
    """The local minima of the total cost, and the weights under which they were found."""

    modes: Floats
    """Each specimen's unknowns (modes, specimens, unknowns), the best mode first."""
    noise: tuple[Noise, ...]
    """For each block of the comparison."""
    outliers: Flags
    untrusted: Flags
    """The specimens that lie where their simulator fails."""

    @property
    def judges(self) -> Integers:
        """The specimens by which epistemic points are judged. Where most are untrusted, none can be spared."""
        return np.flatnonzero(~self.outliers & (~self.untrusted | self.mostly_untrusted))

    @property
    def mostly_untrusted(self) -> bool:
        return bool(self.untrusted[~self.outliers].mean() > 0.5)


def best_fit(
    comparison: Comparison, rng: np.random.Generator, earlier: BestFit | None = None, *, search: bool = True
) -> tuple[Comparison, BestFit]:
    """Find the modes, the noise and the outliers together. Returns the comparison under the final weights as well.

    An `earlier` fit, to other surrogates, gives starts. Without a `search` they are the only ones.
    """
    if earlier is None:
        rows = _fit_alone(comparison, rng)
        modes, outliers = np.empty((0, *rows.shape)), outlying(comparison, rows)
    else:
        rows, modes, outliers = earlier.modes[0], earlier.modes, earlier.outliers
    comparison = comparison.reweighted(rows, ~outliers)
    everyone, aleatory = np.arange(len(comparison)), comparison.aleatory
    if earlier is None or (search and comparison.epistemic):
        points = _search(comparison, rows, outliers, rng)
        found = [best_starts(comparison, everyone, point, 1, rng)[0] for point in points]
        modes = np.concatenate([modes, found])
    judges = np.flatnonzero(~outliers)
    for _ in range(2):
        modes = _polish(comparison, modes, judges)
        modes[0] = retrieve_globally(comparison, everyone, modes[0], rng).rows
        fit = BestFit(modes, (), outlying(comparison, modes[0]), comparison.untrusted(everyone, modes[0]))
        comparison, judges = comparison.reweighted(modes[0], ~fit.outliers), fit.judges
    for mode in modes[1:]:
        swapped = np.hstack([modes[0][:, :aleatory], mode[:, aleatory:]])
        mode[:] = lowest(retrieve(comparison, everyone, np.stack([mode, swapped]), 10)).rows
    noise = tuple(block.noise for block in comparison.blocks)
    return comparison, BestFit(_polish(comparison, modes, judges), noise, fit.outliers, fit.untrusted)


def _fit_alone(comparison: Comparison, rng: np.random.Generator) -> Floats:
    """Each specimen's best unknowns when it may have epistemic inputs of its own."""
    everyone = np.arange(len(comparison))
    starts = best_starts(comparison, everyone, np.empty(0), 2, rng)
    flat = starts.reshape(-1, starts.shape[-1])
    found = descend(comparison.linearise, np.tile(everyone, len(starts)), flat, flat.shape[1], 12)
    return lowest(found.grouped(len(everyone))).rows


def _search(comparison: Comparison, rows: Floats, outliers: Flags, rng: np.random.Generator) -> Floats:
    """Distinct epistemic points (k, epistemic) at which a panel of specimens fits well, from many starts."""
    aleatory, epistemic = comparison.aleatory, comparison.epistemic
    if not epistemic:
        return np.empty((1, 0))
    panel = np.concatenate(
        [
            rng.permutation(np.flatnonzero((comparison.experiment_of == number) & ~outliers))[:PANEL]
            for number in range(len(comparison.dataset.experiments))
        ]
    )
    own = np.vstack([np.median(rows[~outliers, aleatory:], axis=0), rows[panel, aleatory:]])
    points = np.vstack([own[farthest_first(own, 5, apart=_APART)], sobol(6 + 2 * min(epistemic, 5), epistemic, rng)])
    starts = np.stack([best_starts(comparison, panel, point, 1, rng)[0] for point in points])
    found = fit_jointly(comparison, panel, starts, tolerance=0.3, iterations=15)
    points = found.rows[:, 0, aleatory:]
    return points[_distinct(points, found.cost.sum(1))]


def _polish(comparison: Comparison, modes: Floats, judges: Integers) -> Floats:
    """Take the modes to their minima, and keep the distinct ones in order of cost."""
    aleatory = comparison.aleatory
    found = fit_jointly(comparison, judges, modes[:, judges], tolerance=0.05)
    modes = modes.copy()
    modes[:, judges], modes[:, :, aleatory:] = found.rows, found.rows[:, :1, aleatory:]
    return modes[_distinct(modes[:, 0, aleatory:], found.cost.sum(1))]


def _distinct(points: Floats, costs: Floats) -> Integers:
    """The best point, and the most different of those that might yet prove plausible, in order of cost."""
    order = np.argsort(costs, kind="stable")
    order = order[costs[order] <= 5 * costs.min() + 100]
    kept: list[int] = []
    for each in order:
        if all(np.linalg.norm(points[each] - points[other]) > _APART for other in kept):
            kept.append(each)
    return np.array(kept)[np.sort(farthest_first(points[kept], MOST_MODES, taken=2))]
