"""`iuq run`."""

import signal
import sys

import typer

from iuq_pipeline.cli.options import Out, Settings, StudyFile, overrides_of


def run(study: StudyFile, out: Out = None, settings: Settings = None) -> None:
    """Run a study. Work that has not changed is reused."""
    from iuq_pipeline.cli.terminal import TerminalWatcher, print_summary
    from iuq_pipeline.launch import launch

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a batch system stops a job
    try:
        with TerminalWatcher() as watcher:
            folder = launch(study, out, overrides_of(settings), watcher)
    except KeyboardInterrupt:
        print("Stopped. The finished steps and simulator runs are kept for the next run.", file=sys.stderr)
        raise typer.Exit(1) from None
    print_summary(folder)
