"""How measured curves lie against a band."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Flags, Floats
from iuq_core.dataset import Curves
from iuq_core.propagation_bounds.bands import Band


@dataclass(frozen=True)
class Coverage:
    """An entry for each specimen. One with no samples counts as inside."""

    pointwise: Floats
    """The share of its samples inside the pointwise band."""
    whole: Flags
    """Whether all of them are inside the whole-curve band."""


def coverage(band: Band, curves: Curves) -> Coverage:
    samples = np.diff(curves.starts)
    owner = np.repeat(np.arange(len(curves)), samples)

    def outside(lower: Floats, upper: Floats) -> Floats:
        low, high = (np.interp(curves.times, band.times, edge) for edge in (lower, upper))
        return np.bincount(owner, (curves.values < low) | (curves.values > high), minlength=len(curves))

    return Coverage(
        1 - outside(band.lower, band.upper) / samples.clip(1), outside(band.curve_lower, band.curve_upper) == 0
    )
