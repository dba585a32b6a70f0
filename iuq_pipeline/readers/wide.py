"""Wide tables: a file a channel, with a column of times and a column a specimen."""

import re
from collections import Counter
from dataclasses import replace

from iuq_core.errors import InputError
from iuq_pipeline.limits import SPECIMENS
from iuq_pipeline.readers.axis import clocks_of, counts_rows, upright
from iuq_pipeline.readers.columns import Table
from iuq_pipeline.readers.names import (
    fold,
    is_row_number,
    is_specimen,
    is_time,
    is_unit,
    split_unit,
    statistics_among,
    stem,
)
from iuq_pipeline.readers.parts import Part, parts_of
from iuq_pipeline.readers.specimens import Roll, Samples, Specimen
from iuq_pipeline.study.data import DataSettings
from iuq_pipeline.wording import listed


def read_wide(data: DataSettings, notes: list[str]) -> list[Specimen]:
    """The specimens of all the channels' tables, joined by name. An excluded one comes without curves."""
    by_channel = {}
    for channel in data.channel_names:
        wide, found, headers = data.files[channel], list[Specimen](), set[frozenset[str]]()
        reading = data.reading | wide.reading
        for part in parts_of(data, wide.file, reading, [channel]):
            if part.table is None:
                found.append(Specimen(part.names))
                continue
            if not len(part.table) and not part.alone:
                notes.append(f"{part.table.source}: left out, as it is empty.")
                continue
            table = upright(part.table, reading.get("transpose"))
            notes += table.notes
            specimens = _specimens_in(part, table, channel, data, notes)
            found += specimens if part.alone else _named_by_part(specimens, part, table, channel, data, headers)
            SPECIMENS.enforce(len(found), f"Data `{data.name}`")
        by_channel[channel] = found
    return _joined(by_channel, data.name)


def _specimens_in(part: Part, table: Table, channel: str, data: DataSettings, notes: list[str]) -> list[Specimen]:
    for column in table.columns:
        if is_specimen(column.name):
            raise InputError(f"{table.source} has a column `{column.name}`. {_cure(channel)}")
    clocks = clocks_of(table, part.time)
    columns = _of_channel(table, [index for index in range(len(table.columns)) if index not in clocks], channel, part)
    names, excluded = _names(table, columns), Roll(data.exclude)
    statistics = statistics_among(table.columns[index].name for index in names) if len(names) > 1 else set()
    found, first = [], min(clocks)
    clock = first
    for index, column in enumerate(table.columns):
        clock = index if index in clocks else clock
        if index not in names:
            continue
        if excluded.find(*names[index]):
            found.append(Specimen(names[index]))
        elif reason := "it sums up the others" if column.name in statistics else _why_no_specimen(table, index, first):
            notes.append(f"{table.source}: the column `{table.names[index]}` is left out, as {reason}.")
        else:
            place, units = f"{table.source}, column `{table.names[index]}`", table.columns[clock].stated_unit
            named = not part.alone or (table.has_header and names[index][0] in table.names[index])
            curve = Samples(clocks[clock], table.numbers(index + 1), place, units, column.stated_unit, named)
            found.append(Specimen(names[index], {channel: curve}))
    if not found:
        others = f" Not taken for specimens: {listed(table.names[index] for index in names)}." if names else ""
        raise InputError(f"{table.source} has no measurements beside the times in `{table.names[clock]}`.{others}")
    for name, count in Counter(specimen.name for specimen in found if specimen.curves).items():
        if count > 1:
            raise InputError(f"{table.source} has {count} columns named `{name}`. Give each specimen its own name.")
    shown = listed(dict.fromkeys(table.names[clock] for clock in clocks), 3)
    notes.append(f"{table.source}: a column a specimen, with the times in column {shown}.")
    return found


def _cure(channel: str) -> str:
    return (
        "`files` takes every column but the times for a specimen. For a column a channel, write "
        f'file = "..." and channels = {{ {channel} = "<column>" }}.'
    )


def _of_channel(table: Table, columns: list[int], channel: str, part: Part) -> list[int]:
    """The columns of one channel, in a table that has the same specimens for others too."""
    grouped = [index for index in columns if fold(table.columns[index].group) == fold(channel)]
    if grouped and len({table.columns[index].group for index in columns} - {""}) > 1:
        return grouped
    names, mention = {index: fold(table.columns[index].name) for index in columns}, _mention(fold(channel))
    rests = {index: mention.sub("", name, count=1) for index, name in names.items() if mention.search(name)}
    others = [name for index, name in names.items() if index not in rests]
    if set(rests.values()) & {
        re.sub(end, "", name) for name in others for end in (r"^[^\W_]+[\W_]+", r"[\W_]+[^\W_]+$")
    }:
        return list(rests)
    own = [index for index in table.matches(channel) if index in names]
    if not own or len(own) == len(columns) or len({stem(name) for name in names.values()}) == 1:
        return columns
    if len(own) > 1 or not part.alone:
        return own
    if {chr(ord(channel[0]) - step) for step in (1, 2, 3)} <= set(names.values()):  # One specimen of an alphabet.
        return columns
    raise InputError(f"{table.source} has a column `{channel}` among others. {_cure(channel)}")


def _mention(channel: str) -> re.Pattern[str]:
    return re.compile(rf"^{re.escape(channel)}[\W_]+(?=.)|(?<=.)[\W_]+{re.escape(channel)}$", re.I)


def _names(table: Table, columns: list[int]) -> dict[int, tuple[str, ...]]:
    """Each column's names as a specimen. Columns that have no name, or all the same, go by group or are counted."""
    used = [index for index in columns if table.columns[index].name or table.columns[index].cells.filled().any()]
    if (len(used) > 1 and len({table.columns[index].name for index in used}) == 1) or not table.has_header:
        groups = [table.columns[index].group for index in used]
        if all(groups) and len(set(groups)) == len(groups):
            return {index: (group, table.names[index]) for index, group in zip(used, groups, strict=True)}
        return {index: (str(number),) for number, index in enumerate(used if table.has_header else columns, 1)}
    distinct = len({table.columns[index].name for index in used}) == len(used)
    names: dict[int, tuple[str, ...]] = {}
    for index in used:
        bare, unit = split_unit(full := (distinct and table.columns[index].name) or table.names[index])
        names[index] = (bare, full) if bare and is_unit(unit) else (full,)
    return names


def _why_no_specimen(table: Table, index: int, first_clock: int) -> str:
    column = table.columns[index]
    if column.fault or column.aside:
        return f"it {column.fault or column.aside}"
    if is_time(column.name):
        return "it holds other times"
    if not column.cells.has_number():
        return "it holds no number"
    may_count = table.has_header and is_row_number(column.name)
    if may_count and ((index < first_clock and not column.name) or counts_rows(table, index)):
        return "it numbers the rows"
    return ""


def _named_by_part(
    specimens: list[Specimen], part: Part, table: Table, channel: str, data: DataSettings, headers: set[frozenset[str]]
) -> list[Specimen]:
    """The specimens of one of several tables. `headers` gathers those of the tables before it."""
    # Files of different channels have only their wildcards' text in common.
    own = (part.wildcard, *part.names) if len(data.files) > 1 and part.wildcard else part.names
    read, left_out = [each for each in specimens if each.curves], [each for each in specimens if not each.curves]
    if len(read) == 1:
        return [replace(read[0], names=own), *left_out]
    header = frozenset(each.name for each in read)
    if header in headers and len(set(map(stem, header))) > 1 and max(map(len, header)) > 1:
        raise InputError(f"{table.source} has the columns {listed(sorted(header))}, as others do. {_cure(channel)}")
    headers.add(header)
    return [replace(each, names=(*(f"{name} {each.name}" for name in own), each.name)) for each in read] + left_out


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
            for other, curve in specimens[at[0]].curves.items():
                if curve.place == each.curves[channel].place:
                    raise InputError(
                        f"{curve.place} would be both `{other}` and `{channel}`. Give each channel its own file, "
                        "`sheet`, `range` or `variable`."
                    )
            specimens[at[0]].curves |= each.curves
    return specimens + left_out


def _without_channel(found: list[Specimen], channel: str) -> list[Specimen]:
    """Specimens that are all named after their channel, as `z1_a` and `z1_b` are, under the rest of their names."""
    mention = _mention(channel)
    if not all(mention.search(each.name) for each in found):
        return found
    return [replace(each, names=(mention.sub("", each.name, count=1), *each.names)) for each in found]
