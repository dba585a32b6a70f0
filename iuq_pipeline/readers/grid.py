"""From the cells of a text file or a sheet to a table: the range, the heading, and the rows that are not data."""

import re
from dataclasses import dataclass, replace
from functools import reduce
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from iuq_core.arrays import Integers
from iuq_core.errors import InputError
from iuq_pipeline.limits import COLUMNS
from iuq_pipeline.readers.cells import Cells, Mark, is_number, is_text
from iuq_pipeline.readers.columns import Column, Table, whole_if_all
from iuq_pipeline.readers.heading import Heading, find_heading
from iuq_pipeline.readers.names import fold, is_statistic, tidy

HEADING_ROWS = (40, 1000)
"""How many rows are searched for the heading: the first number, or the second if those do not end in data."""


@dataclass(frozen=True)
class Grid:
    """Every cell of a text file or a sheet, by column."""

    source: str
    columns: list[Cells]
    lines: Integers
    line_word: str = "row"
    usual_mark: Mark = "."
    aligned: bool = True
    """False where blanks separate the cells, so that an empty cell leaves no trace."""

    def take(self, rows: Integers) -> "Grid":
        return replace(self, columns=[cells.take(rows) for cells in self.columns], lines=self.lines[rows])

    def rows(self, start: int, stop: int) -> list[list[str]]:
        part = self.take(np.arange(max(start, 0), min(stop, len(self.lines))))
        return [list(row) for row in zip(*(cells.as_text().to_pylist() for cells in part.columns), strict=True)]


def parse_range(text: str) -> tuple[slice, int, float]:
    """`B3:F90` as a slice of columns, a first line and a last line. `B3:F` and `B:F` run to the last row."""
    found = re.fullmatch(r"([A-Z]{1,3})([0-9]*):([A-Z]{1,3})([0-9]*)", text.upper().replace("$", "").strip())
    if found:
        left, right = (reduce(lambda total, letter: 26 * total + ord(letter) - 64, found[i], 0) for i in (1, 3))
        first, last = int(found[2] or 1), float(found[4] or "inf")
        if left <= right and first <= last:
            return slice(left - 1, right), first, last
    raise InputError(f"`{text}` is not a range. Write its top left and bottom right cells, as in B3:F90.")


def table_of(
    grid: Grid, cell_range: str | None, header: bool | None, decimal: Mark | None, transpose: bool | None
) -> Table:
    """Find the table in a grid."""
    if cell_range:
        columns, first, last = parse_range(cell_range)
        grid = replace(grid, columns=grid.columns[columns], source=f"{grid.source}, range {cell_range}")
        grid = grid.take(np.flatnonzero((grid.lines >= first) & (grid.lines <= last)))
    notes: list[str] = []
    grid = _without_blanks(grid)
    grid = _without_footer(_without_blanks(_transposed(grid)) if transpose else grid, notes)
    top = grid.rows(0, HEADING_ROWS[0])
    if len(top) == HEADING_ROWS[0] and any(is_text(row[0]) and sum(map(bool, row)) <= 2 for row in top[-7:]):
        top = grid.rows(0, HEADING_ROWS[1])
    heading = find_heading(top, header)
    if heading.start >= len(grid.lines):
        raise InputError(f"{grid.source} has no rows of data under its header.")
    body = grid.take(np.arange(heading.start, len(grid.lines)))
    titles = heading.start if heading.names is None else heading.names
    if titles:
        notes.append(f"{grid.source}: the table begins on {grid.line_word} {grid.lines[titles]}.")
    if heading.units is not None:
        units = ", ".join(dict.fromkeys(filter(None, top[heading.units])))
        notes.append(f"{grid.source}: {grid.line_word} {grid.lines[heading.units]} is taken as units ({units[:60]}).")
    table = Table(
        grid.source, _columns(body, top, heading), body.lines, grid.line_word, decimal, grid.usual_mark, notes
    )
    _refuse_shifted_rows(table, grid.aligned)
    return table


def _transposed(grid: Grid) -> Grid:
    """Each row as a column, but for a title, which fills only one cell of its row."""
    count = sum(cells.filled().astype(np.int32) for cells in grid.columns)
    grid = grid.take(np.flatnonzero(np.asarray(count) > 1))
    height, width = len(grid.lines), len(grid.columns)
    COLUMNS.enforce(height, f"{grid.source}, transposed")
    typed = pa.concat_arrays([cells.typed for cells in grid.columns])
    stored = None if grid.columns[0].stored is None else np.array([cells.stored for cells in grid.columns])
    columns = [
        Cells(typed.take(np.arange(width) * height + row), None if stored is None else stored[:, row])
        for row in range(height)
    ]
    return replace(grid, columns=columns, lines=np.arange(1, width + 1), line_word="column")


def _without_blanks(grid: Grid) -> Grid:
    """Drop empty rows, and lines that hold only a comment or a code fence."""
    count = sum((cells.filled().astype(np.int32) for cells in grid.columns), np.zeros(len(grid.lines), np.int32))
    if grid.columns and (typed := grid.columns[0].typed) is not None and len(grid.columns) > 1:
        alone = np.flatnonzero(count == 1)
        remark = pc.match_substring_regex(typed.take(alone), "^(#|```|//)").fill_null(False)
        count[alone[remark.to_numpy(zero_copy_only=False)]] = 0
    if not count.any():
        raise InputError(f"{grid.source} is empty.")
    return grid if count.all() else grid.take(np.flatnonzero(count))


def _without_footer(grid: Grid, notes: list[str]) -> Grid:
    """Drop totals, averages and remarks below the data."""
    tail = grid.rows(len(grid.lines) - 20, len(grid.lines))
    labels = [next(cell for cell in row if cell) for row in tail]
    kept = len(tail)
    while kept > 2:
        row, label = tail[kept - 1], labels[kept - 1]
        summary = is_statistic(label) or fold(label).rstrip(":.") in ("min", "max", "minimum", "maximum", "count")
        remark = sum(map(bool, row)) == 1 and is_text(label) and label[0] not in "0123456789+-" and len(row) > 1
        if not ((summary and labels.count(label) == 1) or remark):
            break
        kept -= 1
    if kept == len(tail) or not any(is_number(cell) for row in tail[:kept] for cell in row):
        return grid
    end = len(grid.lines) - len(tail) + kept
    notes.append(
        f"{grid.source}: the data end above {grid.line_word} {grid.lines[end]}, which begins {labels[kept][:40]!r}."
    )
    return grid.take(np.arange(end))


def _columns(body: Grid, top: list[list[str]], heading: Heading) -> list[Column]:
    blank = [""] * len(body.columns)
    names = blank if heading.names is None else [tidy(name) for name in top[heading.names]]
    names = [re.sub(r"^[#%] |^#(?=[^\W\d])", "", names[0]), *names[1:]]
    numbered = [index for index, name in enumerate(names) if is_number(name)]
    for index, name in zip(
        numbered, whole_if_all([normalize("NFKC", names[index]) for index in numbered]), strict=True
    ):
        names[index] = name
    units = blank if heading.units is None else top[heading.units]
    above = reversed(top[: heading.names or 0])
    groups = next((row for row in above if any(cell and name for cell, name in zip(row, names, strict=True))), blank)
    columns, group = [], ""
    for cells, name, unit, over in zip(body.columns, names, units, groups, strict=True):
        group = tidy(over) or group
        columns.append(Column(cells, name, unit, group))
    used = [index for index, column in enumerate(columns) if column.name or column.cells.filled().any()]
    return columns[used[0] : used[-1] + 1]


def _refuse_shifted_rows(table: Table, aligned: bool) -> None:
    """Refuse rows whose cells may stand under the wrong names."""
    last = table.columns[-1]
    if table.has_header and not last.name and table.line_word == "line":
        row = int(last.cells.filled().argmax())
        raise InputError(
            f"{table.where(row)} has more cells than the header has names. Name every column; "
            "with decimal commas, separate the columns by semicolons."
        )
    unnamed = any(not column.name and column.cells.filled().any() for column in table.columns[1:])
    if table.has_header and table.line_word == "line" and unnamed and not last.cells.filled().any():
        raise InputError(
            f"{table.source}: a column of values has no name and `{last.name}` has no values, so the names may be "
            "shifted. Put exactly one separator between two names."
        )
    if not aligned and not last.cells.filled().all():
        row = int(last.cells.filled().argmin())
        raise InputError(
            f"{table.where(row)} has fewer than {len(table.columns)} cells, and with blanks between them there is no "
            "telling which is missing. Write NaN for a missing value, and put names that hold blanks in quotes."
        )
