"""The process that talks to MLflow. `Tracker` sends it events, a line of JSON each, and reads its replies."""

import contextlib
import gc
import json
import os
import re
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from iuq_pipeline.results import REPORT, SUMMARY
from iuq_pipeline.store.entries import Entry, read_entry
from iuq_pipeline.tracking import database, location

T = TypeVar("T")

_LOSS_POINTS = 250
"""Longer loss curves are thinned to about this many points, since MLflow writes a database row for each."""


class Runs:
    """The parent run of a materialization and the child that is open. Each public method is an event."""

    def __init__(self, home: Path, study: str, dagster_run: str) -> None:
        uri = location.tracking_uri(home)
        _knock(uri)
        if database.is_missing(home):
            database.create(home)
        from mlflow import MlflowClient

        self.client = MlflowClient(uri)
        self.store = location.without_credentials(uri)
        artifacts = None if location.is_server(uri) else (location.artifact_folder(home) / study).as_uri()
        self.experiment = self._experiment(study, artifacts)
        self.tags = {"dagster_run": dagster_run, "mlflow.source.name": "iuq"}
        self.parent = self._create(f"{study} {dagster_run[:8]}", {})
        self.child: str | None = None
        self.settings: dict[str, Any] = {}
        self.metrics: dict[str, float] = {}

    def start_step(self, name: str) -> dict[str, str]:
        self.child = self._create(name, {"mlflow.parentRunId": self.parent, "step": name})
        return {"experiment": self.experiment, "parent": self.parent, "run": self.child}

    def finish_step(self, folder: str, cached: bool) -> None:
        entry = read_entry(Path(folder))
        assert entry is not None and self.child is not None
        tags = {"key": entry.key, "cached": str(cached).lower()}
        tags |= {
            f"check.{each.name}": f"{'passed' if each.passed else 'FAILED'}: {each.message}" for each in entry.checks
        }
        maker = self._maker(entry) if cached else {}
        self._log(self.child, entry.recipe["settings"] | entry.parameters, entry.metrics, tags | maker)
        if not maker:
            self._log_details(self.child, entry)
        self.client.set_terminated(self.child)
        self.child = None
        self.settings |= entry.recipe["settings"]
        self.metrics |= {f"{entry.recipe['step']}/{name}": value for name, value in entry.metrics.items()}

    def published(self, folder: str) -> None:
        for name in (REPORT, SUMMARY):
            self.client.log_artifact(self.parent, str(Path(folder, name)))

    def close(self, status: str, reason: str) -> dict[str, str]:
        self._log(self.parent, self.settings, self.metrics, {"error": reason} if reason else {})
        for run in filter(None, (self.child, self.parent)):
            self.client.set_terminated(run, status)
        return {"closed": status}

    def _experiment(self, name: str, artifacts: str | None) -> str:
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            # Without the tag, MLflow's UI opens the experiment on its pages for language models.
            return self.client.create_experiment(name, artifacts, {"mlflow.experimentKind": "custom_model_development"})
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _create(self, name: str, tags: dict[str, str]) -> str:
        return self.client.create_run(self.experiment, tags=self.tags | tags, run_name=name).info.run_id

    def _maker(self, entry: Entry) -> dict[str, str]:
        """Tags that point to the run that computed a reused result, if this MLflow has it."""
        origin = entry.origin
        if origin.mlflow_store != self.store or not origin.mlflow_run or not origin.mlflow_experiment:
            return {}
        link = location.run_url(origin.mlflow_experiment, origin.mlflow_run)
        note = f"Reused from [the run that computed it]({link}), which has the plot and the loss curves."
        return {"made_by_run": origin.mlflow_run, "mlflow.note.content": note}

    def _log(
        self, run: str, parameters: Mapping[str, Any], metrics: Mapping[str, float], tags: Mapping[str, str]
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        self.client.log_batch(
            run,
            [Metric(name, value, _milliseconds(), 0) for name, value in _legal(metrics)],
            [Param(name, _text(value)[:6000]) for name, value in _legal(parameters)],
            [RunTag(name, value[:5000]) for name, value in _legal(tags)],
        )

    def _log_details(self, run: str, entry: Entry) -> None:
        from mlflow.entities import Metric

        points = [
            Metric(name, curve[epoch], _milliseconds(), epoch)
            for name, curve in _legal({f"loss/{name}": curve for name, curve in entry.losses.items() if curve})
            for epoch in sorted({*range(0, len(curve), -(-len(curve) // _LOSS_POINTS)), len(curve) - 1})
        ]
        self.client.log_batch(run, points)
        if entry.figure:
            self.client.log_artifact(run, str(entry.figure))


def _knock(uri: str) -> None:
    """Fail at once on a database that is down, which MLflow would try for minutes."""
    if urlsplit(uri).scheme.partition("+")[0] in ("postgresql", "mysql", "mssql"):
        import sqlalchemy

        sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()


def _legal(values: Mapping[str, T]) -> Iterable[tuple[str, T]]:
    """Spell names, which may hold a user's channel names, as MLflow allows, and keep them distinct."""
    legal: dict[str, T] = {}
    for name, value in values.items():
        parts = (re.sub(r"[^\w\-. ]|^\.+|^$", "_", part) for part in name[:240].split("/"))
        spelling = stem = "/".join(parts)
        copies = 1
        while spelling in legal:
            copies += 1
            spelling = f"{stem}_{copies}"
        legal[spelling] = value
    return legal.items()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _milliseconds() -> int:
    return time.time_ns() // 1_000_000


def main(home: str, study: str, dagster_run: str) -> None:
    gc.disable()  # a quarter of the time that MLflow takes to start, and this process makes little garbage
    replies = os.dup(1)
    os.dup2(2, 1)  # MLflow prints links of its own

    def reply(message: dict[str, str] | None) -> None:
        if message:
            with contextlib.suppress(BrokenPipeError):
                os.write(replies, json.dumps(message).encode() + b"\n")

    try:
        runs = Runs(Path(home), study, dagster_run)
        for line in sys.stdin:
            event, details = json.loads(line)
            reply(getattr(runs, event)(**details))
            if event == "close":
                return
        runs.close("KILLED", "The process that ran the study was killed.")
    except Exception as error:
        said = re.sub(r"//[^/\s]*@", "//", " ".join(str(error).split()))  # an address may hold a password
        reply({"error": f"{type(error).__name__}: {said[:200]}"})


if __name__ == "__main__":
    main(*sys.argv[1:])
