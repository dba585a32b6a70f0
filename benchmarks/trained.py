"""A problem's surrogates, trained once and shared by all its calibrations."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.problems.problem import Problem
from iuq_core import failure_region, training_set
from iuq_core.arrays import Floats
from iuq_core.runs import RunBatch, Simulate
from iuq_core.ssae_features.features import Recipe
from iuq_core.ssae_features.learning import learn
from iuq_core.surrogates.training import TrainedSurrogates, train
from iuq_pipeline.store import codec


def simulator_of(problem: Problem) -> Simulate:
    def simulate(rows: Floats) -> Iterator[RunBatch]:
        for start in range(0, len(rows), 500):
            inputs = problem.named(problem.space.all.from_unit(rows[start : start + 500]))
            yield RunBatch(problem.simulate(inputs, problem.times))

    return simulate


def design_of(problem: Problem, runs: int, seed: int = 0, refinement: float | None = None) -> training_set.Design:
    """The design that a study with this budget would get."""
    held = training_set.refinement_runs(runs, refinement)
    rows = training_set.nested_hypercube(runs - held, len(problem.space.all), seed)
    ends = training_set.extremes(simulator_of(problem)(rows))
    limits = {channel: training_set.divergence_limits(each) for channel, each in ends.items()}
    usable = training_set.usable_runs(ends, limits)
    return training_set.Design(
        rows=rows,
        part=training_set.split(len(rows), seed),
        usable=usable,
        times=problem.times,
        channels=problem.channels,
        budget=runs,
        refinement_runs=held,
        checking_runs=int(training_set.CHECKING_SHARE * runs),
        repeat_scatter=dict.fromkeys(problem.channels, 0.0),
        failure_region=failure_region.learn(rows, ~usable),
        limits=limits,
    )


def trained_surrogates(
    problem: Problem, runs: int | None = None, cache: Path | None = None, *, dropout: bool = False
) -> TrainedSurrogates:
    """Train as a study with default settings does. With a `cache` folder, that is done only once."""
    runs = runs or problem.runs
    folder = cache and cache / f"{problem.name}-{len(problem.times)}-{runs}{'-dropout' * dropout}"
    if folder and folder.exists():
        return codec.load(folder)
    design, rng = design_of(problem, runs), np.random.default_rng(0)
    learned = learn(design, simulator_of(problem), dict.fromkeys(problem.channels, Recipe()), rng)
    trained = train(design, learned, rng, paper=False, dropout=dropout)
    if folder:
        codec.save(trained, folder)
    return trained
