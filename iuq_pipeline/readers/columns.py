"""A table's columns, found by name and read as numbers or as text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn, TypeAlias

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.errors import InputError
from iuq_pipeline.readers.cells import Cells, Mark
from iuq_pipeline.readers.names import fold, is_unit, split_unit, tidy
from iuq_pipeline.wording import listed, offer

ColumnKey: TypeAlias = str | int | Sequence[str]
"""A column's name, its number from 1, or names of which the table must have one."""


@dataclass(frozen=True)
class Column:
    """A column's cells, and what stands above them."""

    cells: Cells
    name: str = ""
    """Empty where the file gives none."""
    unit: str = ""
    """From a row of units."""
    group: str = ""
    """From a row of group names above the names."""
    fault: str = ""
    """Why the column cannot be used, which matters only if it is asked for."""
    aside: str = ""
    """Why it is used only if it is asked for by name."""

    @property
    def stated_unit(self) -> str:
        """The unit from the row of units, or else from brackets after the name."""
        bracketed = split_unit(self.name)[1]
        return self.unit or (bracketed if is_unit(bracketed) else "")


@dataclass(frozen=True)
class Table:
    """The rows of data in a file. `read_table` says how to use it."""

    source: str
    """The file, with its sheet or variable, as messages name it."""
    columns: list[Column]
    lines: Integers
    """For each row, its line in a text file or its row in a sheet or an array, from 1."""
    line_word: str = "row"
    decimal: Mark | None = None
    """The decimal mark, where the user has stated it."""
    usual_mark: Mark = "."
    """The decimal mark that goes with the file's separator."""
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed, in plain sentences."""

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A repeated name gets its group before it, and a column with no name goes by its number."""
        seen: dict[str, int] = {}
        for column in self.columns:
            seen[column.name] = seen.get(column.name, 0) + 1
        return tuple(
            f"{column.group} {column.name}".strip() if column.name and seen[column.name] > 1 else column.name or str(n)
            for n, column in enumerate(self.columns, 1)
        )

    @property
    def has_header(self) -> bool:
        return any(column.name for column in self.columns)

    def __contains__(self, key: ColumnKey) -> bool:
        return bool(self.matches(key))

    def where(self, row: int, key: ColumnKey | None = None) -> str:
        """The place of a row (counted from 0), or of one of its cells, to begin a message with."""
        column = "" if key is None else f", column `{self.names[self.index(key)]}`"
        return f"{self.source}, {self.line_word} {self.lines[row]}{column}"

    def matches(self, key: ColumnKey) -> list[int]:
        """The indices of the columns that a key could mean. An exact name beats another case or a name with a unit."""
        if isinstance(key, int):
            return [key - 1] if 1 <= key <= len(self.columns) else []
        for spell, by_spelling in zip(_SPELLINGS, self._by_spelling, strict=True):
            for name in [key] if isinstance(key, str) else key:
                if found := by_spelling.get(spell(name)):
                    return found
        return []

    def index(self, key: ColumnKey) -> int:
        """The index of the one column that a key means."""
        found = self.matches(key)
        if len(found) == 1:
            return found[0]
        wanted = [key] if isinstance(key, str | int) else list(key)
        if found:
            raise InputError(
                f"{self.source}: `{wanted[0]}` could be any of the columns {listed(self.names[i] for i in found)} "
                f"(numbers {', '.join(str(i + 1) for i in found[:12])}). Give them distinct names, or set a `range`."
            )
        if self.has_header and not isinstance(key, int):
            cure = offer(str(wanted[0]), self.names)
        else:
            cure = f"It has {len(self.columns)} columns, numbered from 1{'' if self.has_header else ', and no header'}."
        raise InputError(f"{self.source} has no column {' or '.join(f'`{each}`' for each in wanted)}. {cure}")

    def numbers(
        self, key: ColumnKey, *, missing: bool = True, infinite: bool = False, rows: Flags | None = None
    ) -> Floats:
        """A column as floats, NaN where a cell is empty or marked as missing. Any other text is refused.

        So is a missing value with `missing=False`, and an infinite one unless `infinite=True`. Where `rows` flags
        the rows that matter, the others are NaN whatever they hold.
        """
        index = self.index(key)
        values, faulty = self._cells(index).numbers(self.mark(index))
        rows = np.ones(len(self), bool) if rows is None else rows
        values[~rows], faulty = np.nan, faulty & rows
        if faulty.any():
            self._refuse(index, faulty, "is not a number. Correct it, or empty the cell if there is no value")
        if not infinite and np.isinf(values).any():
            self._refuse(index, np.isinf(values), "is not finite. Correct it, or empty the cell if there is no value")
        if not missing and (empty := np.isnan(values) & rows).any():
            raise InputError(f"{self.where(int(empty.argmax()), index + 1)}: a number is needed here.")
        return values

    def labels(self, key: ColumnKey) -> tuple[list[str], Integers]:
        """A column's distinct texts, and for each row the index of its own. 12.0 among whole numbers is `12`."""
        encoded = self._cells(self.index(key)).as_text().dictionary_encode()
        distinct, indices = np.unique(whole_if_all(encoded.dictionary.to_pylist()), return_inverse=True)
        return distinct.tolist(), indices[encoded.indices.to_numpy()]

    def text(self, key: ColumnKey) -> list[str]:
        """A column as text, with an empty text for an empty cell."""
        distinct, indices = self.labels(key)
        return [distinct[index] for index in indices.tolist()]

    def _cells(self, index: int) -> Cells:
        if fault := self.columns[index].fault:
            raise InputError(f"{self.source}: `{self.names[index]}` {fault}.")
        return self.columns[index].cells

    def _refuse(self, index: int, faulty: Integers, reason: str) -> NoReturn:
        row = int(faulty.argmax())
        cell = self.columns[index].cells.as_text()[row].as_py()
        more = f" The column has {faulty.sum() - 1:,} more such cells." if faulty.sum() > 1 else ""
        raise InputError(f"{self.where(row, index + 1)}: {cell[:60]!r} {reason}.{more}")

    def mark(self, index: int) -> Mark:
        """The decimal mark that the column proves, or else the table, or else the one that its separator implies."""
        cells = self.columns[index].cells
        if mark := self.decimal or cells.proven_mark():
            return mark
        row = cells.first_with_two_readings()
        if row is None:
            return "."
        if len(self._proven_marks) == 1:
            return next(iter(self._proven_marks))
        cell = cells.as_text()[row].as_py()
        if not self._proven_marks and self.usual_mark in cell:
            return self.usual_mark
        raise InputError(
            f"{self.where(row, index + 1)}: {cell!r} could be {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}. "
            'Set decimal = "." or decimal = ",", or save the numbers with decimal points and commas between columns.'
        )

    @cached_property
    def _proven_marks(self) -> set[Mark]:
        return {mark for column in self.columns if (mark := column.cells.proven_mark())}

    @cached_property
    def _by_spelling(self) -> list[dict[str, list[int]]]:
        exact, folded, bare = spellings = [dict[str, list[int]]() for _ in _SPELLINGS]
        for index, (column, full) in enumerate(zip(self.columns, self.names, strict=True)):
            for name in {column.name, full} - {""}:
                exact.setdefault(name, []).append(index)
                folded.setdefault(fold(name), []).append(index)
                bare.setdefault(fold(split_unit(name)[0]), []).append(index)
        return spellings


_SPELLINGS = (tidy, fold, fold)


def whole_if_all(labels: Sequence[str]) -> list[str]:
    """Tidy labels. If all are whole numbers, drop the decimals that a spreadsheet gave them."""
    tidied = [tidy(label) for label in labels]
    if not all(re.fullmatch(r"([0-9]+([.,]0+)?|[0-9]([.,][0-9]+)?[eE]\+[0-9]{1,2})?", label) for label in tidied):
        return tidied
    return [label if label.isdigit() or not label else f"{float(label.replace(',', '.')):.15g}" for label in tidied]
