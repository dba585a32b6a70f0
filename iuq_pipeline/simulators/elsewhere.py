"""Runs that were made elsewhere: a table of their inputs, and the files of their outputs."""

import math
from collections import Counter

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_core.inputs import Box
from iuq_pipeline.readers.table import read_table
from iuq_pipeline.readers.text import require_file
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run
from iuq_pipeline.simulators.outputs import NOT_TEXT, RUN_COLUMN, Absent, OutputReader, table_sheet
from iuq_pipeline.simulators.sheets import Sheet, SolverText
from iuq_pipeline.study.simulator import OutputSettings
from iuq_pipeline.wording import counted

_ROUNDING = 1e-4
"""How far past a bound, in unit coordinates, a value may lie because it was written with few digits."""


def as_heading(name: str) -> str:
    """An input's name as a table has it, so that a spreadsheet takes it for text."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


class FinishedRuns:
    """The runs of the table that lie in the box, up to the last that has an output. Earlier ones without have failed.

    `unit_rows` are shuffled, since a table may be sorted and a design's first rows should spread over the box. A row
    that the table has twice is among them once, and among `repeated_rows`.
    """

    def __init__(self, problem: Problem, box: Box) -> None:
        self._problem, self._settings = problem, problem.settings
        problem.require_channels(list(self._settings.outputs), "the simulator's `outputs` does not say where it is")
        self._path = self._settings.path(self._settings.elsewhere or "")
        names, unit = self._read_inputs(box)
        self._reader = OutputReader(problem, self._open, names, together=True)
        made = self._count_made(len(names))
        inside = np.flatnonzero(np.all(np.abs(unit[:made] - 0.5) <= 0.5 + _ROUNDING, axis=1))
        self.notes = []
        if made < len(names):
            self.notes.append(f"The last {counted(len(names) - made, 'run')} of {self._path.name} have no output yet.")
        if len(inside) < made:
            self.notes.append(f"{counted(made - len(inside), 'run')} lie outside the bounds, and are left out.")
        unit = np.clip(unit, 0, 1)
        self._require_spread(unit[inside], box)
        self._positions: dict[bytes, list[int]] = {}
        for position, row in zip(inside.tolist(), box.from_unit(unit[inside]), strict=True):
            self._positions.setdefault(row.tobytes(), []).append(position)
        self.unit_rows = unit[np.random.default_rng(0).permutation([each[0] for each in self._positions.values()])]
        self.repeated_rows = unit[[each[0] for each in self._positions.values() if len(each) > 1]]

    def run(self, row: Floats, again: bool = False) -> Run:
        """The run at a row in the user's units, or with `again` the second run there."""
        return self._reader.run(self._positions[row.tobytes()][again])

    def _read_inputs(self, box: Box) -> tuple[list[str], Floats]:
        table = read_table(self._path)
        names = table.text(RUN_COLUMN) if RUN_COLUMN in table else [str(row + 1) for row in range(len(table))]
        for name, count in Counter(names).items():
            if count > 1 or not name:
                raise InputError(f"{table.where(names.index(name), RUN_COLUMN)}: each run needs a name of its own.")
        unit = np.random.default_rng(0).random((len(table), len(box)))  # for inputs that only other simulators take
        given = [[as_heading(name), name] in table or not self._problem.shares_inputs for name in box.names]
        values = box.from_unit(unit)
        for column in np.flatnonzero(given) if any(given) else range(len(box)):
            name = box.names[column]
            values[:, column] = table.numbers(list(dict.fromkeys([as_heading(name), name])), missing=False)
        with np.errstate(invalid="ignore", divide="ignore"):
            return names, box.to_unit(values)

    def _count_made(self, runs: int) -> int:
        for position in reversed(range(runs)):
            try:
                self._reader.curves(position)
            except Absent as absent:
                lack = absent.error
                continue
            except CallFailed:
                pass
            return position + 1
        raise InputError(f"No run of {self._path} has an output yet: {lack}. Make the runs, or correct `outputs`.")

    def _require_spread(self, unit: Floats, box: Box) -> None:
        """A surrogate knows nothing beyond its runs, so they must come as near each bound as an even spread would."""
        if not len(unit):
            raise InputError(f"No finished run of {self._path} lies within the inputs' bounds. Are the units the same?")
        gap = max(0.05, 1 - math.exp(-12 / len(unit)))
        low, high = unit.min(axis=0), unit.max(axis=0)
        for at in np.flatnonzero((low > gap) | (high < 1 - gap)):
            raise InputError(
                f"The runs of {self._path} have `{box.names[at]}` only from {box.from_unit(low)[at]:.4g} to "
                f"{box.from_unit(high)[at]:.4g}, and its bounds are {box.lower[at]:g} and {box.upper[at]:g}. "
                "Narrow the bounds, or add runs."
            )

    def _open(self, name: str, output: OutputSettings, shared: bool) -> Sheet:
        path = self._settings.path(name)
        if not path.is_file():
            raise Absent(f"{path} does not exist")
        if name.lower().endswith(NOT_TEXT) or (shared and output.after is None and output.before is None):
            return table_sheet(self._problem, name, path, output)
        require_file(path)
        return SolverText(name, path.read_bytes(), output)
