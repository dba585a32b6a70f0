"""Parquet files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from iuq_core.errors import InputError
from iuq_pipeline.limits import CELLS, COLUMNS
from iuq_pipeline.readers.cells import Cells
from iuq_pipeline.readers.columns import Column, Table
from iuq_pipeline.readers.names import tidy
from iuq_pipeline.readers.text import opened_as


def read_parquet(path: Path) -> Table:
    """A Parquet file's columns, after those of its pandas index unless that only counts the rows."""
    with opened_as("Parquet", path), pq.ParquetFile(path) as file:
        COLUMNS.enforce(file.metadata.num_columns, str(path))
        CELLS.enforce(file.metadata.num_rows * file.metadata.num_columns, str(path))
        frame = file.read().to_pandas()
    if frame.empty:
        raise InputError(f"{path} has no rows of data.")
    columns = [_column(name, series) for name, series in frame.items()]
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
        columns = [_column(level.name or "", level.to_series()) for level in levels] + columns
    return Table(str(path), columns, np.arange(1, len(frame) + 1))


def _column(name: object, series: "pd.Series") -> Column:
    label = tidy(" ".join(map(str, name)) if isinstance(name, tuple) else str(name))
    if series.dtype.kind in "fb" or (series.dtype.kind in "iu" and not (series.abs() > 2**53).any()):
        return Column(Cells(stored=series.to_numpy(dtype=float, na_value=np.nan)), label)
    texts = pa.array(series.astype("str").str.strip().replace("", None), pa.string(), from_pandas=True)
    return Column(Cells(texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts), label)
