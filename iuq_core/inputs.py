"""The simulator's inputs, and the unit cube in which the core handles them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from iuq_core.arrays import Floats


@dataclass(frozen=True)
class Box:
    """Named inputs with their bounds. Unit coordinates run from 0 to 1, evenly in the logarithm where `log` is set."""

    names: tuple[str, ...] = ()
    lower: tuple[float, ...] = ()
    upper: tuple[float, ...] = ()
    log: tuple[bool, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.names + other.names, self.lower + other.lower, self.upper + other.upper, self.log + other.log
        )

    def to_unit(self, values: Floats) -> Floats:
        """Map values (..., inputs) in the user's units to unit coordinates."""
        start, stop = self._even(self.lower), self._even(self.upper)
        return (self._even(values) - start) / (stop - start)

    def from_unit(self, unit: Floats) -> Floats:
        """Map unit coordinates (..., inputs) to the user's units, never past the bounds."""
        start, stop = self._even(self.lower), self._even(self.upper)
        values = start + np.asarray(unit, dtype=float) * (stop - start)
        np.exp(values, out=values, where=np.array(self.log, dtype=bool))
        return np.clip(values, self.lower, self.upper)

    def _even(self, values: Floats | tuple[float, ...]) -> Floats:
        even = np.array(values, dtype=float)
        return np.log(even, out=even, where=np.array(self.log, dtype=bool))


@dataclass(frozen=True)
class InputSpace:
    """All inputs by kind. A row of inputs always has its columns in this order."""

    aleatory: Box
    epistemic: Box = Box()
    conditions: Box = Box()

    @property
    def all(self) -> Box:
        return self.aleatory + self.epistemic + self.conditions
