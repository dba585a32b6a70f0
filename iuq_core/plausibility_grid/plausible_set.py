"""The plausible set of the default method: every e at which each specimen can be matched nearly as well as at any."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.best_fit import BestFit
from iuq_core.fitting.joint import retrieve
from iuq_core.plausibility_grid.allowance import Allowance, allowance
from iuq_core.plausibility_grid.faces import STRIDE, Walks, walk_to_faces


@dataclass(frozen=True)
class PlausibleSet:
    """The set as far as it was walked. Unknowns are those of the specimens `judges`."""

    judges: Integers
    allowance: Allowance
    pieces: tuple[Walks, ...]
    """One for each separate solution, the best first."""
    excess: Floats
    """Of each piece's minimum over the best."""
    passed: Floats
    """The unknowns (k, specimens, unknowns) at other plausible minima, which a piece's walks went by."""

    def sample(self, count: int, rng: np.random.Generator, places: Integers | None = None) -> Floats:
        """Unknowns (count, specimens, unknowns) between the walked points, or (count, unknowns) of one specimen each.

        Each is a plausible point, moved by part of the way from a minimum to each of two faces. Every minimum gets its
        share, so that none is later ruled out only for want of runs near it.
        """
        drawn = []
        for number in range(count):
            turn, own = (
                number % (len(self.pieces) + bool(len(self.passed))),
                slice(None) if places is None else places[number],
            )
            piece = self.pieces[turn % len(self.pieces)]
            rows, weights = piece.unknowns[:, own], rng.dirichlet(np.full(4, 0.7))
            moves = weights[2:] @ (rows[rng.choice(np.append(piece.faces, 0), 2)] - rows[0]).swapaxes(0, -2)
            if turn == len(self.pieces):
                drawn.append(self.passed[rng.integers(len(self.passed)), own] + moves / 3)
                continue
            along = np.flatnonzero(piece.inside & (piece.walk // 2 == rng.choice(piece.walk) // 2))
            start = rows[rng.choice(along) if len(along) else 0]
            drawn.append(rows[0] + np.sqrt(weights[:2].sum()) * (start - rows[0]) + moves)
        return np.clip(drawn, 0.0, 1.0)


def plausible_set(
    comparison: Comparison,
    fit: BestFit,
    confidence: float,
    least_model_error: float,
    rng: np.random.Generator,
    precision: float = 0.02,
) -> PlausibleSet:
    """Walk from the best mode, and from each other plausible mode that no earlier walk has gone by."""
    judges, own = fit.judges, comparison.aleatory
    modes = retrieve(comparison, judges, fit.modes[:, judges])
    excess = modes.cost.sum(1) - modes.cost[0].sum()
    allowed = allowance(comparison, judges, modes[0], confidence, least_model_error, rng)
    radius = np.full_like(allowed.radius, np.inf) if fit.mostly_untrusted else allowed.radius
    pieces: list[Walks] = []
    kept, passed = [], []
    for number in np.flatnonzero(excess <= allowed.far_radius**2):
        if any(_goes_by(piece, modes.rows[number, 0, own:]) for piece in pieces):
            passed.append(number)
        else:
            pieces.append(walk_to_faces(comparison, judges, modes[number], radius, precision, rng))
            kept.append(number)
    return PlausibleSet(judges, allowed, tuple(pieces), excess[kept], modes.rows[passed])


def _goes_by(piece: Walks, e: Floats) -> bool:
    """Whether the point lies within the piece's box, and within a stride of a plausible point of its walks."""
    walked = piece.unknowns[:, 0, -len(e) :]
    ends = walked[[0, *piece.faces]]
    enclosed = np.all((e > ends.min(axis=0) - 0.01) & (e < ends.max(axis=0) + 0.01))
    return bool(enclosed and np.abs(walked[piece.inside] - e).max(axis=1).min() < STRIDE)
