"""Where the simulator is run, and which of its runs a surrogate may learn from."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.failure_region import FailureRegion
from iuq_core.runs import RunBatch

TRAIN, VALIDATION, TEST = 0, 1, 2
CHECKING_SHARE = 0.05
_PARTS_OF_TEN = np.repeat([TRAIN, VALIDATION, TEST], [7, 2, 1])


@dataclass(frozen=True)
class Design:
    """One simulator's training runs, without their curves, and what is left of its budget."""

    rows: Floats
    """(runs, inputs) in unit coordinates."""
    part: Integers
    """For each run `TRAIN`, `VALIDATION` or `TEST`."""
    usable: Flags
    """False for a run that failed or diverged. A curve that ends early is usable."""
    times: Floats
    channels: tuple[str, ...]
    budget: int
    """The runs for design and refinement together."""
    refinement_runs: int
    """The part of the budget that is held back for refinement."""
    checking_runs: int
    """What is left of the allowance for checks, which comes on top of the budget."""
    repeat_scatter: dict[str, float]
    """By channel, the RMS difference between repeated runs over the channel's spread."""
    failure_region: FailureRegion
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By channel, the values past which a run has diverged. `usable_runs` judges later runs by them."""
    repeated_runs: int = 0
    """The runs that were made a second time to find `repeat_scatter`."""
    diverged_runs: int = 0
    """Of the runs that are not usable, those that gave curves."""
    short_runs: int = 0
    """The usable runs with a curve that ends early."""
    first_error: str = ""
    """A sentence on the first run that failed."""

    @property
    def confirming_runs(self) -> int:
        """The part of `checking_runs` that refinement leaves, to confirm failure probabilities near their limits."""
        return self.checking_runs // 3


@dataclass(frozen=True)
class TrainingSet:
    """The design of each simulator, by name."""

    designs: dict[str, Design]


def default_budget(inputs: int) -> int:
    """Runs for a study that gives no budget: 250 an input, from 1,000 to 10,000."""
    return min(max(250 * inputs, 1000), 10_000)


def refinement_runs(budget: int, share: float | None) -> int:
    """The runs held back from the design, which keeps at least ten, so that each of its parts has a run."""
    wanted = min(budget // 2, 2000) if share is None else round(share * budget)
    return max(0, min(wanted, budget - len(_PARTS_OF_TEN)))


def nested_hypercube(runs: int, inputs: int, seed: int) -> Floats:
    """The first rows (runs, inputs) of an endless design, so that a larger design holds every smaller one.

    It is a scrambled Sobol' sequence. Its first 2^k rows are a Latin hypercube for every k, and so is the block of
    2^k rows that doubles them. Unlike a plain Latin hypercube it also spreads evenly over pairs of inputs.
    """
    from scipy.stats import qmc

    sequence = qmc.Sobol(inputs, rng=np.random.default_rng([seed, 1]))
    return sequence.random_base2(math.ceil(math.log2(runs)))[:runs].copy()


def latin_hypercube(runs: int, inputs: int, seed: int) -> Floats:
    """Rows (runs, inputs) with one value of each input in each of `runs` equal intervals."""
    from scipy.stats import qmc

    return qmc.LatinHypercube(inputs, rng=np.random.default_rng([seed, 1])).random(runs)


def split(runs: int, seed: int) -> Integers:
    """The part of each run: seven, two and one of every ten, at random. A run keeps its part as the design grows."""
    tens = np.random.default_rng([seed, 2]).random((math.ceil(runs / 10), 10))
    return _PARTS_OF_TEN[np.argsort(tens, axis=1)].ravel()[:runs]


def extremes(batches: Iterable[RunBatch]) -> dict[str, Floats]:
    """By channel, each run's least and greatest value (runs, 2), which are NaN for a failed run."""
    parts: dict[str, list[Floats]] = {}
    for batch in batches:
        for channel, curves in batch.curves.items():
            ends = [np.fmin.reduce(curves, axis=1), np.fmax.reduce(curves, axis=1)]
            parts.setdefault(channel, []).append(np.column_stack(ends))
    return {channel: np.concatenate(each) for channel, each in parts.items()}


def divergence_limits(ends: Floats) -> tuple[float, float]:
    """The values past which a run has diverged, from one channel's `extremes`.

    A run's size is its greatest distance from the typical level. It has diverged when it is 1,000 times the size that
    nine runs in ten stay under. Runs beyond a millionfold gap above the median have no say in that size, so that a
    whole region of them is found too. A response that spans many decades smoothly passes both tests.
    """
    ends = ends[~np.isnan(ends[:, 0])]
    level = float(np.median(ends)) if len(ends) else 0.0
    sizes = np.sort(np.abs(ends - level).max(axis=1))
    sizes = sizes[sizes > 1e-12 * abs(level)]
    if len(sizes) < 4:
        return -math.inf, math.inf
    upper = sizes[len(sizes) // 2 :]
    gaps = np.flatnonzero(upper[1:] / 1e6 > upper[:-1])
    sound = sizes[sizes <= upper[gaps[0]]] if len(gaps) else sizes
    reach = 1e3 * float(np.quantile(sound, 0.9, method="lower"))
    return level - reach, level + reach


def usable_runs(ends: Mapping[str, Floats], limits: Mapping[str, tuple[float, float]]) -> Flags:
    """Which runs neither failed nor diverged, from their `extremes`."""
    within = [(ends[channel][:, 0] >= low) & (ends[channel][:, 1] <= high) for channel, (low, high) in limits.items()]
    return np.all(within, axis=0)


def repeat_scatter(first: Floats, second: Floats, others: Floats) -> float:
    """The RMS difference between two sets (runs, times) of the same runs, over the spread of the curves `others`.

    The spread is the standard deviation of a typical curve about the typical level, which a diverged run leaves alone.
    """
    difference = (first - second)[~np.isnan(first - second)]
    if not difference.any():
        return 0.0
    others = others[~np.isnan(others[:, 0])]
    spread = np.median(np.sqrt(np.nanmean((others - np.nanmedian(others)) ** 2, axis=1)))
    return float(np.sqrt(np.mean(difference**2)) / spread) if spread else math.inf
