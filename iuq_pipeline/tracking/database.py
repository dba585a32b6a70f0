"""Make the home's MLflow database. `python -m` on this module does so in a process of its own."""

import shutil
import sys
from pathlib import Path

from filelock import FileLock

from iuq_pipeline.tracking.location import database_file, tracking_uri


def is_missing(home: Path) -> bool:
    return tracking_uri(home) == f"sqlite:///{database_file(home)}" and not database_file(home).exists()


def create(home: Path) -> None:
    """Make it aside and rename it into place. Left to MLflow, a second process or a kill finds half of the tables."""
    from mlflow import MlflowClient

    with FileLock(home / "mlflow.lock"):
        if is_missing(home):
            draft = home / "mlflow-draft" / "mlflow.db"
            shutil.rmtree(draft.parent, ignore_errors=True)
            draft.parent.mkdir()
            MlflowClient(f"sqlite:///{draft}").search_experiments()
            draft.rename(database_file(home))
            shutil.rmtree(draft.parent)


if __name__ == "__main__":
    create(Path(sys.argv[1]))
