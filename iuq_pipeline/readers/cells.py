"""Numbers as people write them: with either decimal mark, grouped in thousands, or marked as missing."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from iuq_core.arrays import Flags, Floats

Mark: TypeAlias = Literal[".", ","]

MISSING = frozenset(
    {"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "\u2013", "\u2014", "."}
)

_SPACES = " \u00a0\u202f\u2009'\u2019"
_BETWEEN_THOUSANDS: dict[Mark, str] = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}
_SPELLINGS: dict[Mark, str] = {
    mark: rf"^[+-]?(([0-9]+|[1-9][0-9]{{0,2}}({gap}[0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?$"
    for mark, gap in _BETWEEN_THOUSANDS.items()
}
_EITHER = re.compile("|".join(_SPELLINGS.values()))
_TWO_READINGS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_PLAIN_POINT = re.compile(r"-?[0-9]+\.[0-9]+([eE][+-]?[0-9]+)?")
_QUANTITY = re.compile(r"[<>~ +-]*[0-9][0-9.,]* ?[^\d\s:]{0,6}")
_TYPOGRAPHY = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "D": "e", "d": "e"} | {chr(0xFEE0 + ord(each)): each for each in "0123456789+-.,"}
)


def respell(cell: str) -> str:
    """Undo typography, Fortran's D exponent and the accountant's ways to write a negative number."""
    cell = cell.translate(_TYPOGRAPHY)
    if cell.startswith("(") and cell.endswith(")"):
        return f"-{cell[1:-1]}"
    return f"-{cell[:-1]}" if cell.endswith("-") else cell


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_EITHER.match(cell) or _EITHER.match(respell(cell))) or cell.lstrip("+-").lower() in ("inf", "infinity")


def is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


@dataclass(frozen=True)
class Cells:
    """One column's cells. A cell is either `typed` as text or `stored` by the file as a number."""

    typed: pa.Array | None = None
    """Null where a cell is empty or stored."""
    stored: Floats | None = None
    """NaN where a cell is empty or typed."""

    def __len__(self) -> int:
        return len(self.stored if self.typed is None else self.typed)  # type: ignore[arg-type]

    def take(self, rows: Flags) -> "Cells":
        return Cells(
            None if self.typed is None else self.typed.take(rows), None if self.stored is None else self.stored[rows]
        )

    def filled(self) -> Flags:
        filled = np.zeros(len(self), bool) if self.stored is None else ~np.isnan(self.stored)
        return filled if self.typed is None else filled | _flags(self.typed.is_valid())

    def has_number(self) -> bool:
        """Whether any cell is a number, or is meant as one, as `5 mm` and `<0.1` are."""
        if self.stored is not None and not np.isnan(self.stored).all():
            return True
        return self.typed is not None and any(
            is_number(cell) or _QUANTITY.fullmatch(cell)
            for cells in (self.typed[:5], self.typed[5:])
            for cell in cells.drop_null().to_pylist()
        )

    def as_text(self) -> pa.Array:
        """Every cell as text, with an empty text for an empty cell."""
        forms = [] if self.typed is None else [self.typed]
        if self.stored is not None:
            whole = (self.stored == np.floor(self.stored)) & (np.abs(self.stored) < 2**53)
            forms.append(pa.array(np.where(whole, self.stored, 0).astype(np.int64), mask=~whole).cast(pa.string()))
            forms.append(pa.array(self.stored, from_pandas=True).cast(pa.string()))
        return pc.coalesce(*forms, "")

    def proven_mark(self) -> Mark | None:
        """The decimal mark of the first cell that is a number under one mark only."""
        if self.typed is None:
            return None
        for cell in self.typed[:8].to_pylist():
            if cell and _PLAIN_POINT.fullmatch(cell) and not re.match(_TWO_READINGS, cell):
                return "."
        for cells in (self.typed[:100], self.typed[100:]):
            cells = cells.filter(pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ",")))
            _, point = _spelt(cells, ".")
            _, comma = _spelt(cells, ",")
            if (point != comma).any():
                return "." if point[np.argmax(point != comma)] else ","
        return None

    def first_with_two_readings(self) -> int | None:
        """The row of the first cell such as 1,234 or 1.234, whose value depends on the decimal mark."""
        if self.typed is None:
            return None
        doubtful = _flags(pc.match_substring_regex(self.typed, _TWO_READINGS))
        return int(doubtful.argmax()) if doubtful.any() else None

    def numbers(self, mark: Mark) -> tuple[Floats, Flags]:
        """The values, NaN where missing, and flags on the cells that are neither numbers nor missing."""
        if self.typed is None:
            return np.array(self.stored, dtype=float), np.zeros(len(self), bool)
        values, faulty = _parse(self.typed, mark)
        return values if self.stored is None else np.where(np.isnan(self.stored), values, self.stored), faulty


def _flags(array: pa.Array) -> Flags:
    return array.fill_null(False).to_numpy(zero_copy_only=False)


def _floats(cells: pa.Array) -> Floats:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _spelt(cells: pa.Array, mark: Mark) -> tuple[pa.Array, Flags]:
    """The cells in plain characters, and which of them are numbers under a mark."""
    odd = pc.match_substring_regex(cells, r"[^0-9.,eE+-]|-$").fill_null(False)
    if pc.any(odd).as_py():
        distinct = cells.filter(odd).dictionary_encode()
        plain = pa.array([respell(cell) for cell in distinct.dictionary.to_pylist()], pa.string())
        cells = pc.replace_with_mask(cells, odd, plain.take(distinct.indices))
    return cells, _flags(pc.match_substring_regex(cells, _SPELLINGS[mark]))


def _parse(cells: pa.Array, mark: Mark) -> tuple[Floats, Flags]:
    if mark == ".":
        try:
            return _floats(cells), np.zeros(len(cells), bool)
        except pa.ArrowInvalid:
            pass
    plain, valid = _spelt(cells, mark)
    digits = pc.replace_substring_regex(plain.filter(valid), _BETWEEN_THOUSANDS[mark], "")
    values = np.full(len(cells), np.nan)
    values[valid] = _floats(pc.replace_substring(digits, ",", "."))
    lower = pc.utf8_lower(cells.fill_null(""))
    infinite = _flags(pc.is_in(lower, pa.array(["inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"])))
    values[infinite] = _floats(lower.filter(infinite))
    return values, ~(valid | infinite | _flags(pc.is_in(lower, pa.array(sorted(MISSING)))))
