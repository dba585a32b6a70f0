"""From the files that runs wrote to their curves, as the study's `outputs` describes them."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run, on_grid, run_of
from iuq_pipeline.simulators.run_inputs import for_run
from iuq_pipeline.simulators.sheets import Sheet, SolverText, TableSheet
from iuq_pipeline.study.simulator import Column, OutputSettings
from iuq_pipeline.wording import counted, listed

STANDARD_OUTPUT = "<standard output>"
RUN_COLUMN = "run"
NOT_TEXT = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".parquet", ".pq", ".xlsx", ".xls", ".ods")

Opener: TypeAlias = Callable[[str, OutputSettings, bool], Sheet]
"""Opens a file, given its name, the output that names it, and whether it holds several runs."""


class Absent(CallFailed):
    """A run has left nothing where its output should be."""


class NotKept(Exception):
    """A file is needed that was too large to keep."""


class OutputReader:
    """Reads the runs with these `names`. A file whose name has no `{{ run }}` in it holds them all, if `together`."""

    def __init__(self, problem: Problem, open_file: Opener, names: Sequence[str], together: bool) -> None:
        self._outputs, self._grid = problem.settings.outputs, problem.settings.grid
        self._open, self._names, self._together = open_file, names, together
        self._of_all: dict[Any, Any] = {}
        self._of_one: dict[Any, Any] = {}

    def run(self, position: int) -> Run:
        try:
            return run_of(self.curves(position))
        except CallFailed as failure:
            return Run(failure.status, failure.error)

    def curves(self, position: int) -> dict[str, Floats]:
        self._of_one.clear()
        return {channel: output.scale * self._curve(output, position) for channel, output in self._outputs.items()}

    def _curve(self, output: OutputSettings, position: int) -> Floats:
        run = self._names[position]
        sheet, shared = self._sheet(output.file, output, run)
        if output.column is not None:
            values, *times = self._columns(sheet, shared, output, run)
        else:
            values, times = self._row(sheet, output, position) if shared else sheet.numbers(), []
        if output.time_file is not None:
            clock, _ = self._sheet(output.time_file, OutputSettings(), run)
            times = [
                self._once(output.time_file, ("times", id(clock), output.time), lambda: _times(clock, output.time))
            ]
            if self._together and "{{" not in output.time_file:  # the times of all, of which this run may end early
                times = [times[0][: len(values)]]
        if not len(values):
            raise CallFailed(f"{sheet.name} holds no numbers", "unreadable")
        curve = on_grid(times[0], values, self._grid) if times else self._padded(sheet, values)
        if np.isnan(curve[-1]) and sheet.cut_off and not shared:
            values = np.append(values[:-1], np.nan)
            return on_grid(times[0], values, self._grid) if times else self._padded(sheet, values)
        return curve

    def _padded(self, sheet: Sheet, values: Floats) -> Floats:
        """Values without times are on the grid, and may end early."""
        missing = len(self._grid) - len(values)
        if missing < 0 or (missing and sheet.broken):
            raise CallFailed(
                f"{sheet.name} has {counted(len(values), 'value')}{' among lines of text' * sheet.broken}, and the "
                f"grid has {counted(len(self._grid), 'time')}. In `outputs`, name the `column` or the solver's `time`",
                "unreadable",
            )
        return np.append(values, np.full(missing, np.nan))

    def _columns(self, sheet: Sheet, shared: bool, output: OutputSettings, run: str) -> list[Floats]:
        """The run's values, and its times if they are in the same file."""
        assert output.column is not None
        times = [] if output.time is None or output.time_file else [output.time]
        if isinstance(output.column, str) and "{{" in output.column:
            if (column := for_run(output.column, run)) not in sheet:
                raise Absent(f"{sheet.name} has no column `{column}`")
            return sheet.columns([column, *times], None)[0]
        keys, label = [output.column, *times], self._label(sheet, output) if shared else None
        columns, labels = self._once(
            output.file, ("columns", id(sheet), *keys, label), lambda: sheet.columns(keys, label)
        )
        if shared and labels is None:
            raise CallFailed(f"{sheet.name} holds several runs. In `outputs`, name its `run` column", "unreadable")
        return [column[self._rows_of(sheet, labels, run)] for column in columns] if shared else columns

    def _row(self, sheet: Sheet, output: OutputSettings, position: int) -> Floats:
        """The run's values in a file with a row a run."""
        label = self._label(sheet, output)
        rows, labels = self._once(output.file, ("rows", id(sheet), label), lambda: sheet.rows(label))
        if labels is not None:
            return np.concatenate([rows[at] for at in self._rows_of(sheet, labels, self._names[position])])
        if len(rows) != len(self._names):
            raise CallFailed(
                f"{sheet.name} has {counted(len(rows), 'row')} of numbers for {counted(len(self._names), 'run')}. "
                "It needs a row a run, or a `run` column that `outputs` names",
                "unreadable",
            )
        return rows[position]

    def _label(self, sheet: Sheet, output: OutputSettings) -> Column | None:
        found = self._once(output.file, ("has runs", id(sheet)), lambda: RUN_COLUMN in sheet)
        return output.run or (RUN_COLUMN if found else None)

    def _rows_of(self, sheet: Sheet, labels: list[str], run: str) -> list[int]:
        """Labels that are not the runs' names show that the two are counted differently, so that all would be wrong."""

        def grouped() -> dict[str, list[int]]:
            written: dict[str, list[int]] = {}
            for row, label in enumerate(labels):
                written.setdefault(label, []).append(row)
            groups = {_plain(label): rows for label, rows in written.items()}
            if strangers := sorted(groups.keys() - set(map(_plain, self._names))):
                raise CallFailed(
                    f"{sheet.name} has rows of the run {listed(strangers, 3)}, and the runs are "
                    f"`{self._names[0]}` to `{self._names[-1]}`. Check the `run` column, and a batch's `first_run`",
                    "unreadable",
                )
            return groups

        rows = self._once(None, ("groups", id(labels)), grouped).get(_plain(run))
        if rows is None:
            raise Absent(f"{sheet.name} has no row of this run")
        return rows

    def _sheet(self, file: str | None, output: OutputSettings, run: str) -> tuple[Sheet, bool]:
        name = os.path.normpath(for_run(file, run)) if file else STANDARD_OUTPUT
        shared = self._together and "{{" not in (file or "")
        key = ("sheet", name, output.after, output.before, output.variable)
        return self._once(file, key, lambda: self._open(name, output, shared)), shared

    def _once(self, file: str | None, key: tuple, read: Callable[[], Any]) -> Any:
        """Read once what serves several channels or runs. What comes of one run's own file goes with that run."""
        known = self._of_one if "{{" in (file or "") else self._of_all
        if key not in known:
            try:
                known[key] = read()
            except CallFailed as failure:
                known[key] = failure
        if isinstance(known[key], CallFailed):
            raise known[key].with_traceback(None)
        return known[key]


def read_call(problem: Problem, files: Mapping[str, bytes | None], runs: int) -> list[Run]:
    """The runs of one call of an executable, from the files that it left. It may raise `NotKept`."""

    def open_file(name: str, output: OutputSettings, shared: bool) -> Sheet:
        if name not in files:
            others = listed(sorted(each for each in files if not each.startswith("<")))
            raise CallFailed(f"it wrote no file {name} (it wrote: {others})", "unreadable")
        if (content := files[name]) is None:
            raise NotKept(name)
        if not name.lower().endswith(NOT_TEXT):
            return SolverText(name.strip("<>"), content, output)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, Path(name).name).write_bytes(content)
            return table_sheet(problem, name, Path(folder, Path(name).name), output)

    first = problem.settings.first_run
    reader = OutputReader(problem, open_file, [str(first + at) for at in range(runs)], bool(problem.settings.batch))
    try:
        return [reader.run(position) for position in range(runs)]
    except InputError as error:
        return [Run("unreadable", str(error))] * runs


def table_sheet(problem: Problem, name: str, path: Path, output: OutputSettings) -> Sheet:
    from iuq_pipeline.readers.table import read_table

    return TableSheet(name, read_table(path, variable=output.variable, transpose=False), problem.inputs)


def _times(sheet: Sheet, column: Column | None) -> Floats:
    return sheet.numbers() if column is None else sheet.columns([column], None)[0][0]


def _plain(label: str) -> str:
    """A run's name, in one spelling where it is a whole number."""
    try:
        return str(int(float(label))) if float(label).is_integer() else label.strip()
    except ValueError:
        return label.strip()
