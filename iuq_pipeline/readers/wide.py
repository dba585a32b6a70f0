"""Wide tables: a file a channel, with a column of times and a column a specimen."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.limits import SPECIMENS
from iuq_pipeline.readers.cells import Cells, is_number
from iuq_pipeline.readers.columns import Column, ColumnKey, Table
from iuq_pipeline.readers.names import fold, is_specimen, is_statistic, is_time, is_unit, may_be_time, split_unit
from iuq_pipeline.readers.parts import Part, parts_of
from iuq_pipeline.readers.specimens import Roll, Samples, Specimen
from iuq_pipeline.study.data import DataSettings
from iuq_pipeline.wording import listed


def read_wide(data: DataSettings, notes: list[str]) -> list[Specimen]:
    """The specimens of all the channels' tables, joined by name. An excluded one comes without curves."""
    by_channel = {}
    for channel in data.channel_names:
        wide, found = data.files[channel], list[Specimen]()
        for part in parts_of(data, wide.file, data.reading | wide.reading, [channel]):
            found += _specimens_in(part, channel, data, notes)
            SPECIMENS.enforce(len(found), f"Data `{data.name}`")
        by_channel[channel] = found
    return _joined(by_channel, data.name)


def _specimens_in(part: Part, channel: str, data: DataSettings, notes: list[str]) -> list[Specimen]:
    table = part.table
    if table is None:
        return [Specimen(part.names)]
    notes += table.notes
    if _has_a_row_a_specimen(table):
        table = _turned(table)
    clocks = _clocks(table, data.time)
    columns = [index for index in range(len(table.columns)) if index not in clocks]
    if channel in table and len(columns) > 1 and len(table.matches(channel)) == 1:
        if part.alone:
            raise InputError(
                f"{table.source} has a column `{channel}` among others, and `files` takes a column a specimen. "
                f'For a row a sample, write file = "..." and channels = ["{channel}"].'
            )
        columns = table.matches(channel)
    names, excluded = _names(table, columns), Roll(data.exclude)
    times = {clock: table.numbers(clock + 1) for clock in clocks}
    found, clock = [], clocks[0]
    for index in range(len(table.columns)):
        clock = index if index in times else clock
        if index not in names:
            continue
        if excluded.find(*names[index]):
            found.append(Specimen(names[index]))
            continue
        reason = _why_no_specimen(table, index, data.time)
        values = None if reason else table.numbers(index + 1)
        if values is None or (reason := _why_no_curve(values, times[clock])):
            if table.columns[index].name or table.columns[index].cells.filled().any():
                notes.append(f"{table.source}: the column `{table.names[index]}` is left out, as {reason}.")
            continue
        place = f"{table.source}, column `{table.names[index]}`"
        units = table.columns[clock].stated_unit, table.columns[index].stated_unit
        named = not part.alone or (table.names[index].startswith(names[index][0]) and table.has_header)
        found.append(Specimen(names[index], {channel: Samples(times[clock], values, place, *units, named)}))
    if not found:
        raise InputError(f"{table.source} has no column of measurements beside the times in `{table.names[clock]}`.")
    for name, count in Counter(specimen.name for specimen in found if specimen.curves).items():
        if count > 1:
            raise InputError(f"{table.source} has {count} columns named `{name}`. Give each specimen its own name.")
    if part.alone:
        shown = listed(dict.fromkeys(table.names[clock] for clock in clocks), 3)
        notes.append(f"{table.source}: a column a specimen, with the times in column {shown}.")
        return found
    # Files of different channels have only their wildcards' text in common.
    own = part.names[::-1] if len(data.files) > 1 else part.names
    if len(found) == 1:
        return [replace(found[0], names=own)]
    return [replace(each, names=tuple(f"{name} {each.name}" for name in own)) for each in found]


def _clocks(table: Table, time: ColumnKey | None) -> list[int]:
    """The columns of times. Where there are several, each serves the specimens to its right."""
    names = [column.name for column in table.columns]
    if time is not None:
        clocks = table.matches(time) or [table.index(time)]
    elif is_time(names[0]) or not any(map(may_be_time, names[1:])) or not _could_be_first_named(table):
        clocks = [0]
    else:
        clocks = [next(index for index, name in enumerate(names) if may_be_time(name))]
    if time is None and clocks == [0] and _is_row_number(table):
        raise InputError(
            f"{table.source}: the first column counts the rows, and the second may hold the times. "
            "Name the column of times with `time`, or give its number."
        )
    if len(clocks) == 1:
        stem = _stem(names[clocks[0]])
        alike = [index for index, name in enumerate(names) if index >= clocks[0] and _stem(name) == stem]
        if "time" in stem.split() or is_time(stem):
            if time is None and clocks[0] + 1 < len(names) and is_time(names[clocks[0] + 1]):
                raise InputError(
                    f"{table.source} has the columns {listed(names[clocks[0] : clocks[0] + 2])}. "
                    "Choose the times with `time`."
                )
            alike = [index for index in range(clocks[0], len(names)) if index in alike or _mentions_time(names[index])]
        if stem and len(alike) > 1 and np.diff(alike).min() > 1 and alike[-1] < len(names) - 1:
            clocks = alike
    if len(clocks) > 1 and (np.diff(clocks).min() == 1 or clocks[-1] == len(names) - 1):
        table.index(time or names[clocks[0]])
    return clocks


def _could_be_first_named(table: Table) -> bool:
    """Whether a later column that is named as the time is it. A specimen may be called `t`, among `r`, `s` and `u`."""
    names = [column.name for column in table.columns]
    return not may_be_time(names[0]) and (any(map(is_time, names)) or not {"s", "u"} & set(names))


def _stem(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", fold(split_unit(re.sub(r"\.\d+$", "", name))[0])))


def _mentions_time(name: str) -> bool:
    return "time" in _stem(name).split()


def _is_row_number(table: Table) -> bool:
    """Whether the first column is what pandas or R add to a table, ahead of a column that rises like an axis."""
    first = fold(table.columns[0].name)
    if (
        not table.has_header
        or len(table.columns) < 3
        or not re.fullmatch(r"|index|row(names)?|no\.?|#|unnamed.*", first)
    ):
        return False
    return _counts_rows(table.numbers(1)) and bool((np.diff(table.numbers(2)) > 0).all())


def _counts_rows(values: Floats) -> bool:
    return len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _names(table: Table, columns: list[int]) -> dict[int, tuple[str, ...]]:
    """Each column's names as a specimen. Columns that have no name, or all the same, go by group or are counted."""
    used = [index for index in columns if table.columns[index].name or table.columns[index].cells.filled().any()]
    if (len(used) > 1 and len({table.columns[index].name for index in used}) == 1) or not table.has_header:
        groups = [table.columns[index].group for index in used]
        if all(groups) and len(set(groups)) == len(groups):
            return {index: (group, table.names[index]) for index, group in zip(used, groups, strict=True)}
        counted = used if table.has_header else columns
        return {index: (str(number),) for number, index in enumerate(counted, 1)}
    names: dict[int, tuple[str, ...]] = {}
    for index in used:
        bare, unit = split_unit(full := table.names[index])
        names[index] = (bare, full) if bare and is_unit(unit) else (full,)
    return names


def _why_no_specimen(table: Table, index: int, time: ColumnKey | None) -> str:
    column = table.columns[index]
    if column.fault:
        return f"it {column.fault}"
    if is_statistic(column.name):
        return "it sums up the others"
    if time is not None and is_time(column.name):
        return "it holds other times"
    if not column.cells.has_number():
        return "it holds no number"
    return ""


def _why_no_curve(values: Floats, times: Floats) -> str:
    if _counts_rows(values):
        return "it counts the rows"
    return "it repeats the times" if len(values) > 3 and np.array_equal(values, times, equal_nan=True) else ""


def _has_a_row_a_specimen(table: Table) -> bool:
    first, *others = table.columns
    return is_specimen(first.name) and len(others) > 1 and all(is_number(column.name) for column in others)


def _turned(table: Table) -> Table:
    """A table whose header holds the times and whose first column names the specimens, with a column a specimen."""
    SPECIMENS.enforce(len(table), table.source)
    matrix = np.array([table.numbers(number) for number in range(2, len(table.columns) + 1)])
    columns = [Column(Cells(pa.array([column.name for column in table.columns[1:]])), "time")]
    columns += [Column(Cells(stored=values), name) for name, values in zip(table.text(1), matrix.T, strict=True)]
    return replace(table, columns=columns, lines=np.arange(2, len(table.columns) + 1), line_word="column")


def _joined(by_channel: dict[str, list[Specimen]], experiment: str) -> list[Specimen]:
    """Join the channels. One of them must have every specimen, lest a misspelt name make two specimens of one."""
    left_out = [each for found in by_channel.values() for each in found if not each.curves]
    by_channel = {channel: [each for each in found if each.curves] for channel, found in by_channel.items()}
    if len(by_channel) > 1:
        by_channel = {channel: _without_channel(found, channel) for channel, found in by_channel.items()}
    fullest = max(by_channel, key=lambda channel: len(by_channel[channel]))
    specimens = by_channel.pop(fullest)
    roll = Roll(specimen.name for specimen in specimens)
    for channel, found in by_channel.items():
        if len(found) < len(specimens) and not any(each.curves[channel].named for each in found):
            raise InputError(
                f"Data `{experiment}`: `{fullest}` has {len(specimens)} specimens and `{channel}` has {len(found)}, "
                "with no names to match them by. Give the columns a header."
            )
        for each in found:
            at = roll.find(each.name)
            if len(at) != 1 or channel in specimens[at[0]].curves:
                unmatched = Roll(other.name for other in found)
                spare = [other.name for other in specimens if not unmatched.find(other.name)]
                raise InputError(
                    f"{each.curves[channel].place}: the specimen `{each.name}` has no match in `{fullest}`, whose "
                    f"unmatched specimens are {listed(spare, 5)}. Give a specimen one name in all files, or put "
                    "channels that were measured on different specimens in separate [[data]] tables."
                )
            specimens[at[0]].curves |= each.curves
    return specimens + left_out


def _without_channel(found: list[Specimen], channel: str) -> list[Specimen]:
    """Specimens that are all named after their channel, as `z1_a` and `z1_b` are, under the rest of their names."""
    mention = re.compile(rf"^{re.escape(channel)}[\W_]+(?=.)|(?<=.)[\W_]+{re.escape(channel)}$", re.I)
    if not all(mention.search(each.name) for each in found):
        return found
    return [replace(each, names=(mention.sub("", each.name, count=1), *each.names)) for each in found]
