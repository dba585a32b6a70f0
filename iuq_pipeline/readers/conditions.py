"""Each specimen's conditions: from its own columns, from a table of conditions, or from the study file."""

from collections.abc import Sequence

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_core.inputs import Box
from iuq_pipeline.readers.columns import ColumnKey, Table
from iuq_pipeline.readers.names import is_specimen
from iuq_pipeline.readers.specimens import Roll, Specimen
from iuq_pipeline.readers.table import read_table
from iuq_pipeline.study.data import ConditionsFileSettings, DataSettings
from iuq_pipeline.wording import listed, offer


def condition_columns(data: DataSettings, box: Box) -> dict[str, ColumnKey]:
    """The column of each condition that the study file gives no value."""
    for name in data.conditions:
        if name not in box.names:
            cure = offer(name, box.names) if box.names else "Give its bounds there."
            raise InputError(f"Data `{data.name}`: `conditions.{name}` is not under [conditions]. {cure}")
    if data.conditions_file and not box.names:
        raise InputError(f"Data `{data.name}` has a `conditions_file`, and the study has no [conditions].")
    return {name: key for name in box.names if isinstance(key := data.conditions.get(name, name), str)}


def conditions_of(data: DataSettings, box: Box, specimens: Sequence[Specimen], notes: list[str]) -> Floats:
    """The conditions (specimens, conditions), all known and within their bounds."""
    columns = condition_columns(data, box)
    values = np.full((len(specimens), len(box)), np.nan)
    for at, name in enumerate(box.names):
        read = [specimen.conditions.get(name, np.nan) for specimen in specimens]
        values[:, at] = read if name in columns else data.conditions[name]
    searched = "its data" if data.file else ""
    if data.conditions_file:
        table = read_table(data.path(data.conditions_file.file), **data.conditions_file.reading)
        notes += table.notes
        present = {name: key for name, key in columns.items() if key in table}
        if columns and not present:
            table.index(next(iter(columns.values())))
        rows = _rows(table, data.conditions_file, specimens, {table.index(key) for key in present.values()}, notes)
        for name, key in present.items():
            stated = table.numbers(key, rows=np.isin(np.arange(len(table)), rows))[rows]
            stated[np.isin(stated, data.missing)] = np.nan
            own = values[:, box.names.index(name)]
            for number in np.flatnonzero(np.abs(stated - own) > 1e-6 * np.abs(own)).tolist():
                raise InputError(
                    f"{table.where(rows[number], key)}: {stated[number]:g} differs from the {own[number]:g} "
                    f"in the data of the specimen `{specimens[number].name}`."
                )
            np.copyto(own, stated, where=~np.isnan(stated))
        searched = f"{searched} or {table.source}".removeprefix(" or ")
    for at, name in enumerate(box.names):
        unknown = [specimens[number].name for number in np.flatnonzero(np.isnan(values[:, at])).tolist()]
        if unknown:
            whom = "any specimen" if len(unknown) == len(specimens) else listed(unknown, 5)
            raise InputError(
                f"Data `{data.name}`: the condition `{name}` is not given for {whom}{searched and ' in '}{searched}. "
                f"Give it in a column `{columns[name]}` of a long table or of a `conditions_file`, or as one value "
                f"for all: conditions = {{ {name} = <value> }}."
            )
        lower, upper = box.lower[at], box.upper[at]
        slack = 1e-7 * np.abs(values[:, at])  # What single precision may have done to a value on a bound.
        outside = np.flatnonzero((values[:, at] < lower - slack) | (values[:, at] > upper + slack))
        if len(outside):
            raise InputError(
                f"Data `{data.name}`: the specimen `{specimens[outside[0]].name}` has {name} = "
                f"{values[outside[0], at]:.9g}, outside `conditions.{name}`, {lower:g} to {upper:g}. The data run from "
                f"{values[:, at].min():.9g} to {values[:, at].max():.9g}: widen the bounds, or check the unit."
            )
        notes.append(f"Data `{data.name}`: `{name}` runs from {values[:, at].min():g} to {values[:, at].max():g}.")
    return np.clip(values, box.lower, box.upper)


def _rows(
    table: Table, settings: ConditionsFileSettings, specimens: Sequence[Specimen], used: set[int], notes: list[str]
) -> list[int]:
    """Each specimen's row. Rows are matched by name and never by position."""
    if settings.specimen is not None:
        candidates = [table.index(settings.specimen)]
    else:
        spare = [index for index, column in enumerate(table.columns) if index not in used and not column.fault]
        candidates = [index for index in spare if is_specimen(table.columns[index].name)] or spare
    if not candidates:
        raise InputError(f"{table.source} needs a column of the specimens' names: {listed(s.name for s in specimens)}.")
    rolls = {index: Roll(table.text(index + 1)) for index in candidates}
    found = {index: [roll.find(*specimen.names) for specimen in specimens] for index, roll in rolls.items()}
    best = max(found, key=lambda index: sum(len(rows) == 1 for rows in found[index]))
    for specimen, rows in zip(specimens, found[best], strict=True):
        if not rows:
            raise InputError(
                f"{table.source} has no row for the specimen `{specimen.name}` in the column `{table.names[best]}`, "
                f"which holds {listed(table.text(best + 1), 5)}."
            )
        if len(rows) > 1:
            raise InputError(f"{table.where(rows[1])}: the specimen `{specimen.name}` has more than one row.")
    rivals = [index for index in found if all(len(rows) == 1 for rows in found[index]) and found[index] != found[best]]
    if rivals:
        raise InputError(
            f"{table.source}: the specimens' names could be in {listed(table.names[i] for i in [best, *rivals])}. "
            'Choose with conditions_file = { file = "...", specimen = "<column>" }.'
        )
    notes.append(f"{table.source}: the conditions, with the specimens' names in column `{table.names[best]}`.")
    return [rows[0] for rows in found[best]]
