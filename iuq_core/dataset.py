"""The measurements: for each specimen its own times, values and conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from iuq_core.arrays import Floats, Integers


@dataclass(frozen=True)
class Curves:
    """One channel of several specimens, laid end to end. Specimen i owns the samples `starts[i]:starts[i + 1]`.

    Every sample is finite and a specimen's times never decrease. A specimen may have no sample of a channel.
    """

    times: Floats
    values: Floats
    starts: Integers

    @classmethod
    def of(cls, curves: Sequence[tuple[Floats, Floats]]) -> Self:
        """Gather a (times, values) pair a specimen, in order of time and without the missing samples."""
        kept = []
        for times, values in curves:
            present = np.flatnonzero(~np.isnan(times) & ~np.isnan(values))
            present = present[np.argsort(times[present], kind="stable")]
            kept.append((times[present], values[present]))
        return cls(
            np.concatenate([times for times, _ in kept], dtype=float),
            np.concatenate([values for _, values in kept], dtype=float),
            np.cumsum([0] + [len(times) for times, _ in kept]),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, specimen: int) -> tuple[Floats, Floats]:
        own = slice(self.starts[specimen], self.starts[specimen + 1])
        return self.times[own], self.values[own]


@dataclass(frozen=True)
class Experiment:
    """Specimens that were measured in the same way.

    `conditions` is (specimens, conditions) in the user's units. `noise` is None where the data are to decide.
    """

    name: str
    simulator: str
    specimens: tuple[str, ...]
    channels: dict[str, Curves]
    conditions: Floats
    noise: Literal["constant", "proportional"] | None = None


@dataclass(frozen=True)
class Dataset:
    """All of a study's experiments, and notes on how their files were understood."""

    experiments: tuple[Experiment, ...]
    notes: tuple[str, ...] = ()
