"""How a materialization tells whoever started it where it stands."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from iuq_pipeline.step import Step


class Watcher:
    """Passes warnings to `logging` and ignores the rest. The terminal and the Dagster UI each have a subclass."""

    def started(self, step: Step) -> None:
        """A step has to be computed."""

    def progress(self, task: str, done: int, total: int) -> None:
        """The step that was last started has advanced."""

    def finished(self, step: Step, seconds: float, cached: bool) -> None:
        """A step's result is in the store."""

    def warn(self, message: str) -> None:
        logging.getLogger("iuq").warning(message)


class LoggingWatcher(Watcher):
    """Writes progress to a log, with the time left, at most once in `interval` seconds."""

    def __init__(self, info: Callable[[str], None], warning: Callable[[str], None], interval: float = 5) -> None:
        self._info = info
        self._warning = warning
        self._interval = interval
        self._logged = time.monotonic()
        self._task = ""
        self._done = 0
        self._first = (self._logged, 0)

    def started(self, step: Step) -> None:
        self._task = ""
        self._info(f"Computing {step.name}")

    def progress(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        if task != self._task or done < self._done:
            self._first = (now, done)
        self._task, self._done = task, done
        if now - self._logged < self._interval:
            return
        self._logged = now
        began, done_then = self._first
        line = f"{task}: {done:,} of {total:,}"
        if done_then < done < total:
            line += f", {timedelta(seconds=round((now - began) * (total - done) / (done - done_then)))} left"
        self._info(line)

    def finished(self, step: Step, seconds: float, cached: bool) -> None:
        self._info(f"Reused {step.name}" if cached else f"Computed {step.name} in {seconds:.1f} s")

    def warn(self, message: str) -> None:
        self._warning(message)
