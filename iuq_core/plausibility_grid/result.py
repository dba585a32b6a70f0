"""What both methods find about the epistemic inputs."""

from dataclasses import dataclass

from iuq_core.arrays import Floats
from iuq_core.fitting.best_fit import BestFit
from iuq_core.plausibility_grid.allowance import Allowance


@dataclass(frozen=True)
class Plausibility:
    """The box and its points, in unit coordinates. Point 0 is the most plausible, and has a plausibility of 1."""

    lower: Floats
    upper: Floats
    points: Floats
    """(points, epistemic)."""
    plausibility: Floats
    profiles: tuple[Floats, ...]
    """For each input, rows of (value, plausibility) in order of value."""
    pieces: int = 1
    """The number of separate solutions inside the box."""
    unknowns: Floats | None = None
    """Each specimen's unknowns at each point (points, specimens, unknowns). The paper's method has none yet."""
    fit: BestFit | None = None
    allowance: Allowance | None = None
