"""Tables with a column a channel: a long table of many specimens, a table a specimen, or such tables side by side."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.errors import InputError
from iuq_pipeline.limits import SAMPLES, SPECIMENS
from iuq_pipeline.readers.columns import ColumnKey, Table
from iuq_pipeline.readers.names import fold, is_specimen, is_time, may_be_time, statistics_among
from iuq_pipeline.readers.parts import Part, parts_of
from iuq_pipeline.readers.specimens import Roll, Samples, Specimen
from iuq_pipeline.study.data import DataSettings
from iuq_pipeline.wording import counted, listed, offer


def read_long(data: DataSettings, conditions: Mapping[str, ColumnKey], notes: list[str]) -> list[Specimen]:
    """The specimens of `file`, with those of the `conditions` that it has columns for."""
    keys = {channel: data.channels[channel].column or channel for channel in data.channel_names}
    found: list[tuple[str, Specimen]] = []
    understood: Counter[str] = Counter()
    samples = 0
    for part in parts_of(data, data.file, data.reading, list(keys.values())):
        if part.table is None:
            found.append(("", Specimen(part.names)))
            continue
        for specimen in _specimens_in(part, part.table, data, keys, conditions, understood):
            found.append((part.names[0], specimen))
            samples += sum(len(curve.times) for curve in specimen.curves.values())
        notes += part.table.notes
        SPECIMENS.enforce(len(found), part.table.source)
        SAMPLES.enforce(samples, part.table.source)
    notes += [f"Data `{data.name}`, {counted(count, 'table')}: {words}." for words, count in understood.items()]
    if len({specimen.name for _, specimen in found}) == len(found):
        return [specimen for _, specimen in found]
    notes.append(f"Data `{data.name}`: specimens of one name in different tables are taken as different specimens.")
    return [replace(each, names=(f"{origin} {each.name}", *each.names)) for origin, each in found]


def _specimens_in(
    part: Part,
    table: Table,
    data: DataSettings,
    keys: Mapping[str, ColumnKey],
    conditions: Mapping[str, ColumnKey],
    understood: Counter[str],
) -> Iterator[Specimen]:
    if not table.has_header and len(table.columns) == 2 and data.time is None and len(keys) == 1:
        only = 1 if data.time_step else 2
        keys = {channel: key if isinstance(key, int) else only for channel, key in keys.items()}
    columns = {
        channel: table.matches(key) or [_missing(table, channel, key, part.alone)] for channel, key in keys.items()
    }
    known = {name: table.index(key) for name, key in conditions.items() if key in table}
    naming = [table.index(key) for key in data.specimen]
    if not naming and not data.time_step:
        naming = [index for index, column in enumerate(table.columns) if is_specimen(column.name)][:1]
        naming = [index for index in naming if _tells_apart(table, index, part.alone)]
    used = {*naming, *known.values(), *(index for found in columns.values() for index in found)}
    clocks = _clocks(table, part.time, used)
    chosen = _chosen(table, data.where)
    if len(naming) == 1:
        labels, owners = table.labels(naming[0] + 1)
        excluded, summaries = Roll(data.exclude), statistics_among(labels)
        chosen &= ~np.array([bool(excluded.find(label)) or label in summaries for label in labels], bool)[owners]
        yield from (Specimen((label,)) for label in labels if excluded.find(label))
        if summaries:
            table.notes.append(f"{table.source}: the rows of {listed(sorted(summaries))} are left out, as summaries.")
    chosen_of = {channel: chosen & _chosen(table, data.channels[channel].where) for channel in keys}
    anywhere = np.logical_or.reduce(list(chosen_of.values()))
    for block, pairs in _blocks(table, clocks, columns, keys, bool(naming)).items():
        roles = [("the specimen", index) for index in naming] + [("the time", clock) for clock, _ in pairs.values()]
        roles += [(f"`{channel}`", index) for channel, (_, index) in pairs.items()]
        roles += [(f"the condition `{name}`", index) for name, index in known.items()]
        shown = (f"{role} from `{table.columns[index].name or index + 1}`" for role, index in roles)
        understood[", ".join(dict.fromkeys(shown))] += 1
        needed = sorted({*(index for pair in pairs.values() for index in pair), *known.values()})
        numbers = {index: table.numbers(index + 1, rows=anywhere) for index in needed}
        measured = anywhere & np.logical_or.reduce([~np.isnan(numbers[index]) for _, index in pairs.values()])
        own = (block,) if part.alone and block else tuple(f"{name} {block}".strip() for name in part.names)
        clock = numbers[next(iter(pairs.values()))[0]]
        groups = (
            _rows_by_specimen(table, naming, anywhere, measured, clock) if naming else {"": np.flatnonzero(anywhere)}
        )
        for label, rows in groups.items():
            specimen = Specimen((label,) if label else own)
            for channel, (time, index) in pairs.items():
                mine = rows[chosen_of[channel][rows]]
                place = f"{table.source}, {f'specimen `{label}`, ' if label else ''}column `{table.names[index]}`"
                units = table.columns[time].stated_unit, table.columns[index].stated_unit
                specimen.curves[channel] = Samples(numbers[time][mine], numbers[index][mine], place, *units)
                if part.alone and not naming:
                    _refuse_unnamed_specimens(table, specimen.curves[channel])
            for name, index in known.items():
                specimen.conditions[name] = _constant(table, index, numbers[index], rows, specimen.name, data.missing)
            yield specimen


def _tells_apart(table: Table, index: int, alone: bool) -> bool:
    """Whether a column such as `id` names specimens: not each row anew, nor the one specimen of one of many files."""
    count = 0 if table.columns[index].fault else len(table.labels(index + 1)[0])
    return (0 if alone else 1) < count < len(table)


def _missing(table: Table, channel: str, key: ColumnKey, alone: bool) -> int:
    try:
        return table.index(key)
    except InputError as error:
        cure = f'To read `{channel}` from a column of another name, write channels = {{ {channel} = "<column>" }}'
        wide = f'; for a column a specimen, files = {{ {channel} = "..." }}' if alone else ""
        raise InputError(f"{error} {cure}{wide}." if key == channel else str(error)) from None


def _clocks(table: Table, time: ColumnKey | None, used: set[int]) -> list[int]:
    """The columns of times: as stated, or named so, or the only column that has no other use."""
    if time is not None:
        return table.matches(time) or [table.index(time)]
    spare = [index for index in range(len(table.columns)) if index not in used and not table.columns[index].aside]
    for test in (is_time, may_be_time):
        if named := [index for index in spare if test(table.columns[index].name)]:
            return named
    if len(spare) == 1 or (not table.has_header and spare[:1] == [0]):
        return spare[:1]
    raise InputError(f"{table.source}: say with `time` which column holds the times, of {listed(table.names)}.")


def _blocks(
    table: Table,
    clocks: list[int],
    columns: Mapping[str, list[int]],
    keys: Mapping[str, ColumnKey],
    long: bool,
) -> dict[str, dict[str, tuple[int, int]]]:
    """For each block of columns by name, each channel's column of times and of values. Most tables are one block."""
    count = max(map(len, columns.values()))
    groups = {channel: [table.columns[index].group for index in found] for channel, found in columns.items()}
    names = next(iter(groups.values()))
    grouped = all(names) and len(set(names)) == count and all(set(each) == set(names) for each in groups.values())
    in_step = all(len(found) == count for found in columns.values()) and not long
    if count > 1 and not (in_step and (grouped or len(clocks) > 1)):
        table.index(next(keys[channel] for channel, found in columns.items() if len(found) > 1))
    by_group = {channel: dict(zip(groups[channel], found, strict=True)) for channel, found in columns.items()}
    blocks: dict[str, dict[str, tuple[int, int]]] = {}
    for number in range(count):
        pairs = blocks[names[number] if grouped and count > 1 else str(number + 1) if count > 1 else ""] = {}
        for channel, found in columns.items():
            index = by_group[channel][names[number]] if grouped else found[number]
            pairs[channel] = (clocks[number if len(clocks) == count else max(bisect(clocks, index) - 1, 0)], index)
    if len({clock for pairs in blocks.values() for clock, _ in pairs.values()}) < len(clocks):
        raise InputError(
            f"{table.source}: the times could be any of the columns {listed(table.names[i] for i in clocks)}. "
            "Choose one with `time`, by its full name or its number."
        )
    return blocks


def _chosen(table: Table, where: Mapping[str, Sequence[str]]) -> Flags:
    """The rows that have one of the given values in each of the given columns."""
    chosen = np.ones(len(table), bool)
    for key, values in where.items():
        labels, own = table.labels(key)
        roll = Roll(labels)
        for value in values:
            if not roll.find(value):
                raise InputError(f"{table.source}: no row has `{value}` in `{key}`. {offer(value, labels)}")
        wanted = Roll(values)
        chosen &= np.array([bool(wanted.find(label)) for label in labels], bool)[own]
    return chosen


def _rows_by_specimen(
    table: Table, naming: list[int], chosen: Flags, measured: Flags, times: Floats
) -> dict[str, Integers]:
    labelled = [_labels(table, index, measured, times) for index in naming]
    rows = np.flatnonzero(chosen & np.logical_and.reduce([np.array(labels)[own] != "" for labels, own in labelled]))
    rows = rows[np.lexsort([own[rows] for _, own in labelled])]
    starts = np.flatnonzero(np.logical_or.reduce([np.diff(own[rows], prepend=-1) != 0 for _, own in labelled]))
    SPECIMENS.enforce(len(starts), table.source)
    return {
        "/".join(labels[own[mine[0]]] for labels, own in labelled): mine
        for mine in np.split(rows, starts[1:])
        if len(mine)
    }


def _labels(table: Table, index: int, measured: Flags, times: Floats) -> tuple[list[str], Integers]:
    """A column of names. One that is written only on its specimen's first row, as in a merged cell, is carried down."""
    labels, own = table.labels(index + 1)
    SPECIMENS.enforce(len(labels), f"{table.source}, column `{table.names[index]}`")
    blank = own == 0 if labels[:1] == [""] else np.zeros(len(own), bool)
    if (blank & measured).any():
        if blank[0] or np.bincount(own[~blank]).max() > 1:
            raise InputError(f"{table.where(int((blank & measured).argmax()), index + 1)}: the specimen is not named.")
        own = own[np.maximum.accumulate(np.where(blank, 0, np.arange(len(own))))]
    spellings: dict[str, list[int]] = {}
    for number, label in enumerate(labels):
        spellings.setdefault(fold(label), []).append(number)
    same = np.arange(len(labels))
    if len(spellings) < len(labels):
        rows = np.split(np.argsort(own, kind="stable"), np.cumsum(np.bincount(own, minlength=len(labels)))[:-1])
        for numbers in spellings.values():
            # `a` and `A` are one specimen, unless they were measured at the same time.
            shared = np.concatenate([np.unique(times[rows[number]]) for number in numbers])
            if len(np.unique(shared, equal_nan=False)) == len(shared):
                same[numbers] = max(numbers, key=lambda number: len(rows[number]))
    return labels, same[own]


def _refuse_unnamed_specimens(table: Table, curve: Samples) -> None:
    times = curve.times[~np.isnan(curve.times) & ~np.isnan(curve.values)]
    if len(times) >= 1.5 * len(np.unique(times)) > 0:
        raise InputError(
            f"{table.source}: the times repeat, so the table seems to hold several specimens. "
            f"Say with `specimen` which column names them, of {listed(table.names)}."
        )


def _constant(
    table: Table, index: int, values: Floats, rows: Integers, specimen: str, missing: Sequence[float]
) -> float:
    """A condition's value for one specimen, which need be written only once, or NaN."""
    rows = rows[~np.isnan(values[rows]) & ~np.isin(values[rows], missing)]
    if not len(rows):
        return np.nan
    for row in rows[~np.isclose(values[rows], values[rows[0]], rtol=1e-9, atol=0)]:
        raise InputError(
            f"{table.where(row, index + 1)}: {values[row]:g} differs from the {values[rows[0]]:g} on "
            f"{table.line_word} {table.lines[rows[0]]}, and a condition has one value for the specimen `{specimen}`."
        )
    return float(values[rows[0]])
