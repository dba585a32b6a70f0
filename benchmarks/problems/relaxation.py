"""The three rival laws of `examples/rivals` as problems, and a fourth that is none of them."""

from collections.abc import Callable

import numpy as np

from benchmarks.problems.problem import Inputs, Problem
from examples.rivals import hyperbolic, stretched, two_modes
from iuq_core.arrays import Floats
from iuq_core.inputs import Box, InputSpace

Simulator = Callable[[Inputs, Floats], dict[str, Floats]]


def _three_modes(x: Inputs, t: Floats) -> dict[str, Floats]:
    x = {name: values[:, None] for name, values in x.items()}
    age, side = t / x["relaxation_time"], x["side_share"]
    decay = side * (np.exp(-12 * age) + np.exp(-age / 4)) + (1 - 2 * side) * np.exp(-1.2 * age)
    return {"stress": x["peak"] * (x["plateau"] + (1 - x["plateau"]) * decay)}


def _problem(name: str, simulate: Simulator, **own: tuple[float, float]) -> Problem:
    bounds = dict(sorted(({"plateau": (0.1, 0.5)} | own).items()))
    lower, upper = zip(*bounds.values(), strict=True)
    return Problem(
        name=name,
        space=InputSpace(
            Box(("peak", "relaxation_time"), (1.0, 5.0), (3.0, 80.0), (False, True)),
            Box(tuple(bounds), lower, upper, (False,) * len(bounds)),
        ),
        times=np.linspace(0, 100, 101),
        experiments={"relaxation": ("stress",)},
        simulate=simulate,
        real=lambda x, t, _: simulate(x, t),
        model_errors=("none",),
        identified=(),
        truth={key: (low + high) / 2 for key, (low, high) in bounds.items()},
        runs=200,
        held_out=False,
        noise_level=0.02,
    )


RIVALS = {
    each.name: each
    for each in (
        _problem("stretched", stretched.simulate, stretch=(0.55, 0.9)),
        _problem("two_modes", two_modes.simulate, fast_share=(0.2, 0.7)),
        _problem("hyperbolic", hyperbolic.simulate),
    )
}
OUTSIDER = _problem("three_modes", _three_modes, side_share=(0.1, 0.3))
