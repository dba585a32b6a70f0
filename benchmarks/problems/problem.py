"""A calibration problem, and one drawn case of it: a truth, a population and their measurements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from scipy.signal import lfilter

from iuq_core.arrays import Floats
from iuq_core.dataset import Curves, Dataset, Experiment
from iuq_core.inputs import Box, InputSpace

NOISES = ("white", "correlated", "proportional")
SHAPES = ("normal", "skewed", "bimodal")
NOISE_MEMORY = 0.8
"""The correlation between neighbouring samples of `correlated` noise."""
NEAR_BOUND = 0.25
"""The share of varied truths in which an identified input lies within 2% of a bound."""

Draw = Callable[[np.random.Generator, int], Floats]
Inputs = Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Problem:
    """A simulator, the real systems that it stands for, and how they are measured."""

    name: str
    space: InputSpace
    times: Floats
    experiments: Mapping[str, tuple[str, ...]]
    """The channels that each experiment measures, on specimens of its own."""
    simulate: Callable[[Inputs, Floats], dict[str, Floats]]
    real: Callable[[Inputs, Floats, str], dict[str, Floats]]
    """As `simulate`, with one of `model_errors`."""
    model_errors: tuple[str, ...]
    identified: tuple[str, ...]
    """The epistemic inputs that the data pin to one small interval."""
    truth: Mapping[str, float]
    """The epistemic inputs when the truth is not varied."""
    runs: int
    held_out: bool
    """No setting of the method may be tuned on a held-out problem."""
    noise_level: float = 0.01
    """As a fraction of a channel's standard deviation over all its samples."""
    population: Draw | None = None
    """The problem's own population. Without one, each case draws a population of the shape that is asked for."""
    own_times: Draw | None = None
    """Draws (specimens, samples) times. Without it, specimens are measured on `times`."""
    cutoff: float = -np.inf
    """A test ends when its curve falls below this."""
    mirrored: tuple[str, ...] = ()
    """Epistemic inputs with a second solution, mirrored about the middle of their range."""

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(sorted({channel for channels in self.experiments.values() for channel in channels}))

    def named(self, rows: Floats) -> dict[str, Floats]:
        """Rows (n, inputs) in the order of `space.all`, as the mapping that `simulate` takes."""
        return dict(zip(self.space.all.names, rows.T, strict=True))

    def draw_case(
        self,
        rng: np.random.Generator,
        *,
        model_error: str,
        specimens: int,
        noise: str = "white",
        shape: str = "normal",
        vary_truth: bool = True,
    ) -> "Case":
        """Draw a truth and a population, and measure `specimens` specimens in each experiment."""
        for given, known in [(model_error, self.model_errors), (noise, NOISES), (shape, SHAPES)]:
            if given not in known:
                raise ValueError(f"`{given}` is not one of: {', '.join(known)}")
        epistemic, conditions = self.space.epistemic, self.space.conditions
        e = self._draw_truth(rng) if vary_truth else np.array([self.truth[name] for name in epistemic.names])
        population = self.population or _draw_population(rng, self.space.aleatory, shape)
        a = {name: population(rng, specimens) for name in self.experiments}
        known = {name: conditions.from_unit(rng.random((specimens, len(conditions)))) for name in self.experiments}
        return Case(self, model_error, noise, e, a, known, population, int(rng.integers(2**63)))

    def _draw_truth(self, rng: np.random.Generator) -> Floats:
        box = self.space.epistemic
        unit = rng.uniform(0.05, 0.95, len(box))
        if self.identified and rng.random() < NEAR_BOUND:
            unit[box.names.index(rng.choice(self.identified))] = rng.uniform(-0.02, 0.02) % 1
        for name in self.mirrored:
            unit[box.names.index(name)] = 0.5 + rng.choice([-1, 1]) * rng.uniform(0.25, 0.45)
        return box.from_unit(unit)


@dataclass(frozen=True, eq=False)
class Case:
    """One calibration's data and the truth behind them. All values are in the user's units."""

    problem: Problem
    model_error: str
    noise: str
    e: Floats
    """The true epistemic inputs, in the order of `space.epistemic`."""
    a: dict[str, Floats]
    """For each experiment, its specimens' true aleatory inputs (specimens, aleatory)."""
    conditions: dict[str, Floats]
    population: Draw = field(repr=False)
    seed: int

    @cached_property
    def dataset(self) -> Dataset:
        rng = np.random.default_rng(self.seed)
        return Dataset(tuple(self._experiment(rng, name) for name in self.problem.experiments))

    @property
    def means(self) -> Floats:
        """The population's means, from 200,000 draws."""
        return self._moments[0]

    @property
    def sds(self) -> Floats:
        """The population's standard deviations."""
        return self._moments[1]

    def draw_inputs(self, rng: np.random.Generator, n: int, experiment: str | None = None) -> Floats:
        """All inputs (n, inputs) of new specimens, under the conditions of an experiment, by default the first."""
        tested = self.conditions[experiment or next(iter(self.conditions))]
        return self._rows(self.population(rng, n), tested[rng.integers(len(tested), size=n)])

    def measure(self, rng: np.random.Generator, n: int, *, noisy: bool = True) -> dict[str, dict[str, Floats]]:
        """New specimens' curves (n, times) on the problem's grid, by experiment and channel. NaN after a test ends."""
        measured = {}
        for name, channels in self.problem.experiments.items():
            real = self._real(self.draw_inputs(rng, n, name), self.problem.times)
            measured[name] = {each: self._noisy(rng, each, real[each]) if noisy else real[each] for each in channels}
        return measured

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        many = self.population(np.random.default_rng([self.seed, 1]), 200_000)
        return many.mean(axis=0), many.std(axis=0)

    @cached_property
    def _sizes(self) -> dict[str, tuple[float, float]]:
        """Each channel's standard deviation and root mean square over the population, which set its noise."""
        real = self._real(self.draw_inputs(np.random.default_rng([self.seed, 2]), 100), self.problem.times)
        return {name: (np.nanstd(curves), np.sqrt(np.nanmean(curves**2))) for name, curves in real.items()}

    def _rows(self, a: Floats, conditions: Floats) -> Floats:
        return np.hstack([a, np.tile(self.e, (len(a), 1)), conditions])

    def _real(self, rows: Floats, times: Floats) -> dict[str, Floats]:
        real = self.problem.real(self.problem.named(rows), times, self.model_error)
        return {
            name: np.where(np.minimum.accumulate(curves, axis=1) >= self.problem.cutoff, curves, np.nan)
            for name, curves in real.items()
        }

    def _noisy(self, rng: np.random.Generator, channel: str, curves: Floats) -> Floats:
        spread, rms = self._sizes[channel]
        noise = rng.standard_normal(curves.shape)
        if self.noise == "correlated":
            noise[:, 1:] *= np.sqrt(1 - NOISE_MEMORY**2)
            noise = lfilter([1], [1, -NOISE_MEMORY], noise, axis=1)
        if self.noise == "proportional":
            noise *= curves / rms
        return curves + self.problem.noise_level * spread * noise

    def _experiment(self, rng: np.random.Generator, name: str) -> Experiment:
        rows = self._rows(self.a[name], self.conditions[name])
        if self.problem.own_times:
            times = self.problem.own_times(rng, len(rows))
            union = np.unique(times)
            own = np.searchsorted(union, times)
            real = {each: np.take_along_axis(curves, own, 1) for each, curves in self._real(rows, union).items()}
        else:
            times = np.broadcast_to(self.problem.times, (len(rows), len(self.problem.times)))
            real = self._real(rows, self.problem.times)
        channels = {
            each: Curves.of(list(zip(times, self._noisy(rng, each, real[each]), strict=True)))
            for each in self.problem.experiments[name]
        }
        specimens = tuple(f"{name}_{number:03}" for number in range(1, len(rows) + 1))
        return Experiment(name, "simulator", specimens, channels, self.conditions[name])


def _draw_population(rng: np.random.Generator, box: Box, shape: str) -> Draw:
    """A population with random means and spreads, whose first two inputs correlate."""
    means, sds = rng.uniform(0.4, 0.6, len(box)), rng.uniform(0.06, 0.11, len(box))
    return partial(_draw_specimens, box=box, shape=shape, means=means, sds=sds, correlation=rng.uniform(-0.7, 0.7))


def _draw_specimens(
    rng: np.random.Generator, n: int, *, box: Box, shape: str, means: Floats, sds: Floats, correlation: float
) -> Floats:
    size = (n, len(box))
    standard = (rng.gamma(4, size=size) - 4) / 2 if shape == "skewed" else rng.standard_normal(size)
    if shape == "bimodal":
        standard[:, 0] = 0.45 * standard[:, 0] + np.where(rng.random(n) < 0.4, -1.5, 1.0)
    if len(box) > 1:
        standard[:, 1] = correlation * standard[:, 0] + np.sqrt(1 - correlation**2) * standard[:, 1]
    return box.from_unit(np.clip(means + sds * standard, 0, 1))
