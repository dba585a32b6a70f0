from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.trained import simulator_of
from iuq_core.failure_probability.bounds import failure_probabilities
from iuq_core.prediction.runner import Runner
from iuq_core.prediction.support import SupportedModel
from tests.core.harness import Toy, box


def ramp(t, level, slope, hidden, u, v):
    """The design (u, v) = (0.3, 0.7) gives the lowest curve. Only `stress` responds to `hidden`, and most at 0.43."""
    y = level + slope * t + 3 * ((u - 0.3) ** 2 + (v - 0.7) ** 2)
    return {"y": y, "stress": y + 1 - 4 * (hidden - 0.43) ** 2}


RAMP = Toy(ramp, box(level=(0, 2), slope=(0, 2)), box(hidden=(0, 1)), box(u=(0, 1), v=(0, 1)), np.linspace(0, 1, 21))


def specimens(count, seed, **changes):
    """Tested at (0.5, 0.5), where the final `y` is normal with mean 2.24 and standard deviation 0.2."""
    rng = np.random.default_rng([seed, 6])
    inputs = {"level": rng.normal(1, 0.16, count), "slope": rng.normal(1, 0.12, count)}
    return inputs | {"hidden": 0.43, "u": 0.5, "v": 0.5} | changes


def measured(inputs, seed=0, **settings):
    """Only `y` is measured, with a bend that the model lacks and that vanishes at the end."""
    settings = {"error": lambda t, y: y + 0.03 * t * (1 - t)} | settings
    dataset = RAMP.measure(inputs, 0.002, seed, **settings)
    del dataset.experiments[0].channels["stress"]
    return dataset


@dataclass(frozen=True)
class Calibrated:
    model: SupportedModel
    box: object

    def runners(self, runs, simulate=None):
        return {"simulator": Runner(simulate or simulator_of(RAMP.problem), RAMP.times, runs)}

    def failure(self, *requirements, simulate=None, model=None):
        runners = self.runners(12 * len(requirements), simulate)
        return failure_probabilities(model or self.model, requirements, runners, np.random.default_rng(0))


@pytest.fixture(scope="package")
def ramps():
    """100 specimens."""
    found = RAMP.calibrate(measured(specimens(100, 0)))
    return Calibrated(SupportedModel.of(found.bounds.model, found.retrievals), found.box)
