"""MLflow: a parent run for each materialization and a child for each step."""
