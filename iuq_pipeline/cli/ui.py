"""`iuq ui`."""

from pathlib import Path
from typing import Annotated

import typer


def ui(
    studies: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[STUDY.toml]...", help="By default those in IUQ_STUDIES, or else the demo."),
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Dagster's.  [default: 3000, if free]")] = None,
    mlflow_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="MLflow's.  [default: 5000, if free]")
    ] = None,
) -> None:
    """Serve Dagster and MLflow on loopback.

    Schedules and sensors run too, until Ctrl-C.
    """
    from iuq_pipeline.ui import serve

    serve(studies or [], port, mlflow_port)
