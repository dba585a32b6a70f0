"""`iuq init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write it.")] = Path()) -> None:
    """Write a small working study to edit."""
    from iuq_pipeline.home import require_writable
    from iuq_pipeline.starter import write_starter

    require_writable(folder.absolute(), "Name another.")
    study = shlex.quote(str(write_starter(folder)))
    print(f"Wrote {study}, with its simulator and data. Next:\n\n  iuq check {study}\n  iuq run {study}")
