"""All of iuq that touches the world: study files, readers, simulators, the store, Dagster and MLflow."""
