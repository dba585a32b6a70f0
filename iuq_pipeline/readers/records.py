"""Tables from arrays: a matrix, the fields of a struct, or a collection with an entry a specimen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from iuq_core.errors import InputError
from iuq_pipeline.limits import COLUMNS, SPECIMENS
from iuq_pipeline.readers.cells import Cells
from iuq_pipeline.readers.columns import Column, ColumnKey, Table
from iuq_pipeline.readers.names import may_be_time, stem, tidy
from iuq_pipeline.wording import listed

MOST_SLICES = 200
FEWEST_NAMED_SPECIMENS = 6
"""Fewer matrices than this, unless their names differ only by a number, are more likely quantities than specimens."""


def table_from(node: Any, source: str, transpose: bool | None = None, rows: int | None = None) -> Table:
    """A matrix as a table with no header, or the fields of a struct as its columns. A single value fills its column."""
    if isinstance(node, Mapping):
        vectors = {str(name): _array(value) for name, value in node.items()}
        lengths = Counter(len(each) for each in vectors.values() if each is not None and each.ndim == 1)
        if rows is None:
            rows = max(lengths, key=lambda length: (lengths[length], length), default=1)
        columns = [_column(name, vector, rows) for name, vector in vectors.items()]
        columns += [column for name, vector in vectors.items() for column in _slices(name, vector, rows)]
    else:
        matrix = _array(node)
        if matrix is None or matrix.ndim > 2 or not matrix.size:
            raise InputError(f"{source} is {_shape_of(node)}, and a matrix is needed. Choose one with `variable`.")
        matrix = matrix.reshape(-1, 1) if matrix.ndim < 2 else matrix.T if transpose else matrix
        COLUMNS.enforce(matrix.shape[1], source)
        rows = len(matrix)
        columns = [_column("", vector, rows) for vector in matrix.T]
    return Table(source, columns, np.arange(1, rows + 1))


def tables_from(
    node: Any, source: str, time: ColumnKey | None, channels: Sequence[ColumnKey], transpose: bool | None
) -> dict[str, Table]:
    """A table for each specimen that a variable holds, by name. A variable that is one table comes under ``."""
    if isinstance(node, list | Mapping) and not node:
        raise InputError(f"{source} is empty.")
    if isinstance(node, list):
        node = {str(position): entry for position, entry in enumerate(node, 1)}
    elif not isinstance(node, Mapping):
        return {"": table_from(node, source, transpose)}
    elif any(key in table_from(dict.fromkeys(node), source) for key in channels if not isinstance(key, int)):
        return _split_fields(node, source, time, channels, transpose)
    elif not any(isinstance(entry, Mapping | list) for entry in node.values()):
        whole = table_from(node, source, rows=_samples_in(node, time))
        if all(key in whole for key in channels if not isinstance(key, int)) and any(
            isinstance(k, str) for k in channels
        ):
            return {"": whole}
    entries = {name: entry for name, entry in node.items() if isinstance(entry, Mapping) or _dimensions(entry) == 2}
    numbered = all(isinstance(key, int) for key in channels)
    if not entries or (len(entries) < len(node) and not all(isinstance(each, Mapping) for each in entries.values())):
        if numbered or any(isinstance(entry, Mapping | list) for entry in node.values()):
            raise InputError(f"{source} holds {listed(node)}. Choose the measurements with `variable`.")
        if entries:
            raise InputError(
                f"{source} holds {listed(node)}, and nothing named {listed(map(_first, channels))}. Say which is the "
                'channel, as in file = "..." and channels = { y = "<variable>" }, or choose a matrix with `variable`.'
            )
        return {"": table_from(node, source, rows=_samples_in(node, time))}
    matrices = {name: _array(each) for name, each in entries.items() if not isinstance(each, Mapping)}
    if len({stem(name) for name in matrices}) > 1:
        widths = {matrix.shape[0 if transpose else 1] for matrix in matrices.values()}
        if len(matrices) < FEWEST_NAMED_SPECIMENS or len(widths) > 1:
            raise InputError(f"{source} holds {listed(node)}. Choose the measurements with `variable`.")
    SPECIMENS.enforce(len(entries), source)
    shared = {name: value for name, value in node.items() if name not in entries}
    entries = {name: shared | dict(each) if isinstance(each, Mapping) else each for name, each in entries.items()}
    return {
        tidy(name): table_from(entry, f"{source}, entry {name}", transpose, _samples_in(entry, time))
        for name, entry in entries.items()
    }


def _first(key: ColumnKey) -> object:
    return key if isinstance(key, str | int) else key[0]


def _split_fields(
    fields: Mapping[str, Any],
    source: str,
    time: ColumnKey | None,
    channels: Sequence[ColumnKey],
    transpose: bool | None,
) -> dict[str, Table]:
    """Fields that hold all specimens, as a struct array or as matrices, beside one time vector or a time each."""
    names, index = list(fields), table_from(dict.fromkeys(fields), source).index
    measured = [names[index(key)] for key in channels]
    first = fields[measured[0]]
    if _dimensions(first) != 2 and not (isinstance(first, list) and _dimensions(first) is None):
        return {"": table_from(fields, source, rows=_samples_in(fields, time or measured[0]))}
    if time is None and not any(map(may_be_time, names)):
        raise InputError(f"{source}: say with `time` which of {listed(names)} holds the times.")
    clock = names[index(time or next(filter(may_be_time, names)))]
    split = {name: _by_specimen(fields[name], fields[clock], f"{source}: `{name}`", transpose) for name in measured}
    count = len(split[measured[0]])
    SPECIMENS.enforce(count, source)
    for name, entries in split.items():
        if len(entries) != count:
            raise InputError(f"{source}: `{measured[0]}` has {count} specimens and `{name}` has {len(entries)}.")
    if _dimensions(fields[clock]) != 1:
        split[clock] = _by_specimen(fields[clock], fields[clock], f"{source}: `{clock}`", transpose)
    for name, value in fields.items():
        if name != clock and name not in split and (isinstance(value, list) or _dimensions(value) == 1):
            split[name] = value if isinstance(value, list) else np.ravel(value)
    tables = {}
    for number in range(count):
        own = {**fields, **{name: entries[number] for name, entries in split.items() if len(entries) == count}}
        own = {name: own[name] for name in names}
        tables[str(number + 1)] = table_from(own, f"{source}, entry {number + 1}", rows=_samples_in(own, clock))
    return tables


def _by_specimen(value: Any, times: Any, what: str, transpose: bool | None) -> Any:
    """A field as a sequence of curves. A matrix's samples run along the side that fits the times."""
    if isinstance(value, list):
        return value
    matrix, clock = _array(value), _array(times)
    if matrix is None or matrix.ndim != 2 or clock is None:
        raise InputError(f"{what} is {_shape_of(value)}, and a curve for each specimen is needed.")
    if clock.ndim == 1:
        axes = [axis for axis in (0, 1) if matrix.shape[axis] == len(clock)]
    else:
        steps = [np.diff(clock, axis=axis) for axis in (0, 1)] if clock.shape == matrix.shape else []
        axes = [axis for axis, step in enumerate(steps) if (step > 0).any() and not (step < 0).any()]
    if not axes:
        raise InputError(f"{what} is {_shape_of(value)}, which does not fit the times, {_shape_of(times)}.")
    if len(axes) == 2 and transpose is None:
        raise InputError(f"{what} fits the times both ways. Set `transpose`: true if a row is a specimen, else false.")
    return matrix if axes == [1] or (len(axes) == 2 and transpose) else matrix.T


def _samples_in(entry: Any, time: ColumnKey | None) -> int | None:
    if not isinstance(entry, Mapping):
        return None
    found = table_from(dict.fromkeys(entry), "").matches(time or [name for name in entry if may_be_time(name)])
    clock = _array(list(entry.values())[found[0]]) if found else None
    return None if clock is None or clock.ndim > 1 else clock.size


def _array(value: Any) -> Any:
    """A value as an array of numbers or of text, without its sides of length one, or None."""
    if value is None or (isinstance(value, list) and not all(np.isscalar(each) for each in value)):
        return None
    array = np.squeeze(value) if isinstance(value, np.ndarray | list) or np.isscalar(value) else None
    if array is not None and not array.size:
        return np.empty(0)
    if array is not None and array.dtype.kind == "O" and all(isinstance(each, bytes | str) for each in array.flat):
        return np.array([each.decode(errors="replace") if isinstance(each, bytes) else each for each in array.flat])
    return array if array is not None and array.dtype.kind in "biufSU" else None


def _dimensions(value: Any) -> int | None:
    array = _array(value)
    return None if array is None else array.ndim


def _shape_of(value: Any) -> str:
    if isinstance(value, list):
        return f"a list of {len(value)} entries"
    array = _array(value)
    if array is None:
        return "neither real numbers nor text (a MATLAB table or object must be saved as a struct)"
    return f"an array of {' x '.join(map(str, array.shape))}" if array.ndim else "a single value"


def _slices(name: str, matrix: Any, rows: int) -> list[Column]:
    """A field that holds several channels side by side, as the columns `y.1`, `y.2` and so on."""
    if matrix is None or matrix.ndim != 2 or rows not in matrix.shape or matrix.size > MOST_SLICES * rows:
        return []
    vectors = matrix.T if len(matrix) == rows else matrix
    aside = f"is a part of `{name}`"
    return [replace(_column(f"{name}.{n}", vector, rows), aside=aside) for n, vector in enumerate(vectors, 1)]


def _column(name: str, vector: Any, rows: int) -> Column:
    if vector is None or (vector.ndim and vector.shape != (rows,)):
        fault = f"is {_shape_of(vector)}, and a vector of {rows} values is needed"
        if vector is not None and vector.ndim == 2 and rows in vector.shape:
            fault += f". Its curves are `{name}.1`, `{name}.2` and so on"
        return Column(Cells(stored=np.empty(0)), tidy(name), fault=fault)
    aside = "is a single value" if not vector.ndim and rows > 1 else ""
    vector = np.broadcast_to(vector, rows)
    if vector.dtype.kind not in "SU":
        return Column(Cells(stored=vector.astype(float, copy=False)), tidy(name), aside=aside)
    texts = np.strings.strip(np.strings.decode(vector, "utf-8", "replace") if vector.dtype.kind == "S" else vector)
    return Column(Cells(pa.array(texts, pa.string(), mask=texts == "")), tidy(name))
