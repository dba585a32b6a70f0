"""Alternate between fitting the data and running the simulator where that fit lies."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.dataset import Dataset
from iuq_core.fitting.best_fit import BestFit, best_fit
from iuq_core.inputs import InputSpace
from iuq_core.plausibility_grid.plausible_set import PlausibleSet, plausible_set
from iuq_core.progress import Progress, silent
from iuq_core.refined_surrogates.local import Workshop
from iuq_core.runs import Simulate
from iuq_core.surrogates.emulator import Emulator
from iuq_core.surrogates.training import TrainedSurrogates

BATCH_SHARES = (0.2, 0.3, 0.5)
"""How the runs are spread over the rounds. Early rounds aim with a poor surrogate, so they get fewer."""
SURPRISE = 1.5
"""When the checking runs show this many times the expected error, whether it matters is asked again."""
CONFIDENCE = 0.99
"""Of the set that is refined. It is fixed, so that a study's own level can change without new runs."""


@dataclass(frozen=True)
class Round:
    """The state of one channel's surrogate after some runs. Sizes are RMS values in the user's units."""

    simulator: str
    channel: str
    runs: int
    error: float
    checked: bool
    """Whether the error was seen in runs at the retrieved inputs, and not by leaving runs out."""


@dataclass(frozen=True)
class RefinedSurrogates:
    """The emulators that all later steps use, and the fit at which they were checked."""

    emulators: dict[str, Emulator]
    runs: int = 0
    failed_runs: int = 0
    history: tuple[Round, ...] = ()
    fit: BestFit | None = None
    settled: bool = True
    """Whether more runs would leave the answer much as it is."""


def refine(
    space: InputSpace,
    dataset: Dataset,
    trained: Mapping[str, TrainedSurrogates],
    simulators: Mapping[str, Simulate | None],
    least_model_error: float,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> RefinedSurrogates:
    """Spend runs in batches until the surrogates' error no longer matters, then check them at the retrieved inputs.

    A simulator that is None cannot be run, and keeps the error of its validation runs.
    """
    shops = {name: Workshop(each, simulators[name]) for name, each in trained.items()}
    history: list[Round] = []
    fit: BestFit | None = None

    def note(*, checked: bool) -> None:
        for name, shop in shops.items():
            errors = {channel: each.rms_error for channel, each in shop.emulator.channels.items()}
            history.extend(Round(name, channel, shop.made, error, checked) for channel, error in errors.items())

    def look(*, search: bool) -> tuple[Comparison, BestFit, PlausibleSet]:
        emulators = {name: shop.emulator for name, shop in shops.items()}
        comparison, found = best_fit(Comparison.of(space, dataset, emulators), rng, fit, search=search)
        return comparison, found, plausible_set(comparison, found, CONFIDENCE, least_model_error, rng, precision=0.15)

    def finished(settled: bool, shares: tuple[float, ...]) -> bool:
        return settled or not shares or not any(shop.spendable for shop in shops.values())

    for number in range(len(BATCH_SHARES) + 1):
        progress("refining", number, len(BATCH_SHARES) + 1)
        note(checked=False)
        comparison, fit, found = look(search=number < 2)
        settled, shares = _settled(comparison, found), BATCH_SHARES[number:]
        if finished(settled, shares):
            grown = [
                shop.check(_retrieved(comparison, found, name, shop.checks, rng))
                for name, shop in shops.items()
                if shop.checks
            ]
            if grown:
                note(checked=True)
            if max(grown, default=0.0) > SURPRISE:
                comparison, fit, found = look(search=False)
                settled = _settled(comparison, found)
            if finished(settled, shares):
                break
        for name, shop in shops.items():
            if count := max(round(shop.spendable * shares[0] / sum(shares)), min(shop.spendable, 30)):
                shop.run(_near_the_data(comparison, found, shop.emulator, name, count, rng))
                shop.refit(rng)
    progress("refining", 1, 1)
    return RefinedSurrogates(
        {name: shop.emulator for name, shop in shops.items()},
        sum(shop.made for shop in shops.values()),
        sum(shop.failed for shop in shops.values()),
        tuple(history),
        fit,
        settled,
    )


def _settled(comparison: Comparison, found: PlausibleSet) -> bool:
    """Whether a perfect surrogate would narrow no side by more than a fifth, and the curves are matched closely."""
    allowed = found.allowance
    now, exact = (
        np.minimum(radius.mean(axis=0) * allowed.reach, 0.5) for radius in (allowed.radius, allowed.exact_radius)
    )
    close = (
        block.surrogate.rms_error <= max(0.3 * np.sqrt(np.median(block.noise.misfit)), 1e-4 * block.scale)
        for block in comparison.blocks
    )
    return bool(np.all(now <= 1.25 * exact + 1e-4)) and all(close)


def _places(comparison: Comparison, found: PlausibleSet, simulator: str) -> Integers:
    """The judges that a simulator models, or all of them for one that serves only requirements."""
    places = np.flatnonzero(comparison.simulator_of[found.judges] == simulator)
    return places if len(places) else np.arange(len(found.judges))


def _near_the_data(
    comparison: Comparison,
    found: PlausibleSet,
    emulator: Emulator,
    simulator: str,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Rows scattered about the specimens' inputs across the plausible set, and out to where new specimens may lie."""
    own, judges = comparison.aleatory, found.judges
    places = np.resize(rng.permutation(len(judges)), 2 * count)
    unknowns = found.sample(len(places), rng, places)
    a = found.pieces[0].unknowns[0, :, :own]
    between = (a[rng.integers(len(a), size=len(places))] - a[rng.integers(len(a), size=len(places))]) / np.sqrt(2)
    reach = (0.35 + 2 / np.sqrt(len(a))) * rng.uniform(0.3, 1.3, (len(places), 1))
    spread = np.append(a.std(axis=0), unknowns[:, own:].std(axis=0))
    unknowns[:, :own] += reach * between
    unknowns += (0.25 * spread + 0.002) * rng.standard_normal(unknowns.shape)
    tested = judges[rng.choice(_places(comparison, found, simulator), len(places))]
    rows = np.clip(comparison.inputs(tested, 1 - np.abs(1 - np.abs(unknowns))), 0.0, 1.0)
    return rows[np.argsort(emulator.failure_region.probability(rows) > 0.5, kind="stable")[:count]]


def _retrieved(
    comparison: Comparison, found: PlausibleSet, simulator: str, count: int, rng: np.random.Generator
) -> Floats:
    """Rows of retrieved inputs: the worst-fitting specimens and random ones at the best point, then at the others."""
    places, best = _places(comparison, found, simulator), found.pieces[0].unknowns[0]
    cost = comparison.linearise(found.judges[places], best[places])[0]
    worst = places[np.argsort(-cost, kind="stable")[: 1 + count // 5]]
    order = np.concatenate([worst, rng.permutation(np.setdiff1d(places, worst))])
    first = order[: (count + 1) // 2 if comparison.epistemic else count]
    later = rng.choice(places, count - len(first))
    ends = [piece.unknowns[each] for piece in found.pieces for each in piece.faces]
    unknowns = [*best[first], *(ends[number % len(ends)][place] for number, place in enumerate(later) if ends)]
    return np.unique(
        comparison.inputs(found.judges[np.append(first, later)[: len(unknowns)]], np.array(unknowns)), axis=0
    )
