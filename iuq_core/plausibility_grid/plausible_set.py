"""The plausible set of the default method: every e at which each specimen can be matched nearly as well as at any."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.best_fit import BestFit
from iuq_core.fitting.joint import retrieve
from iuq_core.plausibility_grid.allowance import Allowance, allowance
from iuq_core.plausibility_grid.faces import Walks, walk_to_faces


@dataclass(frozen=True)
class PlausibleSet:
    """The set as far as it was walked. Unknowns are those of the specimens `judges`."""

    judges: Integers
    allowance: Allowance
    pieces: tuple[Walks, ...]
    """One for each separate solution, the best first."""
    excess: Floats
    """Of each piece's minimum over the best."""

    def sample(self, count: int, rng: np.random.Generator, places: Integers | None = None) -> Floats:
        """Unknowns (count, specimens, unknowns) between the walked points, or (count, unknowns) of one specimen each.

        Each is a plausible point, moved by part of the way from its minimum to each of two faces.
        """
        drawn = []
        for number in range(count):
            piece = self.pieces[number % len(self.pieces)]
            rows = piece.unknowns if places is None else piece.unknowns[:, places[number]]
            ends = np.append(piece.faces, 0)
            start = rng.choice(
                np.flatnonzero(piece.inside & (piece.walk // 2 == rng.choice(piece.walk) // 2)).tolist() or [0]
            )
            weights = rng.dirichlet(np.full(4, 0.7))
            moves = rows[rng.choice(ends, 2)] - rows[0]
            drawn.append(
                rows[0] + np.sqrt(weights[:2].sum()) * (rows[start] - rows[0]) + weights[2:] @ moves.swapaxes(0, -2)
            )
        return np.clip(drawn, 0.0, 1.0)


def plausible_set(
    comparison: Comparison,
    fit: BestFit,
    confidence: float,
    least_model_error: float,
    rng: np.random.Generator,
    precision: float = 0.02,
) -> PlausibleSet:
    """Walk from the best mode, and from each other plausible mode that no earlier walk has enclosed."""
    judges, own = fit.judges, comparison.aleatory
    modes = retrieve(comparison, judges, fit.modes[:, judges])
    excess = modes.cost.sum(1) - modes.cost[0].sum()
    allowed = allowance(comparison, judges, modes[0], confidence, least_model_error, rng)
    pieces: list[Walks] = []
    kept = []
    for number in np.flatnonzero(excess <= allowed.far_radius**2):
        e = modes.rows[number, 0, own:]
        walked = (piece.unknowns[[0, *piece.faces], 0, own:] for piece in pieces)
        if not any(np.all((e > ends.min(axis=0) - 0.01) & (e < ends.max(axis=0) + 0.01)) for ends in walked):
            radius = np.full((2, len(e)), np.inf) if fit.mostly_untrusted else allowed.radius
            pieces.append(walk_to_faces(comparison, judges, modes[number], radius, precision, rng))
            kept.append(number)
    return PlausibleSet(judges, allowed, tuple(pieces), excess[kept])
