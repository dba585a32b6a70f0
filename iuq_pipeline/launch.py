"""Run a study's Dagster job in this process, as the command line and `run_study` do."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from iuq_pipeline.materialization import materialization
from iuq_pipeline.watcher import Watcher


def launch(
    path: Path, out: Path | None = None, overrides: Mapping[str, Any] | None = None, watcher: Watcher | None = None
) -> Path:
    """Materialize all of a study and return its results folder. What stops a step is raised as it was."""
    with materialization(path.expanduser(), out, overrides, str(uuid.uuid4()), watcher or Watcher()) as run:
        # Imported here, so that a faulty study is refused at once and MLflow starts up beside Dagster.
        from iuq_pipeline.assets.job import execute

        execute(run)
        if isinstance(run.failure, Exception):
            raise run.failure
        if not run.published:
            raise KeyboardInterrupt  # Dagster has taken the signal and ended the run
        return run.out
