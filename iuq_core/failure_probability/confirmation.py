"""Measure the surrogate's error in a margin on the real simulator, above all near the limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from iuq_core.arrays import Floats
from iuq_core.failure_probability.response import Place, Response
from iuq_core.prediction.runner import Runner

FEWEST_RUNS = 5
"""With fewer, the error that the surrogate showed in its own tests counts as well."""


@dataclass(frozen=True)
class Confirmation:
    """Errors are the real margin less the surrogate's, in the statistic's units."""

    errors: Floats
    """At each run. NaN for one that failed or ended too early."""
    down: float
    up: float
    """With `down`, how far the margins are moved to allow for the error."""
    undecided: float = 0.0
    """The share of specimens for which, to judge by these runs, the simulator unexpectedly gives no answer."""


def confirm(
    response: Response, candidates: Sequence[tuple[Place, Floats, Floats]], runner: Runner | None, count: int
) -> Confirmation:
    """Spend `count` runs: two thirds on the specimens nearest the limit, and the rest on ordinary ones.

    Each candidate is a place, specimens that are independent draws at first, and their margins.
    """
    place, specimens, _ = candidates[0]
    expected = 2 * response.expected_error(place, specimens[:64])
    if runner is None or count < 1:
        return Confirmation(np.empty(0), expected, expected)
    region = response.outlook.model.emulators[response.requirement.simulator].failure_region
    chosen, ordinary = [], []
    for slots, (place, specimens, margins) in zip(
        np.array_split(np.arange(count), len(candidates)), candidates, strict=True
    ):
        sound, plain = (
            np.flatnonzero(region.probability(response.rows(place, specimens)) == 0),
            int(sum(slots % 3 == 2)),
        )
        rest = sound[plain:]
        picks = np.append(sound[:plain], rest[np.argsort(np.abs(margins[rest]), kind="stable")[: len(slots) - plain]])
        if len(picks):
            chosen.append((place, specimens[picks], margins[picks]))
            ordinary += [at < plain for at in range(len(picks))]
    if not chosen:
        return Confirmation(np.empty(0), expected, expected)
    curves = runner.run(np.vstack([response.rows(place, each) for place, each, _ in chosen]))[
        response.requirement.channel
    ]
    parts = np.split(curves, np.cumsum([len(each) for _, each, _ in chosen])[:-1])
    errors = np.concatenate(
        [
            response.real_margin(place, each, runner.times, part) - margins
            for (place, each, margins), part in zip(chosen, parts, strict=True)
        ]
    )
    lost, plain_runs = np.isnan(errors), np.array(ordinary)
    # Runs that fail at random say nothing about where the limit lies. A curve that stops short does.
    lost_share = lost[plain_runs if plain_runs.any() else slice(None)].mean()
    undecided = (
        max(lost_share - region.scattered, 0.0)
        if np.sum(lost & ~np.isnan(curves[:, 0])) or lost.mean() > 0.25 + region.scattered
        else 0.0
    )
    seen = errors[~lost]
    if len(seen) < FEWEST_RUNS:
        reach = max(expected, 2 * np.abs(seen).max(initial=0.0))
        return Confirmation(errors, reach, reach, float(undecided))
    reach = seen.std(ddof=1) * (1 + stdtrit(len(seen) - 1, 0.975) / np.sqrt(len(seen)))
    return Confirmation(errors, max(reach - seen.mean(), 0.0), max(reach + seen.mean(), 0.0), float(undecided))
