"""The problems: their inputs, grids and budgets."""

from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.problems.physics import (
    absorption,
    battery,
    creep,
    diffraction,
    growth,
    heat,
    hysteresis,
    kinetics,
    motor,
    plume,
    resonator,
)
from benchmarks.problems.problem import Problem
from iuq_core.arrays import Floats
from iuq_core.inputs import Box, InputSpace
from iuq_pipeline.demo import real_system, twin


def twin_problem(points: int = len(real_system.TIMES)) -> Problem:
    """The twin, on a grid of `points` samples. It has its own population, whatever shape is asked for."""
    typical = real_system.inputs_of(real_system.draw_specimens(np.random.default_rng(0), 500))
    spreads = {name: curves.std() for name, curves in twin.simulate(typical, np.linspace(0, 5, 501)).items()}
    return Problem(
        name="twin",
        space=InputSpace(
            *(_box(**dict.fromkeys(names, (0, 2))) for names in (real_system.ALEATORY, real_system.TRUE_E))
        ),
        times=np.linspace(0, 5, points),
        experiments=real_system.EXPERIMENTS,
        simulate=twin.simulate,
        real=partial(real_system.real_curves, spreads=spreads),
        model_errors=real_system.MODEL_ERRORS,
        identified=("e2", "e3", "e4"),
        truth=real_system.TRUE_E,
        runs=2000,
        held_out=False,
        noise_level=real_system.NOISE,
        population=real_system.draw_specimens,
    )


def scalable_problem(aleatory: int = 20, epistemic: int = 10) -> Problem:
    """An absorption spectrum with any number of inputs, for measuring how cost grows."""
    shifts = [f"s{number:02}" for number in range(1, epistemic + 1)]
    return _problem(
        absorption,
        InputSpace(
            _box(**{f"c{number:02}": (0.2, 1.2) for number in range(1, aleatory + 1)}),
            _box(**dict.fromkeys(shifts, (-0.15, 0.15))),
        ),
        times=np.linspace(0, 1, 400),
        experiments={"spectra": ("transmission",)},
        identified=tuple(shifts[:aleatory]),
        truth=dict(zip(shifts, 0.1 * np.cos(np.arange(epistemic)), strict=True)),
        runs=200 * (aleatory + epistemic),
        held_out=True,
    )


def _problem(physics: ModuleType, space: InputSpace, **rest: Any) -> Problem:
    name = physics.__name__.rpartition(".")[2]
    return Problem(
        name, space, simulate=physics.simulate, real=physics.simulate, model_errors=physics.MODEL_ERRORS, **rest
    )


def _box(**inputs: tuple[Any, ...]) -> Box:
    """Inputs given as (lower, upper) or (lower, upper, "log"), in order of name."""
    names = tuple(sorted(inputs))
    lower, upper = (tuple(float(inputs[name][end]) for name in names) for end in (0, 1))
    return Box(names, lower, upper, tuple("log" in inputs[name] for name in names))


def _assay_times(rng: np.random.Generator, n: int) -> Floats:
    """Nine samples a batch, each taken within 15% of its planned time."""
    return np.array([0.5, 1.5, 3, 5, 8, 13, 20, 32, 50]) * rng.uniform(0.85, 1.15, (n, 9))


_ALL = [
    twin_problem(),
    _problem(
        heat,
        InputSpace(
            _box(conductivity=(15, 45), flux=(1.5e4, 3.5e4), offset=(-2, 2)),
            _box(heat_capacity=(3.2e6, 4e6), loss_rate=(1e-3, 8e-3), sensor_depth=(0.004, 0.016)),
        ),
        times=np.linspace(0, 300, 151),
        experiments={"rods": ("far", "near")},
        identified=("loss_rate", "sensor_depth"),
        truth={"heat_capacity": 3.7e6, "loss_rate": 3e-3, "sensor_depth": 0.009},
        runs=1000,
        held_out=False,
    ),
    _problem(
        kinetics,
        InputSpace(
            _box(charge=(0.6, 1.4), k1=(0.03, 1, "log")),
            _box(energy=(30, 80), k2=(0.01, 0.2, "log"), recovery=(0.6, 1)),
            _box(temperature=(320, 340)),
        ),
        times=np.linspace(0, 60**0.5, 121) ** 2,
        experiments={"batches": ("intermediate", "reactant")},
        identified=("energy", "k2", "recovery"),
        truth={"energy": 55, "k2": 0.05, "recovery": 0.99},
        runs=1500,
        held_out=False,
        noise_level=0.02,
        own_times=_assay_times,
    ),
    _problem(
        hysteresis,
        InputSpace(
            _box(amplitude=(1.5, 3.5), damping=(0.4, 1.4), stiffness=(45, 85)),
            _box(post_yield=(0.1, 0.6), yield_point=(0.02, 0.08)),
        ),
        times=np.linspace(0, 5, 251),
        experiments={"shaker": ("displacement",)},
        identified=("post_yield", "yield_point"),
        truth={"post_yield": 0.3, "yield_point": 0.04},
        runs=2000,
        held_out=True,
    ),
    _problem(
        battery,
        InputSpace(
            _box(capacity=(2.2, 2.8), resistance=(0.02, 0.06)),
            _box(curvature=(0.3, 0.55), knee=(0.04, 0.12), polarisation=(0.005, 0.04), relaxation=(40, 400, "log")),
            _box(current=(2, 3)),
        ),
        times=np.linspace(0, 5100, 256),
        experiments={"cells": ("voltage",)},
        identified=("curvature", "knee"),
        truth={"curvature": 0.42, "knee": 0.07, "polarisation": 0.02, "relaxation": 150},
        runs=2000,
        held_out=True,
        cutoff=3.0,
    ),
    _problem(
        diffraction,
        InputSpace(
            _box(
                background=(0.5, 1.5),
                broadening=(0.2, 0.45),
                shift=(-0.15, 0.15),
                **{f"height{number}": (2, 8) for number in range(1, 5)},
            ),
            _box(
                background_slope=(-0.08, 0.08),
                centre2=(33.6, 34.2),
                centre3=(35.0, 35.6),
                centre4=(37.5, 38.1),
                instrument_width=(0.08, 0.16),
                lorentz_share=(0.1, 0.9),
            ),
        ),
        times=np.linspace(30, 40, 301),
        experiments={"powders": ("intensity",)},
        identified=("background_slope", "centre2", "centre3", "centre4", "lorentz_share"),
        truth={
            "background_slope": -0.02,
            "centre2": 33.8,
            "centre3": 35.4,
            "centre4": 38.09,
            "instrument_width": 0.11,
            "lorentz_share": 0.4,
        },
        runs=4000,
        held_out=True,
    ),
    _problem(
        plume,
        InputSpace(
            _box(dispersion=(0.3, 0.9), mass=(500, 1500), velocity=(0.5, 0.9)),
            _box(background=(0, 2), source_x=(-3, 3), source_y=(-4, 4)),
        ),
        times=np.linspace(0, 70, 141),
        experiments={"releases": ("far_well", "near_well")},
        identified=("background", "source_x"),
        truth={"background": 0.03, "source_x": 1.0, "source_y": 2.8},
        runs=2000,
        held_out=True,
        mirrored=("source_y",),
    ),
    _problem(
        creep,
        InputSpace(
            _box(compliance=(0.2, 0.6), modulus=(2, 4)),
            _box(fluidity=(0.001, 0.005), retardation=(3, 30, "log")),
            _box(stress=(5, 15)),
        ),
        times=np.linspace(0, 100, 101),
        experiments={"bars": ("strain",)},
        identified=("fluidity", "retardation"),
        truth={"fluidity": 0.003, "retardation": 10},
        runs=1000,
        held_out=True,
    ),
    _problem(
        motor,
        InputSpace(
            _box(drag=(2e-4, 1e-3), inertia=(0.4, 1), resistance=(0.8, 1.6)),
            _box(inductance=(5, 25), torque_constant=(0.07, 0.13)),
        ),
        times=np.linspace(0, 0.4, 201),
        experiments={"starts": ("current", "speed")},
        identified=("inductance", "torque_constant"),
        truth={"inductance": 12, "torque_constant": 0.1},
        runs=1000,
        held_out=False,
    ),
    _problem(
        growth,
        InputSpace(
            _box(capacity=(0.8, 1.6), inoculum=(0.005, 0.05, "log"), rate=(0.4, 0.9)),
            _box(blank=(0, 0.3), shape=(0.5, 2, "log")),
        ),
        times=np.linspace(0, 30, 61),
        experiments={"wells": ("density",)},
        identified=("blank",),
        truth={"blank": 0.08, "shape": 1.2},
        runs=1000,
        held_out=True,
    ),
    _problem(
        resonator,
        InputSpace(
            _box(damping=(0.03, 0.08), frequency=(36, 44), mass=(0.8, 1.2)),
            _box(ratio=(2.5, 3.1), second_damping=(0.03, 0.08), share=(0.4, 1.2)),
        ),
        times=np.linspace(10, 160, 151),
        experiments={"brackets": ("receptance",)},
        identified=("ratio", "second_damping", "share"),
        truth={"ratio": 2.8, "second_damping": 0.05, "share": 0.7},
        runs=1500,
        held_out=True,
    ),
]

PROBLEMS = {problem.name: problem for problem in _ALL}
