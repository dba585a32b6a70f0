"""Simulator runs as the core sees them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from iuq_core.arrays import Floats


@dataclass(frozen=True)
class RunBatch:
    """The curves of consecutive runs: for each channel an array (runs, times).

    A curve is finite up to its valid length and NaN after it. A failed run is NaN throughout.
    """

    curves: dict[str, Floats]


Simulate: TypeAlias = Callable[[Floats], Iterator[RunBatch]]
"""Gives the runs at rows (runs, inputs) of unit coordinates, in order, in batches small enough for memory."""
