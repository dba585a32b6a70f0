"""The tables that an experiment's files hold: one a file, a sheet, or an entry of a cell array or a group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from iuq_core.errors import InputError
from iuq_pipeline.limits import SPECIMENS
from iuq_pipeline.readers.arrays import holds_arrays, read_variable
from iuq_pipeline.readers.columns import ColumnKey, Table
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
        own = tuple(filter(None, (short, path.name, wildcard_text(path, patterns))))
        if several and Roll(data.exclude).find(*own):
            yield Part(None, own, alone=False)
            continue
        for inner, table in _tables_in(path, reading, data, channels):
            if not inner:
                yield Part(table, own, alone=not several)
            else:
                yield Part(table, tuple(f"{name} {inner}" for name in own) if several else (inner,), alone=False)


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
