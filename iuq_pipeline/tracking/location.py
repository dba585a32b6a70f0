"""Where MLflow keeps its runs, and where a browser finds them."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from iuq_pipeline.home import iuq_home

_DEFAULT_PORT = 5000

NO_TELEMETRY = {
    "DAGSTER_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
"""The environment of every process that iuq starts for Dagster or MLflow."""


def database_file(home: Path) -> Path:
    return home / "mlflow.db"


def tracking_uri(home: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{database_file(home)}"


def artifact_folder(home: Path) -> Path:
    """Where plots and reports go when MLflow is a database, with no server to take them."""
    return home / "mlflow-artifacts"


def is_server(uri: str) -> bool:
    return urlsplit(uri).scheme in ("http", "https")


def without_credentials(uri: str) -> str:
    """An address that may be stored and shown."""
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.netloc else uri


def port_file(home: Path) -> Path:
    """Holds the port on which `iuq ui` last served MLflow, so that links to it keep working."""
    return home / "ui" / "mlflow.port"


def usual_port(home: Path) -> int:
    try:
        return int(port_file(home).read_text())
    except (OSError, ValueError):
        return _DEFAULT_PORT


def browser_address() -> str:
    """MLflow's UI as the user's browser reaches it, which in a container is not how iuq reaches it."""
    uri = os.environ.get("IUQ_MLFLOW_URL") or os.environ.get("MLFLOW_TRACKING_URI", "")
    return without_credentials(uri).rstrip("/") if is_server(uri) else f"http://127.0.0.1:{usual_port(iuq_home())}"


def run_url(experiment: str, run: str) -> str:
    """Without the query, MLflow shows the run among its pages for language models."""
    return f"{browser_address()}/#/experiments/{experiment}/runs/{run}?workflowType=machine_learning"
