"""Retrieve every specimen at every epistemic point, and keep what the later steps need of it."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.progress import Progress, silent
from iuq_core.retrievals.evidence import Evidence
from iuq_core.retrievals.genetic import Evolution
from iuq_core.retrievals.residuals import Residuals, residuals_of
from iuq_core.retrievals.search import descend_and_check, evolve
from iuq_core.sn_fits.deconvolution import Estimates


@dataclass(frozen=True)
class Retrievals:
    """Inputs are in unit coordinates, and specimens are numbered through the experiments in order."""

    points: Floats
    """(points, epistemic)."""
    plausibility: Floats
    experiments: tuple[str, ...]
    simulators: tuple[str, ...]
    """Of each experiment."""
    experiment_of: Integers
    specimens: tuple[str, ...]
    conditions: Floats
    inputs: Floats
    """The best-fitting aleatory inputs (points, specimens, aleatory)."""
    estimates: tuple[Estimates, ...]
    """For each point, the same with their estimation errors."""
    residuals: tuple[Residuals, ...]
    outliers: Flags
    untrusted: Flags
    mean_shift: Floats
    """How far model and surrogate error may have moved each aleatory input's mean."""
    sd_shift: Floats
    searches: int
    """The GAs that were run."""
    improved: Flags
    """Where a GA found a better basin than Gauss-Newton (points, specimens)."""

    def simulator_of(self, experiment: str) -> str:
        return self.simulators[self.experiments.index(experiment)]

    @property
    def misfit(self) -> Floats:
        """The RMS residual (points, specimens) over the channel's scale, averaged over a specimen's channels."""
        squares, channels = np.zeros(self.inputs.shape[:2]), np.zeros(len(self.specimens))
        for each in self.residuals:
            squares[:, each.specimens] += (each.misfit / each.scale) ** 2
            channels[each.specimens] += each.samples > 0
        return np.sqrt(squares / channels.clip(1))


def retrieve_all(
    comparison: Comparison, found: Plausibility, size: Evolution, rng: np.random.Generator, progress: Progress = silent
) -> Retrievals:
    """Where `found` has fitted the specimens, that is polished and checked. Otherwise each specimen gets a GA."""
    everyone, own = np.arange(len(comparison)), comparison.aleatory
    unknowns = np.empty((len(found.points), len(comparison), own + comparison.epistemic))
    improved, searches = np.zeros(unknowns.shape[:2], dtype=bool), 0
    outliers = found.fit.outliers if found.fit else np.zeros(len(comparison), dtype=bool)
    if found.fit:
        comparison = comparison.with_noise(found.fit.noise, found.fit.modes[0])
    for point, e in enumerate(found.points):
        progress("retrieving", point, len(found.points))
        if found.unknowns is None:
            unknowns[point], count = evolve(comparison, everyone, e, size, rng), len(everyone)
        else:
            best, count, improved[point] = descend_and_check(comparison, found.unknowns[point], outliers, size, rng)
            unknowns[point] = best.rows
        searches += count
    progress("retrieving", len(found.points), len(found.points))
    comparison, allowed = comparison.reweighted(unknowns[0], ~outliers), found.allowance
    if allowed:
        evidence = Evidence(comparison, ~outliers, allowed.judged)
        estimates = tuple(evidence.at(rows, rng) for rows in unknowns)
    else:
        estimates = tuple(Estimates.exact(rows[:, :own]) for rows in unknowns)
    experiments = comparison.dataset.experiments
    return Retrievals(
        points=found.points,
        plausibility=found.plausibility,
        experiments=tuple(experiment.name for experiment in experiments),
        simulators=tuple(experiment.simulator for experiment in experiments),
        experiment_of=comparison.experiment_of,
        specimens=tuple(name for experiment in experiments for name in experiment.specimens),
        conditions=comparison.conditions,
        inputs=unknowns[..., :own],
        estimates=estimates,
        residuals=tuple(residuals_of(comparison, block, unknowns) for block in comparison.blocks),
        outliers=outliers,
        untrusted=comparison.untrusted(everyone, unknowns[0]),
        mean_shift=allowed.mean_shift if allowed else np.zeros(own),
        sd_shift=allowed.sd_shift if allowed else np.zeros(own),
        searches=searches,
        improved=improved,
    )
