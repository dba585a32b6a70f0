"""`iuq gc`."""

from typing import Annotated

import typer


def gc(
    everything: Annotated[bool, typer.Option("--all", help="Also remove each study's latest derived results.")] = False,
    simulator_runs: Annotated[
        bool, typer.Option("--simulator-runs", help="Also remove all simulator runs, and all derived from them.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before removing simulator runs.")] = False,
) -> None:
    """Free the stored results that no study's latest run uses. Simulator runs and results folders stay."""
    from rich.filesize import decimal

    from iuq_pipeline.home import iuq_home
    from iuq_pipeline.store.garbage import collect

    home = iuq_home()
    if simulator_runs and not (dry_run or yes):
        typer.confirm(f"Remove the simulator runs of every study in {home}?", abort=True)
    freed = collect(home, everything=everything, simulator_runs=simulator_runs, dry_run=dry_run)
    verb = "Would remove" if dry_run else "Removed"
    print(f"{verb} {freed.results} of {freed.results + freed.kept} derived results ({decimal(freed.result_bytes)}).")
    print(f"{verb if simulator_runs else 'Kept'} the simulator runs ({decimal(freed.run_bytes)}).")
