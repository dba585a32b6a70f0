"""The plots of a calibration. A step's plot is drawn once, and serves its asset, its MLflow run and the report."""
