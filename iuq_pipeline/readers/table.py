"""The one way to read a table, whatever its format."""

from pathlib import Path

from iuq_core.errors import InputError
from iuq_pipeline.readers.arrays import holds_arrays, read_variable
from iuq_pipeline.readers.cells import Mark
from iuq_pipeline.readers.columns import Table
from iuq_pipeline.readers.delimited import read_delimited
from iuq_pipeline.readers.grid import table_of
from iuq_pipeline.readers.records import table_from

__all__ = ["Table", "read_table"]

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def read_table(
    path: Path,
    *,
    sheet: str | None = None,
    range: str | None = None,
    variable: str | None = None,
    header: bool | None = None,
    decimal: Mark | None = None,
    transpose: bool | None = None,
) -> Table:
    """Read a workbook, a Parquet, NumPy, HDF5 or MATLAB file, or (under any other suffix) delimited text.

        table = read_table(path)
        table.numbers("Measured Value")             # floats, NaN where a cell is empty or marked as missing
        table.numbers(["Temp", "T"], missing=False) # the first of these names that is there; no gaps allowed
        table.numbers(2, infinite=True)             # the second column, with inf let through
        table.text("Subject")                       # a str a row
        "Dose" in table, table.names, len(table), table.has_header
        table.lines[row], table.where(row, "Dose")  # 14, "a.csv, line 14, column `Dose`"; rows count from 0
        table.notes                                 # sentences on what was skipped

    The separator, the decimal mark, a title, a row of units and a row of totals are recognised. Names match whatever
    their case, and with or without a unit in brackets. Only the columns asked for need to be clean. Every fault is an
    `InputError` that names the file and, where there is one, the line, the column and the value.

    `sheet` and `range` (`B3:F90`) pick a part of a workbook, and `variable` a matrix or a struct of an array file.
    `transpose` swaps rows and columns. `header` and `decimal` settle what is otherwise seen from the cells.
    """
    suffix = path.suffix.lower()
    refuse_other_formats_keys(path, sheet=sheet, range=range, variable=variable, transpose=transpose)
    if holds_arrays(path):
        return table_from(*read_variable(path, variable), transpose)
    if suffix in PARQUET:
        from iuq_pipeline.readers.parquet import read_parquet

        return read_parquet(path)
    if suffix in WORKBOOKS:
        from iuq_pipeline.readers.workbook import read_sheet

        return table_of(read_sheet(path, sheet), range, header, decimal, transpose)
    return table_of(read_delimited(path), range, header, decimal, transpose)


def refuse_other_formats_keys(path: Path, **keys: object) -> None:
    """Refuse a key of `read_table` that this file's format would ignore."""
    suffix, arrays = path.suffix.lower(), holds_arrays(path)
    applies = {
        "sheet": suffix in WORKBOOKS,
        "range": not arrays and suffix not in PARQUET,
        "variable": arrays,
        "transpose": suffix not in PARQUET,
    }
    for key, value in keys.items():
        if value and not applies.get(key, True):
            raise InputError(f"{path}: `{key}` does not apply to a file of this format. Remove the key.")
