"""The tables that an experiment's files hold: one a file, a sheet, or an entry of a cell array or a group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from iuq_core.errors import InputError
from iuq_pipeline.limits import SPECIMENS
from iuq_pipeline.readers.arrays import holds_arrays, read_variable
from iuq_pipeline.readers.cells import Cells
from iuq_pipeline.readers.columns import Column, ColumnKey, Table
from iuq_pipeline.readers.grid import table_of
from iuq_pipeline.readers.patterns import is_pattern, matching, short_names, wildcard_text
from iuq_pipeline.readers.records import tables_from
from iuq_pipeline.readers.specimens import Roll
from iuq_pipeline.readers.table import read_table, refuse_other_formats_keys
from iuq_pipeline.study.data import DataSettings


@dataclass(frozen=True)
class Part:
    """A table, and what its place says of the specimen in it."""

    table: Table | None
    """None where `exclude` names it, so that a faulty file can be left out."""
    names: tuple[str, ...]
    """The names that its file, sheet or entry gives a specimen, the usual one first."""
    alone: bool
    """Whether it is the only table that was asked for."""
    time: ColumnKey | None = None
    """The column of times, where the study gives or implies it."""
    wildcard: str = ""
    """What the pattern's wildcards stand for in its file's path."""


def parts_of(
    data: DataSettings, files: Sequence[str], reading: dict[str, Any], channels: Sequence[ColumnKey]
) -> Iterator[Part]:
    """Read the tables one at a time. `channels` are the fields by which an array file's records are known."""
    for name in files:
        if not matching(data, [name]):
            raise InputError(f"No file matches {data.path(name)}, the pattern of data `{data.name}`.")
    paths, patterns = matching(data, files), [data.path(name) for name in files]
    SPECIMENS.enforce(len(paths), f"The files of data `{data.name}`")
    several = len(paths) > 1 or any(map(is_pattern, patterns))
    patterns = list(filter(is_pattern, patterns))
    for path, short in zip(paths, short_names(paths), strict=True):
        wildcard = wildcard_text(path, patterns)
        own = tuple(filter(None, (short, path.name, wildcard)))
        if several and Roll(data.exclude).find(*own):
            yield Part(None, own, alone=False)
            continue
        for inner, table in _tables_in(path, reading, data, channels):
            time: ColumnKey | None = data.time
            if table is not None and data.time_step:
                table, time = _with_times(table, data.time_step), len(table.columns) + 1
            names = (inner,) if inner and not several else tuple(f"{name} {inner}".strip() for name in own)
            yield Part(table, names, not (several or inner), time, wildcard and f"{wildcard} {inner}".strip())


def _with_times(table: Table, step: float) -> Table:
    """Add a last column of even times from zero. An empty row within the table is a gap, and takes its turn."""
    rows = table.lines - table.lines[:1]
    times = Cells(stored=step * (rows // max(np.gcd.reduce(rows), 1)))
    return replace(table, columns=[*table.columns, Column(times, "time_step" if table.has_header else "")])


def _tables_in(
    path: Path, reading: dict[str, Any], data: DataSettings, channels: Sequence[ColumnKey]
) -> Iterator[tuple[str, Table | None]]:
    refuse_other_formats_keys(path, **reading)
    if holds_arrays(path):
        node, source = read_variable(path, reading.get("variable"))
        yield from tables_from(node, source, data.time, channels, reading.get("transpose")).items()
    elif "*" in reading.get("sheet", ""):
        from iuq_pipeline.readers.workbook import read_sheets

        cell_range, header, decimal, transpose = map(reading.get, ("range", "header", "decimal", "transpose"))
        for name, grid in read_sheets(path, reading["sheet"]):
            left_out = Roll(data.exclude).find(name)
            yield name, None if left_out else table_of(grid, cell_range, header, decimal, transpose)
    else:
        yield "", read_table(path, **reading)
