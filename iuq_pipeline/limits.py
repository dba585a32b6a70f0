"""How large an input may be. Past a limit the input is refused at once, by the limit's name."""

from dataclasses import dataclass

from iuq_core.errors import InputError


@dataclass(frozen=True)
class Limit:
    """The most of something that a study may have, and what to do about more."""

    most: int
    what: str
    cure: str

    def enforce(self, count: int, where: str) -> None:
        if count > self.most:
            raise InputError(f"{where}: {count:,} is past the limit of {self.most:,} {self.what}. {self.cure}")


STUDY_BYTES = Limit(10_000_000, "bytes in a study file", "Is this the right file?")
FILE_BYTES = Limit(1_000_000_000, "bytes in a data file", "Keep only the columns that are used, or thin the samples.")
CELLS = Limit(100_000_000, "cells in a table", "Keep only the columns that are used, or thin the samples.")
COLUMNS = Limit(100_000, "columns in a table", "Use a long table, with a row a sample.")
SPECIMENS = Limit(20_000, "specimens in a study", "Is the specimens' column the right one? If so, use a random subset.")
CURVE_SAMPLES = Limit(1_000_000, "samples in a curve", "Thin the samples, or set a `window`.")
SAMPLES = Limit(50_000_000, "samples in a study", "Thin the samples, or set a `window`.")
INPUTS = Limit(200, "inputs in a study", "Fix the inputs that matter least inside the simulator.")
