"""`iuq diff`."""

from pathlib import Path
from typing import Annotated

import typer


def diff(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="A results folder.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="Another.")],
) -> None:
    """Compare two results.

    Lists what changed going in, and how far the answer moved.
    """
    from iuq_pipeline.cli.terminal import plain_console
    from iuq_pipeline.lineage.diff import compare
    from iuq_pipeline.results import load_result

    console = plain_console()
    for heading, lines in compare(load_result(before), load_result(after)).items():
        console.print(heading, style="bold")
        for line in lines:
            console.print(f"  {line}")
