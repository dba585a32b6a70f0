"""All of iuq that touches the world: study files, readers, simulators, the store, Dagster and MLflow."""

from iuq_pipeline.results import Result, load_result, run_study

__all__ = ["Result", "load_result", "run_study"]
