"""All of iuq that touches the world: study files, readers, simulators, the store, Dagster and MLflow."""

import os

from iuq_pipeline.results import Result, load_result, run_study

__all__ = ["Result", "load_result", "run_study"]

# torch reads this when it is imported. By default its idle threads spin for so long that a study takes several times
# as long on a machine with anything else to do.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
