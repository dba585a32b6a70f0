"""Many small least-squares problems in the unit cube, solved at once by projected Levenberg-Marquardt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers

Linearise: TypeAlias = Callable[[Integers, Floats], tuple[Floats, Floats, Floats]]
"""Gives the costs, half their gradients and their Gauss-Newton matrices, for the named problems at the given rows."""

TOLERANCE = 1e-3
"""A step that promises to gain less than this is not worth taking: one sample's noise costs about 1."""


@dataclass(frozen=True)
class Solutions:
    """Rows (..., k), and at each its cost, half its gradient (..., k) and its Gauss-Newton matrix (..., k, k)."""

    rows: Floats
    cost: Floats
    gradient: Floats
    curvature: Floats

    def __getitem__(self, index: object) -> Self:
        return type(self)(*(np.array(part[index]) for part in self._parts))  # type: ignore[call-overload]

    def __setitem__(self, index: object, other: Self) -> None:
        for part, new in zip(self._parts, other._parts, strict=True):
            part[index] = new  # type: ignore[call-overload]

    def grouped(self, size: int) -> Self:
        """Split the first axis into groups of `size` problems."""
        return type(self)(*(part.reshape(-1, size, *part.shape[1:]) for part in self._parts))

    @property
    def _parts(self) -> tuple[Floats, ...]:
        return self.rows, self.cost, self.gradient, self.curvature


def descend(linearise: Linearise, problems: Integers, starts: Floats, free: int, iterations: int = 30) -> Solutions:
    """Minimise over the first `free` columns of starts (n, k). A problem drops out as soon as it has converged."""
    state = Solutions(starts.copy(), *linearise(problems, starts))
    caution, live = np.full(len(starts), 0.1), np.arange(len(starts))
    for _ in range(iterations):
        step, gain = bounded_step(
            state.rows[live, :free], state.gradient[live, :free], state.curvature[live, :free, :free], caution[live]
        )
        worthwhile = np.abs(gain) > TOLERANCE + 1e-5 * state.cost[live]
        live, step, gain = live[worthwhile], step[worthwhile], gain[worthwhile]
        if not len(live):
            break
        rows = state.rows[live]
        rows[:, :free] += step
        trial = Solutions(rows, *linearise(problems[live], rows))
        gained = state.cost[live] - trial.cost
        caution[live] = next_caution(caution[live], gained, gain)
        state[live[gained > 0]] = trial[gained > 0]
    return state


def next_caution(caution: Floats, gained: Floats, promised: Floats) -> Floats:
    """Relax after a step that kept its promise, and tighten after one that lost."""
    kept = gained > 0.3 * np.abs(promised)
    return np.where(kept, caution / 4, np.where(gained > 0, 2 * caution, np.maximum(8 * caution, 0.5)))


def on_bound(rows: Floats, gradient: Floats) -> Flags:
    """Which entries a bound keeps from going further down."""
    return ((rows <= 1e-12) & (gradient > 0)) | ((rows >= 1 - 1e-12) & (gradient < 0))


def solve_free(curvature: Floats, right: Floats, held: Flags, damping: Floats | float = 0.0) -> Floats:
    """Solve the damped systems (..., k, k) for `right` (..., k, m), with zero for the entries that are `held`."""
    free = ~held
    ridge = damping + 1e-12 * np.trace(curvature, axis1=-2, axis2=-1) + 1e-30
    matrix = curvature * (free[..., :, None] & free[..., None, :]) + ridge[..., None, None] * np.eye(held.shape[-1])
    return np.linalg.solve(matrix, right * free[..., None])


def bounded_step(
    rows: Floats, gradient: Floats, curvature: Floats, caution: Floats, fixed: Flags | bool = False
) -> tuple[Floats, Floats]:
    """A step (n, k) inside the cube, no longer than about 1 / `caution`, and the gain that the quadratic promises.

    An entry that would cross a bound is put on it, and the others are solved for again.
    """
    held = on_bound(rows, gradient) | fixed
    damping = caution * np.linalg.norm(gradient * ~held, axis=1)
    step, again = np.zeros_like(rows), np.arange(len(rows))
    for _ in range(3):
        forced = step[again] * held[again]
        pull = gradient[again, :, None] + curvature[again] @ forced[:, :, None]
        wanted = rows[again] + forced - solve_free(curvature[again], pull, held[again], damping[again])[..., 0]
        step[again] = np.clip(wanted, 0.0, 1.0) - rows[again]
        crossed = (np.abs(wanted - 0.5) > 0.5) & ~held[again]
        held[again] |= crossed
        again = again[crossed.any(axis=1)]
        if not len(again):
            break
    return step, -np.sum(step * (2 * gradient + (curvature @ step[:, :, None])[..., 0]), axis=1)
