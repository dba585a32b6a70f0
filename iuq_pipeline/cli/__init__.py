"""The `iuq` command. Each command has a module, which imports what is slow only when the command runs."""

import errno
import sys

import typer

from iuq_core.errors import InputError
from iuq_pipeline.cli import check, demo, design, diff, export, gc, init, predict, run, status, ui, validate

app = typer.Typer(
    help="Inverse uncertainty quantification from measured curves and a simulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    init.init,
    check.check,
    design.design,
    run.run,
    predict.predict,
    validate.validate,
    export.export,
    ui.ui,
    status.status,
    diff.diff,
    gc.gc,
):
    app.command()(command)


def main() -> None:
    """Exit with 0 on success, 2 on a fault in the user's input and 1 otherwise."""
    try:
        app(prog_name="iuq")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(f"Error: {error}. Free some space and run again: finished work is kept. `iuq gc` frees old results.")
