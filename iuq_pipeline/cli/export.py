"""`iuq export`."""

from pathlib import Path
from typing import Annotated

import typer

from iuq_pipeline.cli.options import ResultsFolder, Rival
from iuq_pipeline.results import load_result
from iuq_pipeline.wording import counted


def export(
    results: ResultsFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Its name ends in .csv or .parquet.")],
    samples: Annotated[int, typer.Option(help="For each epistemic point.")] = 10_000,
    point: Annotated[int | None, typer.Option(help="One point; 0 is the most plausible.  [default: all]")] = None,
    seed: int = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    rival: Rival = None,
) -> None:
    """Write samples of the calibrated inputs for other tools."""
    from iuq_pipeline.decisions.export import write_samples

    table = load_result(results).sample(samples, point, seed=seed, rival=rival)
    write_samples(table, file.expanduser(), overwrite)
    print(f"Wrote {counted(len(table), 'sample')} to {file}.")
