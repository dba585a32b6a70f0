"""Which of a sheet's first rows are a title, names, groups and units, and where the data begin."""

from dataclasses import astuple, dataclass

import numpy as np

from iuq_core.arrays import Flags
from iuq_pipeline.readers.cells import is_number, is_text
from iuq_pipeline.readers.names import is_specimen, is_unit, may_be_time


@dataclass(frozen=True)
class Heading:
    """Indices of rows."""

    start: int
    names: int | None = None
    units: int | None = None


def find_heading(rows: list[list[str]], header: bool | None) -> Heading:
    """Find the heading among a sheet's first rows, none of which is empty.

    The heading ends with the last row of words above the first clean row of numbers. Whatever follows it is data, so
    that a first row with a typing error is refused and never skipped.
    """
    filled = np.array([[bool(cell) for cell in row] for row in rows])
    number = np.array([[is_number(cell) for cell in row] for row in rows])
    text = np.array([[is_text(cell) for cell in row] for row in rows])
    if not number.any():
        widest = int(filled.sum(axis=1).argmax())
        return Heading(0) if header is False else Heading(widest + 1, widest)
    last = np.flatnonzero(number.any(axis=1))[-7:]
    numeric = number.any(axis=0) & (number[last].sum(axis=0) >= text[last].sum(axis=0))
    numeric = np.asarray(numeric if numeric.any() else number.any(axis=0))
    first = _first_clean_row(filled, number, text, numeric, last)
    if header is not False and (below := _names_below(rows, first, filled, text, numeric)):
        # What looked like data is a title or a row of groups that holds only numbers.
        rest = find_heading(rows[below:], header)
        return Heading(*(None if row is None else row + below for row in astuple(rest)))  # type: ignore[arg-type]

    needed = numeric & filled[first]
    needed[np.argmax(filled[first])] &= needed.sum() == 1  # The corner above the first column may be empty.
    full = (filled[:, needed].sum(axis=1) > 0.75 * needed.sum()) & (filled.sum(axis=1) >= min(2, filled[first].sum()))
    full |= text[:, needed].any(axis=1) & ~filled[:, ~numeric].any(axis=1) & (needed.sum() == 1) & ~filled[:, 0]
    wordy = [row for row in range(first) if not number[row].any()]
    mixed = [row for row in range(first) if full[row] and number[row].any() and _can_name(rows[row])]
    if header is False:
        return Heading(wordy[-1] + 1 if wordy else 0)

    corners = [next(cell for cell in row if cell) for row in rows[first : first + 2]]
    if (may_be_time(corners[0]) or is_specimen(corners[0])) and len(set(corners)) == 2 and number[first].sum() > 1:
        return Heading(first + 1, first)  # A row a specimen, under a header of times.
    ends = [row for row in wordy if full[row]][-1:] or mixed[:1]
    ends += [row for row in mixed if any(map(may_be_time, rows[row]))]
    if not ends:
        ends = [row for row in wordy if filled[row].sum() > 1 and any(map(may_be_time, rows[row]))]
    if not ends:
        start = wordy[-1] + 1 if wordy else 0
        corner = np.flatnonzero(filled[start + 1 :].any(axis=0))[:1]
        if header or (not filled[start, corner].any() and filled[start + 1 :, corner].all() and len(rows) > start + 1):
            return Heading(start + 1, start)
        return Heading(start)
    names = end = max(ends)
    while end + 1 in wordy:
        end += 1
    while names > 0 and full[names - 1] and _are_units(rows[names], rows[names - 1]):
        names -= 1
    return Heading(end + 1, names, names + 1 if names < end and not number[names + 1].any() else None)


def _first_clean_row(filled: Flags, number: Flags, text: Flags, numeric: Flags, last: Flags) -> int:
    """The first row with only numbers where numbers belong, other than a setting such as `Version, 3`."""
    clean = number[:, numeric].any(axis=1) & ~text[:, numeric].any(axis=1)
    leads_with_text = text[np.arange(len(text)), filled.argmax(axis=1)]
    setting = leads_with_text & (filled.sum(axis=1) <= 2) & (np.median(filled[last].sum(axis=1)) > 2)
    for candidates in (clean & ~setting, clean):
        if candidates.any():
            return int(candidates.argmax())
    return int(last[-1])


def _names_below(rows: list[list[str]], first: int, filled: Flags, text: Flags, numeric: Flags) -> int:
    """The row of names just under the first row of numbers, where there is none above it, or else zero."""
    wordy = text[:, numeric].all(axis=1) & (filled.sum(axis=1) > 1)
    for row in range(first + 1, min(first + 3, len(rows) - 1)):
        sparser = filled[first:row].sum(axis=1).max() < filled[row].sum()
        if wordy[row] and not wordy[:first].any() and (sparser or any(map(may_be_time, rows[row]))):
            return row
    return 0


def _can_name(row: list[str]) -> bool:
    """Whether a row with numbers in it may be a header, as in `time, 1, 2, 3`."""
    return is_text(next(cell for cell in row if cell)) or any(map(may_be_time, row))


def _are_units(row: list[str], above: list[str]) -> bool:
    cells, names = [cell for cell in row if cell], [cell for cell in above if cell]
    if any(map(may_be_time, cells)) or any(map(is_number, cells)):
        return False
    repeats = len(set(cells)) < len(cells) and len(set(names)) == len(names)
    units = sum(map(is_unit, cells))
    if may_be_time(names[0]) and names[0].endswith(":"):
        return False
    return repeats or units == len(cells) or (units > len(cells) / 2 and is_unit(cells[0])) or may_be_time(names[0])
