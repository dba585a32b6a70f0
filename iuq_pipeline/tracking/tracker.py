"""Tracking as a materialization sees it: it never raises, and never waits long.

MLflow runs in a process of its own, `iuq_pipeline.tracking.worker`, which is sent a line of JSON for each event. Its
several seconds of start-up then pass beside Dagster's, a server that hangs can be walked away from, and the runs of a
killed materialization are still closed.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from iuq_pipeline.tracking.location import NO_TELEMETRY, run_url, tracking_uri, without_credentials

_PATIENCE_SECONDS = 90
"""The last resort. It has to cover making MLflow's tables on a busy machine."""

_GIVE_UP_QUICKLY = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "5",
    "PGCONNECT_TIMEOUT": "5",
}


@dataclass(frozen=True)
class TrackedRun:
    experiment: str
    run: str

    @property
    def url(self) -> str:
        return run_url(self.experiment, self.run)


class Tracker:
    """The MLflow runs of one materialization. After the first fault it warns once and does nothing more."""

    def __init__(self, home: Path, study: str, dagster_run: str, warn: Callable[[str], None]) -> None:
        self.store = without_credentials(tracking_uri(home))
        self.parent: TrackedRun | None = None
        self._step: TrackedRun | None = None
        self._warn = warn
        self._working = True
        self._replies: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()
        self._worker = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", str(home), study, dagster_run],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_GIVE_UP_QUICKLY | os.environ | NO_TELEMETRY,
            start_new_session=True,  # Ctrl-C is for the materialization, which then has the runs closed
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def start_step(self, name: str) -> None:
        self._step = None
        self._send("start_step", name=name)

    def current_step(self) -> TrackedRun | None:
        """The run of the step that was last started."""
        if self._step is None and (reply := self._reply()):
            self.parent = TrackedRun(reply["experiment"], reply["parent"])
            self._step = TrackedRun(reply["experiment"], reply["run"])
        return self._step

    def finish_step(self, entry_folder: Path, cached: bool) -> None:
        self._send("finish_step", folder=str(entry_folder), cached=cached)

    def published(self, folder: Path) -> None:
        self._send("published", folder=str(folder))

    def close(self, failure: BaseException | None) -> None:
        """Close the runs, and wait until MLflow has all of them."""
        status = "FINISHED" if failure is None else "FAILED" if isinstance(failure, Exception) else "KILLED"
        self._send("close", status=status, reason=str(failure or "")[:2000])
        while (reply := self._reply()) and "closed" not in reply:
            pass
        self._worker.kill()
        self._worker.wait()
        assert self._worker.stdin is not None
        with suppress(OSError):
            self._worker.stdin.close()

    def _send(self, event: str, **details: Any) -> None:
        assert self._worker.stdin is not None
        if self._working:
            with suppress(OSError):  # a worker that has ended has said why, and `_reply` will find that
                self._worker.stdin.write(json.dumps([event, details]).encode() + b"\n")
                self._worker.stdin.flush()

    def _listen(self) -> None:
        assert self._worker.stdout is not None
        with self._worker.stdout as lines:
            for line in lines:
                self._replies.put(json.loads(line))
        self._replies.put({"error": "its client ended"})

    def _reply(self) -> dict[str, str] | None:
        if not self._working:
            return None
        try:
            reply = self._replies.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            reply = {"error": "no answer"}
        if "error" not in reply:
            return reply
        self._working = False
        self._warn(f"MLflow at {self.store} failed ({reply['error']}). This run is not tracked; its results are whole.")
        return None
