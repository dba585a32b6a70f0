"""Arguments and options that several commands take."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from iuq_core.errors import InputError

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.", show_default=False)]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where the results go.  [default: results/<name>]")]
ResultsFolder = Annotated[Path, typer.Argument(metavar="RESULTS", help="The folder that `iuq run` wrote.")]
Rival = Annotated[str | None, typer.Option(metavar="NAME", help="Which rival, if several are credible.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting of the study file, as in --set seed=1."),
]


def overrides_of(settings: list[str] | None) -> dict[str, Any]:
    """Values are TOML, but text needs no quotes."""
    overrides = {}
    for setting in settings or ():
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not key or not equals:
            raise InputError(f"--set takes KEY=VALUE, as in `--set simulator.runs=500`, and got `{setting}`.")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = text
    return overrides
