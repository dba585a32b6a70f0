"""Walk each epistemic input away from a minimum, both ways, until the cost has risen by its allowance."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.joint import Reduced, fit_jointly, retrieve_globally, shifted
from iuq_core.fitting.least_squares import Solutions, on_bound, solve_free

STRIDE = 0.2
"""The longest step, so that a curved valley is followed and not jumped out of."""


@dataclass(frozen=True)
class Walks:
    """Every point that the walks from one minimum reached. Walk 2j lowers input j, and walk 2j + 1 raises it."""

    unknowns: Floats
    """(points, specimens, unknowns)."""
    walk: Integers
    excess: Floats
    """The total cost beyond the minimum's."""
    inside: Flags
    faces: Integers
    """For each walk, its last plausible point or the one just past it."""


def walk_to_faces(
    comparison: Comparison,
    judges: Integers,
    minimum: Solutions,
    radius: Floats,
    precision: float,
    rng: np.random.Generator,
) -> Walks:
    """Profile the cost along every input, all walks at once, to within `precision` of the `radius` (2, epistemic).

    The other epistemic inputs and all the aleatory ones are fitted afresh at each step. Steps are Newton's, on the
    square root of the excess, within the bracket found so far.
    """
    own, count = comparison.aleatory, 2 * comparison.epistemic
    walks = np.arange(count)
    axis, sign, radius = walks // 2, 2.0 * (walks % 2) - 1, radius.T.ravel()
    fixed, origin = np.eye(comparison.epistemic, dtype=bool)[axis], minimum.rows[0, own:][axis]
    room, least = np.where(sign > 0, 1 - origin, origin), minimum.cost.sum()
    held_at_first = on_bound(minimum.rows[:, :own], minimum.gradient[:, :own]).sum()
    latest = minimum[None][np.zeros(count, dtype=int)]
    inner, target = latest[walks], radius.copy()
    low, high, at = np.zeros(count), np.full(count, np.inf), np.zeros(count)
    points, visits, faces = [minimum.rows], [(0, 0.0, True)], np.zeros(count, dtype=int)
    live = walks[room > 0]
    for _ in range(30):
        if not len(live):
            break
        gap = target[live] ** 2 - (latest.cost[live].sum(1) - least)
        _, slope, bend = _tangent(latest[live], own, fixed[live], sign[live])
        wanted = at[live] + _root(gap, slope, bend)
        margin = 0.05 * np.minimum(high - low, 1.0)[live] * np.isfinite(high[live])
        astray = ~((wanted > low[live]) & (wanted < high[live]))
        wanted = np.where(astray, (low + np.minimum(high, low + 2 * STRIDE))[live] / 2, wanted)
        wanted = np.clip(wanted, low[live] + margin, np.minimum(low + STRIDE, room)[live])
        base = inner[live]
        direction, _, _ = _tangent(base, own, fixed[live], sign[live])
        starts = shifted(base, Reduced.of(base, own).following, direction * (wanted - low[live])[:, None])
        tolerance = precision * np.minimum(radius[live], 1e3) ** 2
        found = fit_jointly(comparison, judges, starts, fixed[live], tolerance, iterations=8)
        # A bound that a specimen has just met may be only noise's doing, which costs about one.
        credit = np.maximum(on_bound(found.rows[..., :own], found.gradient[..., :own]).sum((1, 2)) - held_at_first, 0)
        target[live] = np.sqrt(radius[live] ** 2 + credit + _strain(found, own, fixed[live], radius))
        first_out = (found.cost.sum(1) - least > target[live] ** 2) & np.isinf(high[live]) & (wanted > STRIDE / 2)
        for each in np.flatnonzero(first_out):
            found[each] = retrieve_globally(comparison, judges, found.rows[each], rng, starts=1)
        excess = found.cost.sum(1) - least
        ratio = np.sqrt(excess.clip(0)) / target[live]
        inside, close = ratio <= 1, (ratio > 1 - precision / 2) & (ratio < 1 + precision)
        latest[live], at[live] = found, wanted
        inner[live[inside]], low[live[inside]], high[live[~inside]] = found[inside], wanted[inside], wanted[~inside]
        at_bound = inside & (wanted >= room[live])
        face = close | at_bound | ~inside | np.isinf(high[live])
        faces[live[face]] = len(points) + np.flatnonzero(face)
        points += list(found.rows)
        visits += zip(live, excess, inside | close, strict=True)
        live = live[~(close | at_bound | (high[live] - low[live] < precision / 3 * low[live]))]
    walk, excesses, insides = (np.array(column) for column in zip(*visits, strict=True))
    return Walks(np.array(points), walk, excesses, insides, faces)


def _strain(state: Solutions, own: int, fixed: Flags, radius: Floats) -> Floats:
    """What it costs that bounds hold the other epistemic inputs back, up to those inputs' own allowance.

    An error may carry their best fit past a bound though the truth is inside, and a walk must not be charged for that.
    """
    reduced = Reduced.of(state, own)
    gradient = reduced.gradient.sum(1)
    held = on_bound(state.rows[:, 0, own:], gradient) & ~fixed
    gain = np.sum(gradient * solve_free(reduced.curvature.sum(1), gradient[..., None], fixed, 1.0)[..., 0], axis=1)
    return np.minimum(gain.clip(0), np.sum(np.where(held, radius.reshape(-1, 2).max(axis=1) ** 2, 0.0), axis=1))


def _tangent(state: Solutions, own: int, fixed: Flags, sign: Floats) -> tuple[Floats, Floats, Floats]:
    """The direction in which e follows a unit step of each walk, and half the cost's slope and curvature along it."""
    reduced = Reduced.of(state, own)
    gradient, curvature = reduced.gradient.sum(1), reduced.curvature.sum(1)
    step, held = fixed * sign[:, None], fixed | on_bound(state.rows[:, 0, own:], gradient)
    direction = step - solve_free(curvature, curvature @ step[..., None], held, 1.0)[..., 0]
    bend = np.sum(direction * (curvature @ direction[..., None])[..., 0], axis=1)
    return direction, np.sum(direction * gradient, axis=1), bend.clip(1e-12)


def _root(gap: Floats, slope: Floats, bend: Floats) -> Floats:
    """The outer step at which `2 slope t + bend t^2` is `gap`, or that of its lowest point if it never falls so far."""
    return (np.sqrt((slope**2 + bend * np.minimum(gap, 1e30)).clip(0)) - slope) / bend
