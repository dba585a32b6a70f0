"""The `[rivals.<name>]` tables, each of which is laid over the study to make one calibration."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import Field, JsonValue, PositiveFloat

from iuq_pipeline.study.inputs import InputSettings
from iuq_pipeline.study.section import Section
from iuq_pipeline.study.simulator import KEYS_OF

MAIN = "main"
"""The name under which the study's own simulator competes, where no rival keeps it."""
MOST_RIVALS = 20
_INPUTS = ("aleatory", "epistemic")


class RivalSettings(Section):
    """One of several explanations of the same measurements. What it does not give, it takes from the study."""

    simulator: dict[str, JsonValue] = Field(default_factory=dict)
    """Keys of `[simulator]` that replace the study's. The time grid is the same for all rivals."""
    simulators: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """The same for `[simulators.<name>]`."""
    aleatory: dict[str, InputSettings] = Field(default_factory=dict)
    """Its own aleatory inputs. One that the study has too, of either kind, is replaced."""
    epistemic: dict[str, InputSettings] = Field(default_factory=dict)
    """Its own epistemic inputs, likewise."""
    prior: PositiveFloat = 1.0
    """Its weight beside the others' before the data are seen."""


def split_rivals(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A study file's values for each rival, whose own table is the only one that is left under `rivals`.

    A value of the wrong type is passed on as it is, for validation to name.
    """
    tables = values["rivals"]
    if not isinstance(tables, Mapping) or not all(isinstance(each, Mapping) for each in tables.values()):
        raise ValueError("give each rival a table with its name, as in [rivals.linear]")
    if _has_code(values, all) and all(_has_code(each, any) for each in tables.values()):
        if MAIN in tables:
            raise ValueError(f"the study's own simulator competes as `{MAIN}`, so rename `rivals.{MAIN}`")
        tables = {MAIN: {}, **tables}
    if not 2 <= len(tables) <= MOST_RIVALS:
        raise ValueError(
            f"a study has from 2 to {MOST_RIVALS} rivals, and this one has {len(tables)}. An empty table such as "
            f"[rivals.{MAIN}] enters the study as it stands"
        )
    for name in tables:
        if not re.fullmatch(r"[A-Za-z0-9_]{1,40}", name):
            raise ValueError(f"a rival's name may hold only letters, digits and underscores, up to 40, and is {name!r}")
    return {name: _overlaid(values, table) | {"rivals": {name: table}} for name, table in sorted(tables.items())}


def _overlaid(values: Mapping[str, Any], rival: Mapping[str, Any]) -> dict[str, Any]:
    made, own = dict(values), {name for kind in _INPUTS for name in _table(rival, kind)}
    for kind in _INPUTS:
        if isinstance(values.get(kind, {}), Mapping):
            kept = {name: each for name, each in _table(values, kind).items() if name not in own}
            made[kind] = kept | _table(rival, kind)
    if _table(rival, "simulator"):
        made["simulator"] = _replaced(_table(values, "simulator"), _table(rival, "simulator"))
    if named := _table(rival, "simulators"):
        shared = _table(values, "simulators")
        made["simulators"] = shared | {name: _replaced(_table(shared, name), _table(named, name)) for name in named}
    return made


def _replaced(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A simulator of another kind takes over only the keys that suit it."""
    for kind in KEYS_OF.keys() & own.keys():
        foreign = set(KEYS_OF).union(*KEYS_OF.values()) - KEYS_OF[kind]
        shared = {key: value for key, value in shared.items() if key not in foreign}
    return shared | own


def _has_code(values: Mapping[str, Any], quantifier: Any) -> bool:
    """Whether `any` or `all` of the simulator tables say what is to be run."""
    named = _table(values, "simulators")
    tables = [_table(named, name) for name in named] or [_table(values, "simulator")]
    return bool(quantifier(KEYS_OF.keys() & each.keys() for each in tables))


def _table(values: Mapping[str, Any], key: str) -> dict[str, Any]:
    return dict(values[key]) if isinstance(values.get(key), Mapping) else {}
