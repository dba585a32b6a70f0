"""The values of the design variables that give the least upper probability of violating any requirement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from iuq_core.arrays import Floats
from iuq_core.failure_probability.bounds import FailureProbabilities, failure_probabilities, populations_of
from iuq_core.failure_probability.population import Draws, Population, any_exceedance
from iuq_core.failure_probability.requirement import Requirement
from iuq_core.failure_probability.response import Place, Response
from iuq_core.inputs import Box
from iuq_core.prediction.local_emulator import LocalEmulator, likely_rows
from iuq_core.prediction.outlook import conditions_met
from iuq_core.prediction.prediction import same_times
from iuq_core.prediction.runner import Runner
from iuq_core.prediction.support import SupportedModel
from iuq_core.progress import Progress, silent
from iuq_core.sampling import sobol

ROUND_SHARES = (0.55, 0.3)
"""The runs over the whole range, and those around the first optimum. The rest confirm the second."""
NEIGHBOURHOOD = 0.12
_DRAWS = 1024
_PROFILE = np.linspace(0.0, 1.0, 13)


@dataclass(frozen=True)
class BestDesign:
    variables: Box
    values: Floats
    """In the user's units."""
    failure: FailureProbabilities
    """At those values."""
    profiles: Floats
    """For each variable, rows of its value and the search's estimate of the upper probability (variables, steps, 2)."""
    runs: int
    failed_runs: int


def best_design(
    model: SupportedModel,
    requirements: Sequence[Requirement],
    names: Sequence[str],
    runners: Mapping[str, Runner],
    rng: np.random.Generator,
    progress: Progress = silent,
) -> BestDesign:
    """Search the conditions of these `names` within their bounds, on surrogates that are refitted for the search.

    A simulator without a runner keeps the calibration's surrogates.
    """
    known = model.space.conditions
    columns = sorted(known.names.index(name) for name in names)
    box = Box(
        *zip(*((known.names[at], known.lower[at], known.upper[at], known.log[at]) for at in columns), strict=True)
    )
    budgets, shops = {name: each.left for name, each in runners.items()}, {}
    for name in sorted({each.simulator for each in requirements} & runners.keys()):
        channels = tuple(sorted({each.channel for each in requirements if each.simulator == name}))
        shops[name] = LocalEmulator(runners[name], channels, same_times(model.emulators[name], runners[name].times))
    draws, best, refitted, profiles = Draws.of(model, _DRAWS, rng), np.full(len(box), 0.5), model, np.empty(0)
    for number, share in enumerate(ROUND_SHARES):
        progress("searching designs", number, len(ROUND_SHARES))
        emulators = dict(model.emulators)
        for name, shop in shops.items():
            count, own = int(share * budgets[name]), [each for each in requirements if each.simulator == name]
            met = np.vstack([conditions_met(model, name, each.channel, each.conditions) for each in own])
            conditions = met[rng.integers(len(met), size=count)]
            near = best + NEIGHBOURHOOD * rng.standard_normal((count, len(box)))
            conditions[:, columns] = (near if number else sobol(count, len(box), rng)).clip(0, 1)
            shop.run(likely_rows(model, conditions, rng))
            emulators[name] = shop.emulator(rng)
        refitted = replace(model, emulators=emulators)
        objective = _objective(refitted, requirements, box, best, draws, rng)
        # The second surrogates are best near the first optimum, and only there is their error known.
        best = _descend(objective, best, NEIGHBOURHOOD) if number else _search(objective, len(box), rng)
        if not number:
            profiles = np.array([_profile(objective, box, best, column) for column in range(len(box))])
    progress("searching designs", 1, 1)
    chosen = [replace(each, conditions=each.conditions | _named(box, best)) for each in requirements]
    failure = failure_probabilities(refitted, chosen, runners, rng, progress)
    runs, failed = sum(each.made for each in runners.values()), sum(each.failed for each in runners.values())
    return BestDesign(box, box.from_unit(best), failure, profiles, runs, failed)


def _named(box: Box, unit: Floats) -> dict[str, float]:
    return dict(zip(box.names, box.from_unit(unit).tolist(), strict=True))


def _objective(
    model: SupportedModel,
    requirements: Sequence[Requirement],
    box: Box,
    near: Floats,
    draws: Draws,
    rng: np.random.Generator,
) -> Callable[[Floats], float]:
    """The logarithm of the upper probability at a design, over the places that are extreme at the design `near`.

    Every design meets the same draws. Among those that are sure to fail, the one that comes nearest is preferred.
    """
    responses = [
        Response.of(model, replace(each, conditions=each.conditions | _named(box, near))) for each in requirements
    ]
    populations = populations_of(responses, draws, rng)
    extreme = {0, *(int(pick(each.levels)) for each in populations for pick in (np.argmin, np.argmax))}
    places: list[Place] = [populations[0].places[at] for at in sorted(extreme)]
    errors = np.array([[2 * each.expected_error(places[0], draws.drawn[0][:64])] * 2 for each in responses])
    units = np.array([each.scatter or 1.0 for each in populations])

    def objective(unit: Floats) -> float:
        here = [Population.of(each.under(_named(box, unit)), places, draws) for each in responses]
        upper = any_exceedance(here, errors).bounds(model.confidence)[1, 0]
        distance = np.max([np.median(each.drawn[2]) for each in here] / units)
        return float(np.log(upper + 1e-300) + 1e-3 * np.arcsinh(distance))

    return objective


def _search(objective: Callable[[Floats], float], size: int, rng: np.random.Generator) -> Floats:
    """An even spread, and a descent from its best design and from the best that lies well away from that."""
    spread = sobol(min(32 * size, 256), size, rng)
    spread = spread[np.argsort([objective(each) for each in spread], kind="stable")]
    starts = [spread[0], *spread[np.abs(spread - spread[0]).max(axis=1) > 0.25][:1]]
    return min((_descend(objective, start, 1.0) for start in starts), key=objective)


def _descend(objective: Callable[[Floats], float], start: Floats, reach: float) -> Floats:
    simplex = np.vstack([start, start + np.diag(np.where(start > 0.5, -0.06, 0.06))])
    options = {"initial_simplex": simplex, "xatol": 2e-3, "fatol": 2e-3, "maxfev": 40 * len(start)}
    bounds = np.clip(start[:, None] + [-2 * reach, 2 * reach], 0.0, 1.0)
    return minimize(objective, start, method="Nelder-Mead", bounds=bounds, options=options).x


def _profile(objective: Callable[[Floats], float], box: Box, best: Floats, column: int) -> Floats:
    line = np.tile(best, (len(_PROFILE) + 1, 1))
    line[:, column] = np.sort([*_PROFILE, best[column]])
    return np.column_stack([box.from_unit(line)[:, column], np.exp([objective(each) for each in line]).clip(max=1.0)])
