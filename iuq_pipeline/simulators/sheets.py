"""The numbers in a file that a simulator wrote."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from iuq_core.arrays import Floats
from iuq_pipeline.simulators.contract import CallFailed
from iuq_pipeline.study.simulator import Column, OutputSettings
from iuq_pipeline.wording import offer

if TYPE_CHECKING:
    from iuq_pipeline.readers.table import Table

_FORTRAN = re.compile(r"([+-]?(?:\d+\.\d*|\.\d+))(?:[dDqQ]|(?=[+-]\d{3}$))([+-]?\d+)")
_OTHER_SEPARATOR = re.compile(r"(?m)^ *[-+]?\d[-+\d.,eE]*(?<!,) *([;\t]) *[-+]?\d")
"""A line that begins with two numbers which no comma parts, so that any comma is a decimal mark."""
_NO_VALUE = re.compile(r"\*{3,}|NA|N/A|-?nan\(\w*\)|-?1\.#\w+|", re.IGNORECASE)


class Sheet(Protocol):
    name: str
    broken: bool
    """Whether what was last read had lines of text in its midst, which may have taken the place of values."""
    cut_off: bool
    """Whether the last number may have been cut short."""

    def numbers(self) -> Floats:
        """All of the numbers, row by row."""

    def rows(self, label: Column | None) -> tuple[list[Floats], list[str] | None]:
        """The rows of numbers, and apart from them each row's cell in the column `label`."""

    def columns(self, keys: Sequence[Column], label: Column | None) -> tuple[list[Floats], list[str] | None]:
        """Some columns of numbers, and the column `label` as text."""

    def __contains__(self, key: Column) -> bool: ...


class SolverText:
    """Text as solvers print it: a table among lines of log, with Fortran's spellings of numbers."""

    def __init__(self, name: str, content: bytes, output: OutputSettings) -> None:
        self.name, self.broken = name, False
        text = content.decode("utf-8-sig", errors="replace")
        if output.after is not None:
            if output.after not in text:
                raise CallFailed(f"{name} has no line with `{output.after}`", "unreadable")
            text = text.partition(output.after)[2].partition("\n")[2]
        if output.before is not None and output.before in text:
            text = text[: text.rfind("\n", 0, text.index(output.before)) + 1]
        self.cut_off = not text.endswith("\n")
        self._text, self._separator = text, ","
        if (";" in text or ("\t" in text and "," in text)) and (found := _OTHER_SEPARATOR.search(text)):
            self._text, self._separator = re.sub(r"(?<=\d),(?=\d)", ".", text), found[1]

    def __contains__(self, key: Column) -> bool:
        return isinstance(key, int) or self._heading(key) is not None

    def numbers(self) -> Floats:
        try:
            return np.array(self._text.split(), dtype=float)
        except ValueError:
            return np.concatenate([np.empty(0), *self.rows(None)[0]])

    def rows(self, label: Column | None) -> tuple[list[Floats], list[str] | None]:
        at = None if label is None else self._index(label)
        lines = [cells if at is None else cells[:at] + cells[at + 1 :] for cells in self._lines]
        kept = self._kept([at for at, cells in enumerate(lines) if _are_values(cells)])
        return [_values(lines[row]) for row in kept], None if at is None else [self._lines[row][at] for row in kept]

    def columns(self, keys: Sequence[Column], label: Column | None) -> tuple[list[Floats], list[str] | None]:
        if not (self._block or self._table):
            raise CallFailed(f"{self.name} holds no table of numbers", "unreadable")
        width = len((self._block[1] if self._block else self._table)[0])
        indices = [self._index(key, width) for key in keys]
        labels = None if label is None else self._index(label, width)
        if self._block:
            block = self._block[1].T
            return [block[at] for at in indices], None if labels is None else list(map(str, block[labels].tolist()))
        try:
            columns = [_values([cells[at] for cells in self._table]) for at in indices]
        except ValueError as error:
            raise CallFailed(f"{self.name} has text in a column of numbers: {error}", "unreadable") from None
        return columns, None if labels is None else [cells[labels] for cells in self._table]

    def _split(self, lines: list[str]) -> list[list[str]]:
        plain = (line.replace('"', "").replace("|", " ") for line in lines)
        cells = (line.split(self._separator) if self._separator in line else line.split() for line in plain)
        return [line[:-1] if not line[-1].strip() else line for line in cells if line]

    @cached_property
    def _lines(self) -> list[list[str]]:
        return self._split(self._text.splitlines())

    @cached_property
    def _block(self) -> tuple[list[str], Floats] | None:
        """The lines above the table and its numbers, where they are one plain block, which reads ten times as fast."""
        lines = self._text.splitlines()
        ends = range(min(len(lines) // 4 + 1, len(lines)))
        first = next((at for at in ends if any(map(_are_values, self._split([lines[at]])))), None)
        after = next((at for at in ends if any(map(_are_values, self._split([lines[-1 - at]])))), None)
        if first is None or after is None:
            return None
        separator = self._separator if self._separator in lines[first] else None
        try:
            block = np.loadtxt(lines[first : len(lines) - after], delimiter=separator, comments=None, ndmin=2)
        except ValueError:
            return None
        self.cut_off = self.cut_off and not after
        return lines[:first], block

    @cached_property
    def _table(self) -> list[list[str]]:
        """The lines of numbers that have the commonest width. A column may hold words, if it does so in most lines."""
        lines = self._lines
        rows = [at for at, cells in enumerate(lines) if any(map(_is_number, cells))]
        widths = Counter(len(lines[at]) for at in reversed(rows)).most_common(1)
        rows = [at for at in rows if len(lines[at]) == widths[0][0]]
        if rows:
            sample = [lines[at] for at in rows[:: len(rows) // 9 + 1]]
            numeric = [at for at in range(widths[0][0]) if 2 * sum(_is_value(row[at]) for row in sample) > len(sample)]
            for at in numeric:
                try:
                    _values([lines[row][at] for row in rows])
                except ValueError:
                    rows = [row for row in rows if _is_value(lines[row][at])]
        return [lines[at] for at in self._kept([at for at in rows if not lines[at][0].lstrip().startswith(("#", "%"))])]

    def _kept(self, rows: list[int]) -> list[int]:
        self.broken = bool(rows) and rows[-1] - rows[0] >= len(rows)
        self.cut_off = self.cut_off and rows[-1:] == [len(self._lines) - 1]
        return rows

    @cached_property
    def _headings(self) -> list[list[str]]:
        above = self._split(self._block[0]) if self._block else self._lines
        lines = (cells for cells in above if not _is_number(cells[0]))
        named = ([cells[0].strip().lstrip("#% "), *map(str.strip, cells[1:])] for cells in lines)
        return [each for names in named for each in ([names] if names[0] else [names, names[1:]])]

    def _heading(self, name: str, width: int | None = None) -> list[str] | None:
        """The first line that has this name, in the same letter case if possible, and is as wide as the table."""
        for spell in (str, str.casefold, _bare):
            for names in self._headings:
                if width in (None, len(names)) and spell(name) in map(spell, names):
                    return [name if spell(each) == spell(name) else "" for each in names]
        return None

    def _index(self, key: Column, width: int | None = None) -> int:
        if isinstance(key, int):
            if width is not None and key > width:
                raise CallFailed(f"{self.name} has {width} columns, so there is no column {key}", "unreadable")
            return key - 1
        names = self._heading(key, width)
        if names is None or names.count(key) > 1:
            choices = [name for names in self._headings if len(names) == width for name in names]
            cure = offer(key, choices) if choices and not names else "Give the column's number instead."
            raise CallFailed(f"{self.name} has no one column under the heading `{key}`. {cure}", "unreadable")
        return names.index(key)


class TableSheet:
    """A table that the readers of measured data have read. Columns named as the `inputs` are no part of a curve."""

    broken = cut_off = False

    def __init__(self, name: str, table: "Table", inputs: Sequence[str]) -> None:
        self.name, self._table, self._inputs = name, table, inputs

    def __contains__(self, key: Column) -> bool:
        return key in self._table

    def numbers(self) -> Floats:
        return np.concatenate(self.rows(None)[0])

    def rows(self, label: Column | None) -> tuple[list[Floats], list[str] | None]:
        others = {self._table.index(key) + 1 for key in (label, *self._inputs) if key is not None and key in self}
        columns, labels = self.columns([n for n in range(1, len(self._table.columns) + 1) if n not in others], label)
        return list(np.array(columns).reshape(len(columns), len(self._table)).T), labels

    def columns(self, keys: Sequence[Column], label: Column | None) -> tuple[list[Floats], list[str] | None]:
        columns = [self._table.numbers(key, infinite=True) for key in keys]
        return columns, None if label is None else self._table.text(label)


def _bare(name: str) -> str:
    return re.sub(r"\s*[(\[].*[)\]]$", "", name).casefold()


def _value(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        if fortran := _FORTRAN.fullmatch(cell.strip()):
            return float(f"{fortran[1]}e{fortran[2]}")
        if _NO_VALUE.fullmatch(cell.strip()):
            return np.nan
        raise


def _values(cells: list[str]) -> Floats:
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        return np.array([_value(cell) for cell in cells])


def _is_value(cell: str) -> bool:
    try:
        _value(cell)
    except ValueError:
        return False
    return True


def _is_number(cell: str) -> bool:
    """A value that shows its line to be data, as an empty cell or a rule of asterisks does not."""
    return bool(cell.strip("* \t")) and _is_value(cell)


def _are_values(cells: list[str]) -> bool:
    try:
        _values(cells)
    except ValueError:
        return False
    return any(map(_is_number, cells))
