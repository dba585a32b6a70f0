"""The Dagster instance that holds the history of runs."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock
from sqlalchemy import Engine, event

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


@contextmanager
def quick_sqlite() -> Iterator[None]:
    """Spare a run most of Dagster's waits for the disk.

    Dagster connects anew for each event, and SQLite flushes its write-ahead log at each commit and whenever the last
    connection closes. So keep one open, and flush only then. A power cut can lose the last events, but damages nothing.
    """
    kept: dict[str, sqlite3.Connection] = {}

    def connected(connection: Any, _: Any) -> None:
        if (
            isinstance(connection, sqlite3.Connection)
            and connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
        ):
            connection.execute("PRAGMA synchronous = NORMAL")
            file = connection.execute("PRAGMA database_list").fetchone()[2]
            if file not in kept:
                kept[file] = sqlite3.connect(file, check_same_thread=False)
                kept[file].execute("PRAGMA schema_version").fetchall()  # it holds the log only once it has read

    event.listen(Engine, "connect", connected)
    try:
        yield
    finally:
        event.remove(Engine, "connect", connected)
        for each in kept.values():
            each.close()
