"""10,000 retrievals by batched Gauss-Newton, against pygad with its stock operators on the same surrogates."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pygad

from benchmarks.calibrate import locate
from benchmarks.problems.catalogue import twin_problem
from benchmarks.trained import simulator_of, trained_surrogates
from iuq_core.arrays import Floats
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.joint import best_starts, retrieve

POINTS, BY_PYGAD = 50, 20


def _stock(comparison: Comparison, specimen: int, e: Floats, seed: int) -> float:
    """The least cost that 100 generations of 50 find. The whole population goes to the surrogates in one call."""

    def fitness(_: Any, a: Floats, __: Any) -> Floats:
        return -comparison.costs(np.array([specimen]), np.hstack([a, np.tile(e, (len(a), 1))]))[0]

    search = pygad.GA(
        num_generations=100,
        sol_per_pop=50,
        num_parents_mating=20,
        num_genes=comparison.aleatory,
        gene_space={"low": 0.0, "high": 1.0},
        fitness_func=fitness,
        fitness_batch_size=50,
        random_seed=seed,
        suppress_warnings=True,
    )
    search.run()
    return -float(search.best_solution()[1])


def retrievals(folder: Path) -> Iterator[dict[str, str]]:
    """Neither starts from an earlier fit. pygad solves a sample of the problems, and its time is scaled up."""
    problem, rng = twin_problem(501), np.random.default_rng(0)
    dataset = problem.draw_case(rng, model_error="cubic10", specimens=100, vary_truth=False).dataset
    found = locate(problem.space, dataset, trained_surrogates(problem, cache=folder), simulator_of(problem))
    comparison = found.comparison.with_noise(found.refined.fit.noise, found.refined.fit.modes[0])
    everyone = np.arange(len(comparison))
    points = rng.dirichlet(np.ones(len(found.box.points)), POINTS) @ found.box.points

    start = time.perf_counter()
    ours = retrieve(comparison, everyone, np.stack([best_starts(comparison, everyone, e, 1, rng)[0] for e in points]))
    our_seconds = time.perf_counter() - start

    point, specimen = rng.integers(POINTS, size=BY_PYGAD), rng.integers(len(everyone), size=BY_PYGAD)
    start = time.perf_counter()
    theirs = np.array([_stock(comparison, specimen[n], points[point[n]], n) for n in range(BY_PYGAD)])
    their_seconds = (time.perf_counter() - start) * ours.cost.size / BY_PYGAD
    yield {
        "iuq": f"{our_seconds:.1f} s",
        "Stock pygad": f"{their_seconds:,.0f} s",
        "Ratio": f"{their_seconds / our_seconds:,.0f}",
        "iuq's misfit is equal or lower in": f"{np.sum(ours.cost[point, specimen] <= theirs)} of {BY_PYGAD}",
        "Median of pygad's misfit over iuq's": f"{np.median(np.sqrt(theirs / ours.cost[point, specimen])):.2f}",
    }
