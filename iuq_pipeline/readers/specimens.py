"""Specimens as their tables give them, and the matching of their names."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from iuq_core.arrays import Floats
from iuq_pipeline.readers.names import fold


@dataclass(frozen=True)
class Samples:
    """One curve in its file's order and units, with NaN where a cell is empty."""

    times: Floats
    values: Floats
    place: str
    """Where it is, to begin a message with."""
    time_unit: str = ""
    unit: str = ""
    named: bool = True
    """False where only its position in the file tells whose it is."""


@dataclass
class Specimen:
    """What has been read of one specimen."""

    names: tuple[str, ...]
    """Its name, then others by which `exclude` or a table of conditions may call it."""
    curves: dict[str, Samples] = field(default_factory=dict)
    conditions: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.names[0]


class Roll:
    """Finds names in a list: as they are, or else in another letter case or with other leading zeros."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._loose: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            self._exact[name].append(index)
            self._loose[_loose(name)].append(index)

    def find(self, *names: str) -> list[int]:
        """The positions of the first of these names that is on the roll."""
        for name in names:
            if found := self._exact.get(name) or self._loose.get(_loose(name)):
                return found
        return []


def _loose(name: str) -> str:
    return name.lstrip("0") or "0" if name.isdecimal() else fold(name)
