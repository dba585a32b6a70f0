"""`iuq predict`."""

from pathlib import Path
from typing import Annotated

import typer

from iuq_core.errors import InputError
from iuq_pipeline.cli.options import ResultsFolder, Rival
from iuq_pipeline.results import PREDICTION_RUNS, load_result


def predict(
    results: ResultsFolder,
    study: Annotated[
        Path,
        typer.Argument(metavar="FILE.toml", help="The study file, or one with a [simulator] and any [[requirements]]."),
    ],
    at: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A condition's new value.")] = None,
    channel: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A channel to predict.  [default: those that the file names]"),
    ] = None,
    runs: Annotated[int, typer.Option(help="The most runs of each simulator.")] = PREDICTION_RUNS,
    rival: Rival = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: RESULTS-prediction]")] = None,
) -> None:
    """Predict under new conditions, or with another simulator.

    The saved calibration is used as it is. Real runs measure the surrogate's error where the prediction lies.
    """
    from iuq_pipeline.cli.terminal import TerminalWatcher, print_summary

    conditions = dict(map(_condition, at or ()))
    if len(conditions) < len(at or ()):
        raise InputError("--at gives one condition twice. Predict once for each value, each with its own --out.")
    with TerminalWatcher() as watcher:
        found = load_result(results).predict(
            study, conditions, channels=channel or (), runs=runs, rival=rival, out=out, progress=watcher.progress
        )
    print_summary(found.folder)


def _condition(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name.strip():
            return name.strip(), float(value)
    except ValueError:
        pass
    raise InputError(f"--at takes NAME=VALUE, as in `--at load=2.5`, and got `{text}`.")
