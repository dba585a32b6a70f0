"""Where a wide table has its times: in which columns, or along its header."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.limits import SPECIMENS
from iuq_pipeline.readers.cells import Cells, is_number
from iuq_pipeline.readers.columns import Column, ColumnKey, Table
from iuq_pipeline.readers.names import is_row_number, is_specimen, is_time, may_be_time, stem
from iuq_pipeline.wording import listed

_TRANSPOSE = "If a row is a specimen and the first row holds the times, set transpose = true."


def upright(table: Table, transpose: bool | None) -> Table:
    """The table with a column a specimen. It is turned if its header holds numbers and its first column names."""
    first, *others = table.columns
    if transpose is not None or len(others) < 2 or not all(is_number(column.name) for column in others):
        return table
    header = Column(Cells(pa.array([column.name for column in others])), "time")
    if first.cells.has_number() and not is_specimen(first.name):
        numbered = all(column.name.isdecimal() for column in others) and len(others) <= len(table)
        if is_row_number(first.name) and counts_rows(table, 0) and not numbered:
            raise InputError(
                f"{table.source}: the times could be the first column or the header. {_TRANSPOSE} If not, set it false."
            )
        return table
    SPECIMENS.enforce(len(table), table.source)
    matrix = np.array([table.numbers(number) for number in range(2, len(table.columns) + 1)])
    columns = [Column(Cells(stored=values), name) for name, values in zip(table.text(1), matrix.T, strict=True)]
    table.notes.append(f"{table.source}: a row is a specimen, and the header holds the times.")
    return replace(table, columns=[header, *columns], lines=np.arange(2, len(table.columns) + 1), line_word="column")


def clocks_of(table: Table, time: ColumnKey | None) -> dict[int, Floats]:
    """The columns of times, by index. Where there are several, each serves the specimens to its right."""
    names = [column.name for column in table.columns]
    clocks = [_first_clock(table)] if time is None else table.matches(time) or [table.index(time)]
    if len(clocks) == 1:
        clocks = _repeated_by_name(names, clocks[0]) or _repeated_by_value(table, clocks[0]) or clocks
    elif not _alternate(clocks, len(names)):
        table.index(time or names[clocks[0]])
    if time is None and (rivals := {index for index, name in enumerate(names) if is_time(name)} - set(clocks)):
        raise InputError(
            f"{table.source}: the times could be any of the columns "
            f"{listed(table.names[index] for index in sorted({*clocks, *rivals}))}. Choose one with `time`."
        )
    return {clock: table.numbers(clock + 1) for clock in clocks}


def counts_rows(table: Table, index: int) -> bool:
    values = table.numbers(index + 1) if table.columns[index].cells.has_number() else np.empty(0)
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _first_clock(table: Table) -> int:
    """The column that is named as the time, or else the first, which must then look like an axis."""
    names = [column.name for column in table.columns]
    lettered = {"s", "u"} & set(names[1:])  # Then `t` is one specimen of an alphabet.
    for index, name in enumerate(names):
        if is_time(name) or (may_be_time(name) and (index == 0 or not (lettered or any(map(is_time, names))))):
            return index
    cure = "Name the column of times with `time`, or give its number."
    counter = table.has_header and len(names) > 2 and is_row_number(names[0]) and counts_rows(table, 0)
    if counter and _rises(table.numbers(2), share=1):
        raise InputError(f"{table.source}: the first column counts the rows, and the second may be times. {cure}")
    times = table.numbers(1) if table.columns[0].cells.has_number() else None
    if times is None or (len(table) > 2 and not (_rises(times, share=0.8) or _rises(-times, share=0.8))):
        raise InputError(
            f"{table.source}: the first column, `{table.names[0]}`, does not rise as times do. {cure} "
            f"If there is none, give `time_step`. {_TRANSPOSE}"
        )
    return 0


def _rises(values: Floats, share: float) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) > 0 and bool(np.mean(steps >= 0) >= share and np.mean(steps > 0) >= share / 4)


def _alternate(clocks: list[int], width: int) -> bool:
    return len(clocks) > 1 and int(np.diff(clocks).min()) > 1 and clocks[-1] < width - 1


def _repeated_by_name(names: list[str], first: int) -> list[int]:
    """Columns named like the first clock, as in `t1, y1, t2, y2` and `A time, A force, B time, B force`."""
    words = stem(names[first])
    timely = "time" in words.split()
    alike = [
        index
        for index in range(first, len(names))
        if stem(names[index]) == words or (timely and re.search(r"\btime\b", stem(names[index])))
    ]
    even = np.ptp(np.diff([*alike, len(names)])) <= 1  # The last block has no empty column after it.
    return alike if words and (timely or even) and _alternate(alike, len(names)) else []


def _repeated_by_value(table: Table, first: int) -> list[int]:
    """Every other column, if these run as the first does from the same start and the columns between them do not."""
    width = len(table.columns)
    if first or width < 4 or width % 2 or not all(each.cells.has_number() and not each.fault for each in table.columns):
        return []
    if table.has_header and len({stem(column.name) for column in table.columns[1:]}) == 1:
        return []
    times = table.numbers(1)

    def is_like(index: int) -> bool:
        values = table.columns[index].cells.numbers(table.mark(index))[0]
        if width < 8:  # So few columns could alternate by chance, and have to be equal.
            return bool((values == times)[~np.isnan(values + times)].all())
        return bool(values[0] == times[0] and _rises(values, 1) and 0.5 < np.nanmax(values) / np.nanmax(times) < 2)

    paired = np.nanmax(times) > 0 and all(is_like(index) != index % 2 for index in range(width))
    return list(range(0, width, 2)) if paired else []
