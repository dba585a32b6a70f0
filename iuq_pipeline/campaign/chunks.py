"""The Parquet file that holds a few runs.

A row is a run: its inputs, status, error and timing, and for each channel `length:<name>`, the valid length, and
`curve:<name>`, that many little-endian floats of four or eight bytes. Curves are neither encoded nor compressed.
"""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from iuq_core.arrays import Floats, Integers
from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import Run

FORMAT_VERSION = 1
LENGTH, CURVE = "length:", "curve:"
_GROUP_BYTES = 2**18
_FACTS = pa.schema(
    {
        "inputs": pa.list_(pa.float64()),
        "status": pa.string(),
        "error": pa.string(),
        "call_runs": pa.int32(),
        "call_seconds": pa.float64(),
        "call_bytes": pa.int64(),
        "timeout": pa.float64(),
        "retries": pa.int32(),
    }
)
COST = ("call_runs", "call_seconds", "call_bytes")
_RAW = pa.schema(
    {"raw_names": pa.list_(pa.string()), "raw_files": pa.list_(pa.large_binary()), "shares_files": pa.bool_()}
)


@dataclass(frozen=True)
class Entry:
    """A run with its inputs in the user's units, and the patience with which it was tried."""

    row: Floats
    run: Run
    timeout: float = np.inf
    retries: int = 0


def table_of(entries: Sequence[Entry]) -> pa.Table:
    runs = [entry.run for entry in entries]
    columns: dict[str, list[object]] = {
        "inputs": [entry.row for entry in entries],
        **{name: [getattr(run, name) for run in runs] for name in ("status", *COST)},
        **{name: [getattr(entry, name) for entry in entries] for name in ("timeout", "retries")},
        "raw_names": [None if run.raw is None else list(run.raw) for run in runs],
        "raw_files": [None if run.raw is None else list(run.raw.values()) for run in runs],
        "shares_files": [run.shares_files for run in runs],
    }
    columns["error"] = [run.error.encode(errors="replace") for run in runs]
    fields = [*_FACTS, *_RAW]
    for channel in sorted({channel for run in runs for channel in run.curves}):
        curves = [run.curves.get(channel) for run in runs]
        columns[LENGTH + channel] = [None if curve is None else len(curve) for curve in curves]
        columns[CURVE + channel] = [None if curve is None else curve.tobytes() for curve in curves]
        fields += [pa.field(LENGTH + channel, pa.int32()), pa.field(CURVE + channel, pa.large_binary())]
    return pa.table(columns, schema=pa.schema(fields))


def write(path: Path, table: pa.Table, inputs: Sequence[str]) -> None:
    """Write a chunk so that it is either whole or absent, even after a power cut."""
    table = table.replace_schema_metadata({"format_version": str(FORMAT_VERSION), "inputs": json.dumps(inputs)})
    partial = path.with_suffix(".partial")
    try:
        with pa.OSFile(str(partial), "wb") as file:
            pq.write_table(
                table,
                file,
                row_group_size=max(1, len(table) * _GROUP_BYTES // max(table.nbytes, 1)),
                use_dictionary=False,
                compression={"raw_files.list.element": "zstd"},
                write_statistics=False,
                write_page_checksum=True,
            )
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def opened(path: Path) -> pq.ParquetFile:
    file = pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False)
    version = (file.schema_arrow.metadata or {}).get(b"format_version", b"unknown").decode()
    if version != str(FORMAT_VERSION):
        raise InputError(f"{path} is in format {version}, and this iuq reads format {FORMAT_VERSION}. Upgrade iuq.")
    return file


def read_facts(path: Path) -> pa.Table:
    """All of a chunk but its curves and files."""
    with opened(path) as file:
        lengths = [name for name in file.schema_arrow.names if name.startswith(LENGTH)]
        return file.read(columns=_FACTS.names + lengths, use_threads=False)


def rows_of(table: pa.Table) -> Floats:
    return table["inputs"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)


def read_curves(path: Path, positions: Integers, channel_curves: dict[str, Floats], into: Integers) -> None:
    """Copy the curves of the runs at `positions` to the rows `into` of each channel's array."""
    columns = [prefix + channel for channel in channel_curves for prefix in (LENGTH, CURVE)]
    with opened(path) as file:
        size = file.metadata.row_group(0).num_rows
        for group in np.unique(positions // size):
            table = file.read_row_group(group, columns=columns, use_threads=False)
            chosen = positions // size == group
            pairs = list(zip((positions[chosen] % size).tolist(), into[chosen].tolist(), strict=True))
            for channel, curves in channel_curves.items():
                lengths, cells = table[LENGTH + channel].to_pylist(), table[CURVE + channel]
                for source, target in pairs:
                    data, length = cells[source].as_buffer(), lengths[source]
                    curves[target, :length] = np.frombuffer(data, f"<f{data.size // length}")
                    curves[target, length:] = np.nan


def read_raw(path: Path) -> Iterator[tuple[list[Entry], dict[str, bytes | None] | None]]:
    """A chunk's calls, without curves, each with the files that it left. A run that left none is a call of its own."""
    with opened(path) as file:
        table = file.read(columns=_FACTS.names + _RAW.names, use_threads=False)
    rows, records = rows_of(table), table.drop_columns("inputs").to_pylist()
    entries = [
        Entry(row, Run(r["status"], r["error"], **{name: r[name] for name in COST}), r["timeout"], r["retries"])
        for row, r in zip(rows, records, strict=True)
    ]
    for call in calls_of(table):
        names, files = records[call.start]["raw_names"], records[call.start]["raw_files"]
        yield entries[call], None if names is None else dict(zip(names, files, strict=True))


def calls_of(table: pa.Table) -> list[slice]:
    """The runs that share the files which the first of them holds."""
    starts = np.flatnonzero(~table["shares_files"].to_numpy()).tolist()
    return list(map(slice, starts, [*starts[1:], len(table)]))


def read_whole(path: Path) -> pa.Table:
    with opened(path) as file:
        return file.read(use_threads=False)


def content_bytes(path: Path) -> int:
    with opened(path) as file:
        return path.stat().st_size - file.metadata.serialized_size
