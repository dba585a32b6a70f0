"""A global search of the unit cube by pygad, with operators that act on the whole population at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pygad

from iuq_core.arrays import Floats


@dataclass(frozen=True)
class Evolution:
    population: int = 50
    generations: int = 60


def genetic_minimum(cost: Callable[[Floats], Floats], genes: int, size: Evolution, rng: np.random.Generator) -> Floats:
    """The best row (genes,) that the GA finds for `cost`, which takes rows (n, genes)."""
    best_cost, best_row = np.inf, np.full(genes, 0.5)

    def fitness(_: Any, rows: Floats, __: Any) -> Floats:
        nonlocal best_cost, best_row
        costs = cost(rows)
        if costs.min() < best_cost:
            best_cost, best_row = costs.min(), rows[costs.argmin()].copy()
        return -costs

    def crossover(parents: Floats, shape: tuple[int, int], _: Any) -> Floats:
        """Each child steps from one of the best parents along the line between two others, which follows valleys."""
        first, second = parents[rng.integers(len(parents), size=(2, shape[0]))]
        leaders = parents[(len(parents) * rng.random(shape[0]) ** 3).astype(int)]
        return leaders + rng.uniform(0.3, 1.0, (shape[0], 1)) * (first - second)

    def mutation(children: Floats, _: Any) -> Floats:
        steps = 10 ** rng.uniform(-3, -0.5, (len(children), 1)) * rng.standard_normal(children.shape)
        return np.clip(children + steps * (rng.random(children.shape) < 0.5 / genes), 0.0, 1.0)

    pygad.GA(
        num_generations=size.generations,
        initial_population=rng.random((size.population, genes)),
        num_parents_mating=2 * size.population // 5,
        keep_elitism=size.population // 5,
        fitness_func=fitness,
        fitness_batch_size=size.population,
        crossover_type=crossover,
        mutation_type=mutation,
        random_seed=int(rng.integers(2**31)),
        suppress_warnings=True,
    ).run()
    return best_row
