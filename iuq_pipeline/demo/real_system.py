"""The system that the twin stands for: its true constants, its population, and what the simulator leaves out."""

from collections.abc import Mapping

import numpy as np

from iuq_core.arrays import Floats
from iuq_pipeline.demo.twin import V1, V2, X1, X2, U, closed_loop, coupling, simulate

ALEATORY = ("a1", "a2", "a3", "a4", "a5")
TRUE_E = {"e1": 1.3, "e2": 0.7, "e3": 0.9, "e4": 1.2}
TIMES = np.linspace(0.0, 5.0, 5001)
EXPERIMENTS = {"subsystem": ("y",), "integrated": ("z1", "z2")}
SPECIMENS = 100
"""In each experiment."""
NOISE = 0.01
"""As a fraction of a channel's standard deviation over all its samples."""
MODEL_ERRORS = ("none", "cubic3", "cubic10", "gain", "delay", "drift")

_INTEGRATED_TOGETHER = 500


def draw_specimens(rng: np.random.Generator, n: int) -> Floats:
    """Draw a1..a5 of n specimens, as (n, 5): a1 and a2 correlate, a3 is skewed, and (a4, a5) has two curved modes."""
    n1, n2, n3, n4 = rng.standard_normal((4, n))
    low = rng.random(n) < 0.4
    a4 = np.where(low, 0.55, 1.35) + 0.16 * n3
    columns = [
        1.1 + 0.25 * n1,
        0.95 + 0.3 * (0.7 * n1 + 0.71 * n2),
        2 * rng.beta(2, 5, n),
        a4,
        0.5 + 1.6 * (a4 - 1) ** 2 + 0.1 * n4 + 0.3 * low,
    ]
    return np.clip(np.column_stack(columns), 0, 2)


def inputs_of(a: Floats, e: Mapping[str, float] = TRUE_E) -> dict[str, Floats]:
    """The simulator's inputs for specimens a (n, 5) that share e."""
    return dict(zip(ALEATORY, a.T, strict=True)) | {name: np.full(len(a), value) for name, value in e.items()}


def real_curves(
    x: Mapping[str, Floats], t: Floats, model_error: str, spreads: Mapping[str, float] | None = None
) -> dict[str, Floats]:
    """What the real system does, without noise.

    `drift` scales with each channel's standard deviation: that in `spreads`, or else that of these curves.
    """
    match model_error:
        case "none":
            return simulate(x, t)
        case "cubic3":
            return _hardening(x, t, 3.0)
        case "cubic10":
            return _hardening(x, t, 10.0)
        case "gain":
            return {name: curves * (1 + 0.03 * np.sin(0.6 * t)) for name, curves in simulate(x, t).items()}
        case "delay":
            late, first = simulate(x, t - 0.004), simulate(x, np.zeros(1))
            return {name: np.where(t < 0.004, first[name], curves) for name, curves in late.items()}
        case "drift":
            exact = simulate(x, t)
            spreads = spreads or {name: curves.std() for name, curves in exact.items()}
            return {name: curves + 0.04 * spreads[name] * t / 5 for name, curves in exact.items()}
    raise ValueError(f"unknown model error `{model_error}`; the twin has: {', '.join(MODEL_ERRORS)}")


def measure(
    rng: np.random.Generator, a: Floats, model_error: str, e: Mapping[str, float] = TRUE_E, t: Floats = TIMES
) -> dict[str, Floats]:
    """The measured y, z1 and z2 of specimens a (n, 5), each (n, times)."""
    return {
        name: curves + NOISE * curves.std() * rng.standard_normal(curves.shape)
        for name, curves in real_curves(inputs_of(a, e), t, model_error).items()
    }


def _hardening(x: Mapping[str, Floats], t: Floats, gamma: float) -> dict[str, Floats]:
    """The twin with gamma k (x1 - x2)^3 added to the force between the masses."""
    matrix, start = closed_loop(x)
    m, k = coupling(x)
    push = np.zeros_like(start)
    push[:, V1], push[:, V2] = -gamma * k, gamma * k / m
    curves = {name: np.empty((len(m), len(t))) for name in ("y", "z1", "z2")}
    for first in range(0, len(m), _INTEGRATED_TOGETHER):
        rows = slice(first, first + _INTEGRATED_TOGETHER)
        curves["y"][rows] = _integrate(matrix[rows, :U, :U], push[rows, :U], start[rows, :U], t)[:, V2]
        closed = _integrate(matrix[rows], push[rows], start[rows], t)
        curves["z1"][rows], curves["z2"][rows] = closed[:, X2], closed[:, U]
    return curves


def _integrate(matrix: Floats, push: Floats, start: Floats, t: Floats) -> Floats:
    """Solve state' = matrix state + push (x1 - x2)^3 for all rows as one system. Gives (rows, states, times)."""
    from scipy.integrate import solve_ivp

    def slope(_: float, flat: Floats) -> Floats:
        state = flat.reshape(start.shape)
        stretch = state[:, X1] - state[:, X2]
        return (np.einsum("nij,nj->ni", matrix, state) + push * (stretch * stretch * stretch)[:, None]).ravel()

    solution = solve_ivp(slope, (0.0, t[-1]), start.ravel(), t_eval=t, rtol=1e-7, atol=1e-8)
    return solution.y.reshape(*start.shape, len(t))
