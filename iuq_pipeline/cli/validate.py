"""`iuq validate`."""

from pathlib import Path
from typing import Annotated

import typer

from iuq_pipeline.cli.options import ResultsFolder, Rival
from iuq_pipeline.results import load_result

REJECTED = 3


def validate(
    results: ResultsFolder,
    data: Annotated[
        Path, typer.Argument(metavar="FILE.toml", help="A file whose [[data]] tables name the new specimens.")
    ],
    strict: Annotated[
        bool, typer.Option("--strict", help=f"Exit with {REJECTED} if the calibration is rejected.")
    ] = False,
    rival: Rival = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: RESULTS-validation]")] = None,
) -> None:
    """Test a saved calibration against new specimens."""
    from iuq_pipeline.cli.terminal import TerminalWatcher, print_summary

    with TerminalWatcher() as watcher:
        found = load_result(results).validate(data, rival=rival, out=out, progress=watcher.progress)
    print_summary(found.folder)
    if strict and not found.summary["accepted"]:
        raise typer.Exit(REJECTED)
