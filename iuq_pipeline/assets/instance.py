"""The Dagster instance that holds the history of runs."""

import os
from pathlib import Path

import dagster as dg
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock

_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
"""


def dagster_home(home: Path) -> Path:
    """`DAGSTER_HOME` if the user has set it, and otherwise a folder in iuq's home. Settings found there are kept."""
    folder = Path(os.environ.get("DAGSTER_HOME") or home / "dagster").expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "dagster.yaml").exists():
        (folder / "dagster.yaml").write_text(_SETTINGS, encoding="utf-8")
    return folder


def open_instance(home: Path) -> dg.DagsterInstance:
    """The instance, for a run in this process. It leaves the terminal alone, where Dagster would capture it."""
    uncaptured = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "dagster.lock"):  # two first runs would both create the tables
        reference = InstanceRef.from_dir(str(dagster_home(home)), overrides={"compute_logs": uncaptured})
        instance = dg.DagsterInstance.from_ref(reference)
    return instance
