"""`iuq demo`."""

from enum import StrEnum
from typing import Annotated

import typer

from iuq_pipeline.cli.options import Out
from iuq_pipeline.cli.run import run


class Size(StrEnum):
    quick = "quick"
    full = "full"


class Method(StrEnum):
    robust = "robust"
    paper = "paper"


def demo(
    size: Annotated[Size, typer.Option(help="`full` makes the paper's 100,000 simulator runs.")] = Size.quick,
    method: Annotated[Method, typer.Option(help="`paper` follows Pedroni (2023) to the letter.")] = Method.robust,
    out: Out = None,
) -> None:
    """Run the demo, a problem with a known truth."""
    from iuq_pipeline.home import demo_study

    study = demo_study(size.value, method.value)
    print(f"Study: {study}")
    run(study, out)
