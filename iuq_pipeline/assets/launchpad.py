"""What a run started from the UI may override.

Dagster has no login: it takes a run from any program or web page that can reach its port. So the launchpad can tune a
study, but cannot name the code to run, the files to read or a place outside the working folder to write to.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from iuq_core.errors import InputError

SCHEMA = {
    "overrides": dg.Field(
        dg.Permissive(),
        default_value={},
        description="Settings that replace the study file's for this run, such as `seed: 1` or `simulator.runs: 500`.",
    ),
    "out": dg.Field(
        dg.Noneable(str), default_value=None, description="A folder under `results`, by default `results/<name>`."
    ),
}

_CLOSED = re.compile(r"(name|kind|data|models|simulators?)(\..*)?", re.DOTALL)
_OPEN_ALL_THE_SAME = re.compile(r"(simulator|simulators\.[^.]+)\.(runs|workers|timeout|retries|time(\.\w+)?)")


def read(config: Mapping[str, Any]) -> tuple[Path | None, Mapping[str, Any]]:
    """The results folder and the overrides."""
    for key in _dotted_keys(config["overrides"]):
        if _CLOSED.fullmatch(key) and not _OPEN_ALL_THE_SAME.fullmatch(key):
            raise InputError(f"The launchpad cannot change `{key}`. Edit the study file, or use `iuq run --set`.")
    out = Path(config["out"]) if config["out"] else None
    if out and (out.parts[:1] != ("results",) or ".." in out.parts):
        raise InputError(f"The launchpad's `out` must be a folder under `results`, as in results/trial, and is {out}.")
    return out, config["overrides"]


def _dotted_keys(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from _dotted_keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"
