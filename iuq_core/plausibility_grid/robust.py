"""The default method's box, and the epistemic points that stand for it."""

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.best_fit import BestFit
from iuq_core.fitting.joint import fit_jointly, retrieve
from iuq_core.plausibility_grid.allowance import relative_plausibility
from iuq_core.plausibility_grid.plausible_set import PlausibleSet, plausible_set
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.sampling import farthest_first

FLAT = 0.3
"""A side longer than this share of its range may be a valley with no lowest point."""


def robust_plausibility(
    comparison: Comparison,
    fit: BestFit,
    confidence: float,
    least_model_error: float,
    points: int,
    rng: np.random.Generator,
) -> Plausibility:
    """The box around the plausible set, with the best point, one on each face, and the rest spread over the set."""
    comparison = comparison.with_noise(fit.noise, fit.modes[0])
    found, own = plausible_set(comparison, fit, confidence, least_model_error, rng), comparison.aleatory
    radius = found.allowance.radius
    rows, values = _landmarks(found, own, confidence)
    rows = _past_failures(comparison, found, rows)
    rows = np.concatenate([_centred(comparison, found)[None], rows[1:]])
    lower, upper = rows[:, 0, own:].min(axis=0), rows[:, 0, own:].max(axis=0)

    def in_box(candidates: Floats) -> Floats:
        return (candidates[:, 0, own:] - lower) / np.maximum(upper - lower, 1e-12)

    distinct = np.sort(farthest_first(in_box(rows), len(rows), apart=0.0))
    rows, values = rows[distinct], values[distinct]
    if len(rows) < points and comparison.epistemic:
        candidates = found.sample(8 * points, rng)
        candidates[..., own:] = np.clip(candidates[..., own:], lower, upper)
        wanted = len(rows) + 2 * (points - len(rows))
        chosen = farthest_first(np.vstack([in_box(rows), in_box(candidates)]), wanted, len(rows))[len(rows) :]
        tried = retrieve(comparison, found.judges, np.concatenate([rows[:1], candidates[chosen - len(rows)]]))
        excess = tried.cost[1:].sum(1) - tried.cost[0].sum()
        order = np.argsort(np.maximum(excess, radius.max() ** 2), kind="stable")[: points - len(rows)]
        rows = np.concatenate([rows, tried.rows[1:][order]])
        values = np.append(values, relative_plausibility(excess[order], radius.max(), confidence))
    unknowns = np.repeat(fit.modes[:1], len(rows), axis=0)
    unknowns[:, found.judges], unknowns[:, :, own:] = rows, rows[:, :1, own:]
    profiles = tuple(_profile(found, own, axis, confidence) for axis in range(comparison.epistemic))
    return Plausibility(
        lower, upper, rows[:, 0, own:], values, profiles, len(found.pieces), unknowns, fit, found.allowance
    )


def _landmarks(found: PlausibleSet, own: int, confidence: float) -> tuple[Floats, Floats]:
    """The unknowns and plausibility of each piece's minimum, and of the outermost point at each face of the box."""
    rows = [piece.unknowns[0] for piece in found.pieces]
    values = list(relative_plausibility(found.excess, max(found.allowance.far_radius, 1.0), confidence))
    for walk, radius in enumerate(found.allowance.radius.T.ravel()):
        ends = [piece.unknowns[piece.faces[walk], 0, own + walk // 2] for piece in found.pieces]
        number = int(np.argmax(ends) if walk % 2 else np.argmin(ends))
        piece = found.pieces[number]
        rows.append(piece.unknowns[piece.faces[walk]])
        excess = min(piece.excess[piece.faces[walk]], radius**2)
        values.append(values[number] * relative_plausibility(np.array(excess), radius, confidence))
    return np.array(rows), np.array(values)


def _centred(comparison: Comparison, found: PlausibleSet) -> Floats:
    """The best unknowns or, in a valley so flat that chance has picked the minimum, those halfway along it."""
    piece, own, allowed = found.pieces[0], comparison.aleatory, found.allowance
    ends = piece.unknowns[piece.faces].reshape(comparison.epistemic, 2, *piece.unknowns.shape[1:])
    sides = np.diagonal(ends[:, 1, 0, own:] - ends[:, 0, 0, own:])
    if not np.any(sides > FLAT):
        return piece.unknowns[0]
    widest = np.arange(len(sides)) == sides.argmax()
    both = fit_jointly(comparison, found.judges, np.stack([piece.unknowns[0], ends[widest][0].mean(axis=0)]), widest)
    chance = 1 + allowed.surrogate_norm**2 + 0.01 * allowed.visible_error**2
    return both.rows[1] if np.diff(both.cost.sum(axis=1)) < chance else piece.unknowns[0]


def _past_failures(comparison: Comparison, found: PlausibleSet, rows: Floats) -> Floats:
    """Take a face out to its bound where the simulator fails for most specimens: nothing there can be ruled out."""
    for walk, face in enumerate(rows[len(found.pieces) :]):
        if comparison.untrusted(found.judges, face).mean() > 0.5:
            face[:, comparison.aleatory + walk // 2] = walk % 2
    return rows


def _profile(found: PlausibleSet, own: int, axis: int, confidence: float) -> Floats:
    parts = []
    for piece, excess in zip(found.pieces, found.excess, strict=True):
        along = (piece.walk // 2 == axis) | (np.arange(len(piece.walk)) == 0)
        values = relative_plausibility(
            piece.excess[along], found.allowance.radius[piece.walk[along] % 2, axis], confidence
        )
        values *= relative_plausibility(excess, max(found.allowance.far_radius, 1.0), confidence)
        parts.append(np.column_stack([piece.unknowns[along, 0, own + axis], values]))
    profile = np.vstack(parts)
    return profile[np.argsort(profile[:, 0])]
