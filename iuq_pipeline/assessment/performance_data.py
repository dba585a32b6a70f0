"""The step that reads each model's record against experiments."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.assessment.error_law import to_error_scale
from iuq_core.assessment.homogeneous import FEWEST_TESTS
from iuq_core.assessment.screening import placeholders
from iuq_core.errors import InputError
from iuq_pipeline.limits import Limit
from iuq_pipeline.readers.names import fold, plain_unit
from iuq_pipeline.readers.table import Table, read_table
from iuq_pipeline.step import Context, Record
from iuq_pipeline.study.assessment import AssessmentStudy, ModelSettings
from iuq_pipeline.wording import counted

TESTS = Limit(100_000, "tests of a model", "Points along one curve are not separate tests: keep one a curve.")
GROUPS = Limit(500, "groups of tests", "Is `group` the right column?")


@dataclass(frozen=True)
class Tests:
    """One model's record of n tests."""

    file: str
    line_word: str
    lines: Integers
    measured: Floats
    predicted: Floats
    multiplicative: bool
    names: tuple[str, ...]
    """Empty, like `groups`, where the model names no such column."""
    groups: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def errors(self) -> Floats:
        return to_error_scale(self.predicted, self.multiplicative) - to_error_scale(self.measured, self.multiplicative)

    def where(self, rows: Flags) -> str:
        return f"{self.file}, {_lines(self.line_word, self.lines[rows])}"


@dataclass(frozen=True)
class PerformanceData:
    """The records of the models that have one, by name."""

    tests: dict[str, Tests]
    notes: list[str]
    """What was left out."""


def compute(context: Context[AssessmentStudy]) -> PerformanceData:
    return read_all(context.study)


def record(context: Context[AssessmentStudy], result: PerformanceData) -> Record:
    rows = [{"model": name, "file": tests.file, "tests": len(tests)} for name, tests in result.tests.items()]
    return Record(
        metrics={f"{name}/tests": len(tests) for name, tests in result.tests.items()},
        table=pd.DataFrame(rows) if rows else None,
    )


def read_all(study: AssessmentStudy) -> PerformanceData:
    read = cache(read_table)
    tests, notes = {}, []
    for model in study.models:
        if model.file:
            options = model.model_dump(include={"sheet", "range", "variable", "header", "decimal"})
            table = read(model.file, **options)
            tests[model.name], own = _tests_of(model, table, model.file.name)
            notes += [note.replace(str(model.file), model.file.name) for note in table.notes] + own
    return PerformanceData(tests, list(dict.fromkeys(notes)))


def _tests_of(model: ModelSettings, table: Table, file: str) -> tuple[Tests, list[str]]:
    TESTS.enforce(len(table), table.source)
    _require_two_columns(model, table)
    measured, predicted = table.numbers(model.measured), table.numbers(model.predicted)
    if unknown := np.setdiff1d(model.exclude, table.lines).tolist():
        raise InputError(
            f"{table.source}: `exclude` of model `{model.name}` names {_lines(table.line_word, np.array(unknown))}, "
            f"where there are no data. They run from {table.lines[0]} to {table.lines[-1]}."
        )
    excluded = np.isin(table.lines, model.exclude)
    empty = (np.isnan(measured) | np.isnan(predicted)) & ~excluded
    kept = ~excluded & ~empty
    notes = [
        f"Model `{model.name}` leaves out {_lines(table.line_word, table.lines[rows])} of {file}, {why}."
        for rows, why in ((excluded, "as the study asks"), (empty, "for want of a value"))
        if rows.any()
    ]
    _require_measurements(model, table, np.flatnonzero(kept), measured[kept], predicted[kept])
    names, groups = (_labels(table, column, kept) for column in (model.test, model.group))
    GROUPS.enforce(len(set(groups)), table.source)
    columns = table.lines[kept], measured[kept], predicted[kept]
    return Tests(file, table.line_word, *columns, model.multiplicative, names, groups), notes


def _require_two_columns(model: ModelSettings, table: Table) -> None:
    indices = [table.index(key) for key in (model.measured, model.predicted)]
    if indices[0] == indices[1]:
        raise InputError(f"{table.source}: `measured` and `predicted` of model `{model.name}` are the same column.")
    units = [table.columns[index].stated_unit for index in indices]
    if not model.multiplicative and len({plain_unit(unit) for unit in units} - {""}) > 1:
        raise InputError(
            f"{table.source}: the measured values are in `{units[0]}` and the predicted in `{units[1]}`, so their "
            "difference means nothing. Give both in one unit."
        )


def _require_measurements(
    model: ModelSettings, table: Table, rows: Integers, measured: Floats, predicted: Floats
) -> None:
    """Refuse values that cannot be, or are not, measurements, and name them all."""

    def refusal(faulty: Flags, fault: str) -> InputError:
        lines = table.lines[rows[faulty]]
        pairs = [f"{one:g} and {other:g}" for one, other in zip(measured[faulty][:4], predicted[faulty], strict=False)]
        cure = (
            f"add exclude = {sorted([*model.exclude, *lines.tolist()])} to" if len(lines) <= 30 else "leave them out of"
        )
        return InputError(
            f"{table.source}, {_lines(table.line_word, lines)} (measured and predicted: {'; '.join(pairs)}): {fault}, "
            f"or {cure} model `{model.name}`."
        )

    if model.multiplicative and (faulty := (measured <= 0) | (predicted <= 0)).any():
        raise refusal(
            faulty,
            "multiplicative error takes logarithms, so a value cannot be zero or negative. "
            'Correct it, set error = "additive"',
        )
    if len(rows) < FEWEST_TESTS:
        raise InputError(
            f"{table.source}: too few pairs for model `{model.name}`. It has {counted(len(rows), 'usable pair')} of "
            f"measured and predicted values, and a bias and a scatter need at least {FEWEST_TESTS}. "
            "Add tests, or state a `factor` in place of `file`."
        )
    if (faulty := placeholders(measured, predicted, model.multiplicative)).any():
        raise refusal(
            faulty,
            "a value is so far from all else that it must be a placeholder, and it would decide the answer. "
            "Correct it, empty the cell",
        )


def _labels(table: Table, column: str | None, kept: Flags) -> tuple[str, ...]:
    """The column's texts. Those that differ only in letter case get their first spelling."""
    if column is None:
        return ()
    texts, spellings = table.text(column), dict[str, str]()
    for row in np.flatnonzero(kept).tolist():
        if not texts[row]:
            raise InputError(f"{table.where(row, column)}: a name is needed here, in every row.")
    return tuple(spellings.setdefault(fold(texts[row]), texts[row]) for row in np.flatnonzero(kept))


def _lines(word: str, lines: Integers) -> str:
    """As in `lines 27 and 30`."""
    *first, last = [*map(str, lines[:12]), *([f"{len(lines) - 12:,} more"] if len(lines) > 12 else [])]
    return f"{word}s {', '.join(first)} and {last}" if first else f"{word} {last}"
