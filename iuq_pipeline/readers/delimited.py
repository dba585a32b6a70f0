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

from iuq_core.arrays import Integers
from iuq_core.errors import InputError
from iuq_pipeline.limits import CELLS, COLUMNS
from iuq_pipeline.readers.cells import Cells, is_number
from iuq_pipeline.readers.grid import Grid
from iuq_pipeline.readers.text import read_text

SEPARATORS = "\t;|,"
"""Of two that fit equally well, the earlier is taken. Blanks come last."""

ROWS_AT_ONCE = 500
HEADER_LINES = 200


def read_delimited(path: Path) -> Grid:
    """Split a text file into cells, at the separator that makes the most of it into numbers."""
    text = read_text(path)
    if text.count("\0", 0, 1000) > 10 or text.startswith(("PK\3\4", "%PDF")):
        raise InputError(
            f"{path} is not a text table. Give it its format's suffix, such as .xlsx, or save it as UTF-8."
        )
    text = re.sub(r"\x1b\[[0-9;]*m", "", text).replace("\0", "")  # A terminal's colours; fixed-width padding.
    if stated := re.match(r'"?sep=(.)"?\n', text):
        separator, text = stated[1], text[stated.end() - 1 :]
    else:
        separator = _separator(text)
    if separator == " ":
        text = _without_comments(re.sub("\u00a0(?![0-9]{3})", " ", text.replace("\t", " ")))
        text = _with_whole_names(text)
    text = _with_corner(text, separator)
    if separator != " ":
        CELLS.enforce(text.count(separator), str(path))
    quoted = text.find("\n", text.rfind('"')) + 1 or len(text) if '"' in text else 0
    head, tail = _split_quoted(text[:quoted], separator, path), _split_plain(text[quoted:], separator)
    cells, widths = pa.concat_arrays([head[0], tail[0]]), np.concatenate([head[1], tail[1]])
    width = int(widths.max(initial=0))
    COLUMNS.enforce(width, str(path))
    CELLS.enforce(width * len(widths), str(path))
    starts = np.cumsum(widths) - widths
    lines = np.arange(1, len(widths) + 1)
    if text.count("\n", 0, quoted) > len(head[1]):
        lines += np.concatenate([[0], np.cumsum(pc.count_substring(cells, "\n").to_numpy())])[starts]
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    columns = [Cells(cells.take(pa.array(starts + index, mask=widths <= index))) for index in range(width)]
    return Grid(str(path), columns, lines, "line", "," if separator == ";" else ".", aligned=separator != " ")


def _split_quoted(text: str, separator: str, path: Path) -> tuple[pa.Array, Integers]:
    """All cells end to end, and how many each row has."""
    reader = _reader(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="\n"), separator, strict=True)
    batches, counts = [pa.array([], pa.string())], list[int]()
    try:
        while batch := list(islice(reader, ROWS_AT_ONCE)):
            counts += map(len, batch)
            batches.append(pa.array(list(chain.from_iterable(batch)), pa.string()))
    except csv.Error as error:
        raise InputError(
            f"{path}, at or above line {reader.line_num}: {error}. Is a quotation mark left open, or is this no table?"
        ) from None
    return pa.concat_arrays(batches), np.array(counts, dtype=np.int64)


def _split_plain(text: str, separator: str) -> tuple[pa.Array, Integers]:
    """The same for the lines below the last quotation mark, several times faster."""
    lines = pc.split_pattern(pa.array([text], pa.string()), "\n").flatten()
    rows = (
        pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        if separator == " "
        else pc.split_pattern(lines, separator)
    )
    return rows.flatten(), rows.value_lengths().to_numpy()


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


def _with_whole_names(text: str) -> str:
    """In a blank-separated file, quote names such as `Time (s)`, where that gives each column of numbers one name."""
    lines = text.split("\n", HEADER_LINES)
    first = next(
        (n for n, line in enumerate(lines[:HEADER_LINES]) if line.split() and all(map(is_number, line.split()))), 0
    )
    width = len(lines[first].split()) if first else 0
    for number, line in enumerate(lines[:first]):
        if len(line.split()) > width > 1 and '"' not in line:
            ways = re.split(" {2,}", line.strip()), re.findall(r"\S+(?: +[(\[][^()\[\]]*[)\]])?", line)
            lines[number] = next(('"' + '" "'.join(names) + '"' for names in ways if len(names) == width), line)
    return "\n".join(lines)


def _with_corner(text: str, separator: str) -> str:
    """Give a table from R the empty name that it lacks above its quoted row names."""
    lines = text[:100_000].split("\n", 2)[:2]
    if len(lines) < 2 or not lines[0].startswith('"') or not lines[1].startswith('"1"'):
        return text
    names, row = (next(_reader([line.strip(" ")], separator)) for line in lines)
    return f'""{separator}{text}' if len(names) == len(row) - 1 else text


def _without_comments(text: str) -> str:
    """Empty the comment lines, except words above the data, which may be the header."""
    comments = re.match(r"( *([#%].*)?\n)*", text)
    end = comments.end() if comments else 0
    head = re.sub(r"(?m)^ *[#%]+ *(?=[^\W\d]|[(\[])", "", text[:end])
    return re.sub(r"(?m)^ *[#%]+( .*)?$", "", re.sub(r"(?m)^ *[#%].*", "", head) + text[end:])
