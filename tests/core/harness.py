"""Small problems with known truths, calibrated by the core alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from benchmarks.calibrate import calibrate, locate
from benchmarks.problems.problem import Problem
from benchmarks.trained import simulator_of, trained_surrogates
from iuq_core.dataset import Curves, Dataset, Experiment
from iuq_core.inputs import Box, InputSpace


def box(**inputs):
    """Inputs as (lower, upper) or (lower, upper, "log"), in the order given."""
    lower, upper = (tuple(float(each[end]) for each in inputs.values()) for end in (0, 1))
    return Box(tuple(inputs), lower, upper, tuple("log" in each for each in inputs.values()))


@dataclass(frozen=True, eq=False)
class Toy:
    """`curve(t, **inputs)` gives one channel `y`, or a mapping of channels, for inputs of shape (n, 1)."""

    curve: object
    aleatory: Box
    epistemic: Box = field(default_factory=Box)
    conditions: Box = field(default_factory=Box)
    times: np.ndarray = field(default_factory=lambda: np.linspace(0, 3, 61))
    runs: int = 300

    @property
    def space(self):
        return InputSpace(self.aleatory, self.epistemic, self.conditions)

    def simulate(self, inputs, times):
        count = max(np.size(value) for value in inputs.values())
        found = self.curve(times, **{name: np.resize(value, (count, 1)) for name, value in inputs.items()})
        channels = found if isinstance(found, dict) else {"y": found}
        return {name: np.broadcast_to(each, (count, np.shape(times)[-1])).copy() for name, each in channels.items()}

    @cached_property
    def problem(self):
        middle = dict(zip(self.space.all.names, self.space.all.lower, strict=True))
        channels = tuple(self.simulate(middle, self.times))
        return Problem(
            "toy", self.space, self.times, {"lab": channels}, self.simulate, None, (), (), {}, self.runs, False
        )

    @cached_property
    def trained(self):
        return trained_surrogates(self.problem)

    def measure(self, inputs, noise, seed=0, times=None, error=lambda t, y: y):
        """A dataset of one experiment. `times` may have a row a specimen, and `error` distorts the true curves."""
        rng, times = np.random.default_rng(seed), self.times if times is None else times
        channels = {}
        for name, curves in self.simulate(inputs, times).items():
            values = error(times, curves) + noise * rng.standard_normal(curves.shape)
            channels[name] = Curves.of(list(zip(np.broadcast_to(times, curves.shape), values, strict=True)))
        count = len(curves)
        known = np.array([np.resize(inputs[name], count) for name in self.conditions.names]).reshape(-1, count).T
        return Dataset((Experiment("lab", "simulator", tuple(f"s{n}" for n in range(count)), channels, known),))

    def locate(self, dataset, **settings):
        return locate(self.space, dataset, self.trained, simulator_of(self.problem), **settings)

    def edges(self, dataset, **settings):
        """The box (2, epistemic) in the user's units."""
        found = self.locate(dataset, **settings).box
        return self.epistemic.from_unit(np.array([found.lower, found.upper]))

    def calibrate(self, dataset):
        return calibrate(self.space, dataset, self.trained, simulator_of(self.problem))


def with_curves(dataset, change):
    """The dataset with `change(specimen, times, values) -> (times, values)` applied to every curve."""
    (experiment,) = dataset.experiments
    channels = {
        name: Curves.of([change(number, *curves[number]) for number in range(len(curves))])
        for name, curves in experiment.channels.items()
    }
    return Dataset((replace(experiment, channels=channels),))


def ringing(t, amplitude, rate, frequency, offset):
    return amplitude * np.exp(-rate * t) * np.cos(frequency * t) + offset


RINGING = Toy(ringing, box(amplitude=(1, 3), rate=(0.3, 3, "log")), box(frequency=(2, 5), offset=(-0.5, 0.5)))
TRUE_E = np.array([3.7, 0.1])


def ringing_inputs(count, seed=0):
    rng = np.random.default_rng([seed, 9])
    specimens = {"amplitude": rng.normal(2, 0.2, count), "rate": np.exp(rng.normal(-0.1, 0.2, count))}
    return specimens | dict(zip(RINGING.epistemic.names, TRUE_E, strict=True))


def holds(edges, truth):
    return bool(np.all((edges[0] <= truth) & (truth <= edges[1])))
