"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from iuq_core.errors import InputError
from iuq_pipeline.limits import CELLS, FILE_BYTES
from iuq_pipeline.readers.cells import Cells, is_number
from iuq_pipeline.readers.grid import Grid
from iuq_pipeline.readers.names import fold
from iuq_pipeline.readers.text import opened_as
from iuq_pipeline.wording import listed, offer


def read_sheets(path: Path, pattern: str) -> Iterator[tuple[str, Grid]]:
    """The name and the cells of each sheet that matches a pattern and holds a table."""
    with _workbook(path) as (book, names):
        wanted = re.compile(".*".join(map(re.escape, fold(pattern).split("*"))))
        grids = ((name, _grid(path, book, name)) for name in names if wanted.fullmatch(fold(name)))
        tables = ((name, grid) for name, grid in grids if _rows_of_numbers(grid) > 1)
        if not (first := next(tables, None)):
            raise InputError(f"{path} has no table on a sheet that matches `{pattern}`. It has {listed(names)}.")
        yield first
        yield from tables


@contextmanager
def _workbook(path: Path) -> Iterator[tuple[CalamineWorkbook, list[str]]]:
    with opened_as("a workbook", path):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                FILE_BYTES.enforce(sum(entry.file_size for entry in archive.infolist()), f"{path}, unpacked")
        with CalamineWorkbook.from_path(path) as book:
            yield book, [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]


def read_sheet(path: Path, sheet: str | None) -> Grid:
    """The cells of the named sheet, or else of the only sheet that holds a table."""
    with _workbook(path) as (book, names):
        if sheet is not None:
            chosen = [name for name in names if fold(name) == fold(sheet)]
            if not chosen:
                raise InputError(f"{path} has no sheet `{sheet}`. {offer(sheet, names)}")
            return _grid(path, book, chosen[0])
        grids = {name: _grid(path, book, name) for name in names}
    sizes = {name: _rows_of_numbers(grid) for name, grid in grids.items()}
    tables = [name for name, rows in sizes.items() if rows > 1]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {listed(tables)}. Choose one with `sheet`.")
    return grids[max(sizes, key=sizes.__getitem__)]


def _grid(path: Path, book: CalamineWorkbook, name: str) -> Grid:
    source = f"{path}, sheet `{name}`"
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    bottom, right = sheet.end or (0, 0)
    CELLS.enforce((bottom + 1) * (right + 1), source)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return Grid(source, [_cells(column) for column in zip(*rows, strict=True)], np.arange(1, len(rows) + 1))


def _cells(column: tuple[Any, ...]) -> Cells:
    stored = [cell if type(cell) in (float, int) else np.nan for cell in column]
    typed = [
        None if type(cell) in (float, int) else str(cell.value if isinstance(cell, CellError) else cell).strip() or None
        for cell in column
    ]
    return Cells(pa.array(typed, pa.string()), np.array(stored, dtype=float))


def _rows_of_numbers(grid: Grid) -> int:
    return sum(any(map(is_number, row)) for row in grid.rows(0, 200))
