"""Bounds on the probability of violating each requirement, and any of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.failure_probability.confirmation import Confirmation, confirm
from iuq_core.failure_probability.exceedance import Exceedance, share_above
from iuq_core.failure_probability.extremes import search_free
from iuq_core.failure_probability.population import Draws, Population, any_exceedance
from iuq_core.failure_probability.rare import LEAST, RareEvent, rare_event
from iuq_core.failure_probability.requirement import Requirement
from iuq_core.failure_probability.response import Place, Response, places_of
from iuq_core.prediction.runner import Runner
from iuq_core.prediction.support import SupportedModel
from iuq_core.progress import Progress, silent

MOST_RUNS = 30
"""Real runs for one requirement."""
_FEWEST_HITS = 40
"""With fewer violations among the draws, a probability counts as rare."""
_UNREACHED = 1e-30
"""Stands for the probability of what the search could not reach. The distance to the limit then sets the bound."""
_BOX_LEVELS = 101


@dataclass(frozen=True)
class Probability:
    """`best` is at point 0 with nothing in doubt. The bounds hold the truth at the model's confidence."""

    lower: float
    best: float
    upper: float


@dataclass(frozen=True)
class Violation:
    """All that is found about one requirement. Values of the statistic are in the user's units."""

    requirement: Requirement
    probability: Probability
    severity: tuple[float | None, float | None]
    """By how much a violation passes the limit on average: at point 0, and at worst. None where none was found."""
    tail_share: float | None
    """The share of `probability.best` that comes from inputs less likely than those of every specimen."""
    violating_specimens: int
    """Of the measured ones, as the model reproduces them."""
    box: Floats
    """The probability box (4, levels): values of the statistic, and its lower, best and upper distribution function."""
    confirmation: Confirmation
    caveat: str
    """Why the learned discrepancy does not carry over, if it does not."""
    scatter: float
    """The statistic's standard deviation between specimens."""
    exceedance: Exceedance
    places: Floats
    """The epistemic inputs (places, epistemic) of the exceedance's rows."""
    levels: Floats
    """The margin near the limit's quantile at each place."""
    slopes: Floats


@dataclass(frozen=True)
class FailureProbabilities:
    violations: tuple[Violation, ...]
    any: Probability
    runs: int = 0
    failed_runs: int = 0


def failure_probabilities(
    model: SupportedModel,
    requirements: Sequence[Requirement],
    runners: Mapping[str, Runner],
    rng: np.random.Generator,
    progress: Progress = silent,
) -> FailureProbabilities:
    """`runners` has the simulators that can be run. Their runs are shared out among the requirements."""
    draws = Draws.of(model, int(np.clip(150_000 // len(model.points), 2048, 6000)), rng)
    populations = populations_of([Response.of(model, each) for each in requirements], draws, rng, progress)
    before = np.sum([(each.made, each.failed) for each in runners.values()] or [(0, 0)], axis=0)
    violations = []
    for done, (requirement, population) in enumerate(zip(requirements, populations, strict=True)):
        progress("confirming near the limits", done, len(requirements))
        runner = runners.get(requirement.simulator)
        waiting = sum(each.simulator == requirement.simulator for each in requirements[done:])
        count = min(runner.left // waiting, MOST_RUNS) if runner else 0
        violations.append(_violation(population, draws, runner, count, rng))
    progress("confirming near the limits", 1, 1)
    runs, failed = np.sum([(each.made, each.failed) for each in runners.values()] or [(0, 0)], axis=0) - before
    return FailureProbabilities(tuple(violations), _any(populations, violations), int(runs), int(failed))


def populations_of(
    responses: Sequence[Response], draws: Draws, rng: np.random.Generator, progress: Progress = silent
) -> list[Population]:
    """Each response at the model's points, and at the extremes that a search of the free inputs finds for any."""
    model, populations = responses[0].outlook.model, []
    for done, response in enumerate(responses):
        progress("drawing specimens", done, len(responses))
        populations.append(Population.of(response, places_of(model), draws))
    more = []
    for each in populations if model.free.any() else ():
        for side in (-1, 1):
            start = each.places[int(np.argmax(side * each.levels))]
            more.append(search_free(each.response, start, draws.drawn[start.point][:256], each.share, side, rng))
    return [each.joined(Population.of(each.response, more, draws)) if more else each for each in populations]


def _violation(
    population: Population, draws: Draws, runner: Runner | None, count: int, rng: np.random.Generator
) -> Violation:
    response, places, margins = population.response, population.places, population.drawn[1]
    model, worst = response.outlook.model, int(population.levels.argmax())
    best, hits = float(np.mean(margins[0] > 0)), margins[0] > 0
    states, excess = draws.drawn[0][hits], margins[0][hits]
    chosen = dict.fromkeys([0, worst, int(population.levels.argmin())])
    candidates = [(places[at], draws.drawn[places[at].point], margins[at]) for at in chosen]
    if hits.sum() < _FEWEST_HITS:
        event = _rare(response, places[0], draws, None, rng)
        best, states, excess = event.probability, event.states, event.margins
        if best:
            distinct = np.unique(states, axis=0, return_index=True)[1]
            candidates[0] = (
                places[0],
                np.vstack([draws.drawn[0], states[distinct]]),
                np.append(margins[0], excess[distinct]),
            )
    confirmation = confirm(response, candidates, runner, count)
    exceedance = population.exceedance(confirmation.down, confirmation.up)
    exceedance = replace(exceedance, undecided=exceedance.undecided + confirmation.undecided)
    worst_excess = [each[each > 0].mean() for each in exceedance.high if np.sum(each > 0) >= _FEWEST_HITS]
    if not worst_excess:
        event = _rare(response, places[worst], draws, population.shifts[1] + confirmation.up, rng)
        exceedance = replace(exceedance, rare=max(event.ceiling if event.ceiling > LEAST / 10 else _UNREACHED, best))
        worst_excess = [event.margins.mean()] if event.probability else []
    lower, upper = exceedance.bounds(model.confidence)[:, 0].tolist()
    severity = [float(excess.mean())] if best else []
    return Violation(
        requirement=response.requirement,
        probability=Probability(min(lower, best), best, max(upper, best)),
        severity=(max(severity, default=None), max([*severity, *map(float, worst_excess)], default=None)),
        tail_share=_tail_share(model, draws, states) if best else None,
        violating_specimens=int(np.sum(population.seen[1, 0] > 0)),
        box=_probability_box(response.requirement, exceedance, np.sort(margins[0]), model.confidence),
        confirmation=confirmation,
        caveat=response.outlook.caveat(response.basis.times),
        scatter=population.scatter,
        exceedance=exceedance,
        places=np.array([each.e for each in places]),
        levels=population.levels,
        slopes=population.slopes,
    )


def _rare(response: Response, place: Place, draws: Draws, shift: float | None, rng: np.random.Generator) -> RareEvent:
    """The event of a violation: as predicted or, with a `shift`, when all doubts are taken at their worst."""
    distribution = response.outlook.model.fits.distributions[place.point]

    def margin(specimens: Floats) -> Floats:
        return response.margin(place, specimens) if shift is None else response.margins(place, specimens)[2] + shift

    def logpdf(specimens: Floats) -> Floats:
        logs = distribution.logpdf(specimens[:, :-2]) - (specimens[:, -1] ** 2 + np.log(2 * np.pi)) / 2
        return np.where(np.abs(specimens[:, -2] - 0.5) < 0.5, logs, -np.inf)

    return rare_event(margin, logpdf, draws.drawn[place.point][:1500], rng)


def _tail_share(model: SupportedModel, draws: Draws, violating: Floats) -> float:
    """Noise scatters retrieved inputs, so they count only as far as the least likely of as many draws would lie."""
    logpdf, count = model.fits.distributions[0].logpdf, model.counts.sum()
    reached = max(logpdf(model.retrieved[0]).min(), np.quantile(logpdf(draws.drawn[0][:, :-2]), 1 / (count + 1)))
    return float(np.mean(logpdf(violating[:, :-2]) < reached))


def _probability_box(requirement: Requirement, exceedance: Exceedance, best: Floats, confidence: float) -> Floats:
    low, high = np.quantile(exceedance.low, 0.001, axis=1).min(), np.quantile(exceedance.high, 0.999, axis=1).max()
    room = 0.1 * (high - low) or 1e-6 * abs(high) or 1.0
    levels = np.linspace(low - room, high + room, _BOX_LEVELS)
    (lower, upper), fitted = exceedance.bounds(confidence, levels), share_above(best, levels)
    lower, upper = (
        np.minimum.accumulate(np.minimum(lower, fitted)),
        np.maximum.accumulate(np.maximum(upper, fitted)[::-1])[::-1],
    )
    if requirement.sign > 0:
        return np.array([requirement.limit + levels, 1 - upper, 1 - fitted, 1 - lower])
    return np.array([requirement.limit - levels, lower, fitted, upper])[:, ::-1]


def _any(populations: Sequence[Population], violations: Sequence[Violation]) -> Probability:
    """From the shared draws, held between the greatest of the single probabilities and their sum."""
    single = np.array([[each.probability.lower, each.probability.best, each.probability.upper] for each in violations])
    exceedance = any_exceedance(
        populations, np.array([(each.confirmation.down, each.confirmation.up) for each in violations])
    )
    exceedance = replace(
        exceedance,
        undecided=exceedance.undecided + sum(each.confirmation.undecided for each in violations),
        rare=min(sum(each.exceedance.rare for each in violations), 1.0),
    )
    lower, upper = exceedance.bounds(populations[0].response.outlook.model.confidence)[:, 0]
    hits = np.any([each.drawn[1, 0] > 0 for each in populations], axis=0)
    best = hits.mean() if hits.sum() >= _FEWEST_HITS else 1.0
    found = np.clip([lower, best, upper], single.max(axis=0), single.sum(axis=0).clip(max=1.0))
    return Probability(*np.sort(found).tolist())
