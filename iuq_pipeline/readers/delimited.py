"""CSV, TSV and blank-separated text."""

import csv
import io
import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from iuq_core.errors import InputError
from iuq_pipeline.limits import CELLS, COLUMNS
from iuq_pipeline.readers.cells import Cells, is_number
from iuq_pipeline.readers.grid import Grid
from iuq_pipeline.readers.text import read_text

SEPARATORS = "\t;|,"
"""Of two that fit equally well, the earlier is taken. Blanks come last."""

ROWS_AT_ONCE = 500


def read_delimited(path: Path) -> Grid:
    """Split a text file into cells, at the separator that makes the most of it into numbers."""
    text = read_text(path)
    if stated := re.match(r'"?sep=(.)"?\n', text):
        separator, text = stated[1], text[stated.end() - 1 :]
    else:
        separator = _separator(text)
    if separator == " ":
        text = _without_comments(text.replace("\t", " "))
    reader = _reader(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="\n"), separator, strict=True)
    batches, counts, done = [pa.array([], pa.string())], list[int](), 0
    try:
        while batch := list(islice(reader, ROWS_AT_ONCE)):
            counts += map(len, batch)
            batches.append(pa.array(list(chain.from_iterable(batch)), pa.string()))
            done += len(batches[-1])
            CELLS.enforce(done, str(path))
    except csv.Error as error:
        raise InputError(
            f"{path}, at or above line {reader.line_num}: {error}. Is a quotation mark left open, or is this no table?"
        ) from None
    cells, widths = pa.concat_arrays(batches), np.array(counts, dtype=np.int64)
    width = int(widths.max(initial=0))
    COLUMNS.enforce(width, str(path))
    CELLS.enforce(width * len(widths), str(path))
    starts = np.cumsum(widths) - widths
    lines = np.arange(1, len(widths) + 1)
    if reader.line_num != len(widths):
        lines += np.concatenate([[0], np.cumsum(pc.count_substring(cells, "\n").to_numpy())])[starts]
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    columns = [Cells(cells.take(pa.array(starts + index, mask=widths <= index))) for index in range(width)]
    return Grid(str(path), columns, lines, "line", "," if separator == ";" else ".", aligned=separator != " ")


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str) -> str:
    head, tail = text[:20_000].split("\n")[:10], text[-20_000:].rstrip().split("\n")[-20:]
    fits = {separator: _fit(tail, separator) for separator in SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    splits_a_header = any(best in line and re.search(r"[^\W\deE]", line) for line in head)
    if fits[best] and splits_a_header:
        return best
    if _fit([line.replace("\t", " ") for line in tail], " ") > fits[best]:
        return " "
    return best if fits[best] else max(reversed(SEPARATORS), key=text[:20_000].count)


def _fit(lines: list[str], separator: str) -> int:
    """How many characters a separator puts into numbers, in the lines that it splits."""
    rows: list[list[str]] = [next(_reader([line.strip(" ")], separator), []) for line in lines if separator in line]
    return sum(len(cell.strip()) for row in rows if len(row) > 1 for cell in row[:50] if is_number(cell.strip()))


def _without_comments(text: str) -> str:
    """Empty the comment lines, except words above the data, which may be the header."""
    comments = re.match(r"( *([#%].*)?\n)*", text)
    end = comments.end() if comments else 0
    head = re.sub(r"(?m)^ *[#%]+ *(?=[^\W\d]|[(\[])", "", text[:end])
    return re.sub(r"(?m)^ *[#%]+( .*)?$", "", re.sub(r"(?m)^ *[#%].*", "", head) + text[end:])
