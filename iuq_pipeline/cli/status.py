"""`iuq status`."""

from pathlib import Path
from typing import Annotated

import typer

from iuq_core.errors import InputError
from iuq_pipeline.cli.options import Settings, overrides_of


def status(
    studies: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[STUDY.toml]...", help="By default, every study that has run in IUQ_HOME."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The results, if not where they last went.")] = None,
    settings: Settings = None,
) -> None:
    """List what is stale, and why. Nothing is computed."""
    from iuq_pipeline.cli.terminal import plain_console
    from iuq_pipeline.home import iuq_home
    from iuq_pipeline.lineage.status import known_studies, status_of
    from iuq_pipeline.store.plan import Plan

    console, home, faults = plain_console(), iuq_home(), []
    paths = studies or known_studies(home)
    if not paths:
        console.print(f"No study has run in {home}.")
    for path in paths:
        try:
            plan = Plan.of(path, overrides_of(settings))
        except InputError as error:
            faults.append(str(error))
            continue
        console.print(f"{plan.study.name} ({path})", style="bold")
        for each in status_of(plan, home, out):
            line = f"  {each.name:<21} {each.state:<9}{'; '.join(each.reasons)}".rstrip()
            console.print(line, style=None if each.state == "fresh" else "yellow")
    if faults:
        raise InputError("\n".join(faults))
