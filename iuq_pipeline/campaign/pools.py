"""Where calls of a simulator are made: on this machine's cores, or on Dask."""

import os
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from iuq_core.arrays import Floats
from iuq_core.progress import Progress
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run
from iuq_pipeline.simulators.worker import Worker
from iuq_pipeline.study.simulator import SimulatorSettings

Outcome = list[Run] | CallFailed


class Pool(Protocol):
    def workers(self) -> int:
        """How many calls run at a time."""

    def capacity(self) -> int:
        """How many calls to keep under way, running or waiting."""

    def submit(self, rows: Floats, limit: float) -> Future[Outcome]:
        """Start one call, which may take `limit` seconds."""

    def close(self) -> None:
        """End whatever is still running."""


def worker_count(settings: SimulatorSettings) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return settings.workers or (1 if settings.umbridge else min(cores, 16))


def open_pool(problem: Problem, progress: Progress) -> Pool:
    if problem.settings.cluster is None:
        return LocalPool(problem)
    from iuq_pipeline.campaign.cluster import DaskPool

    return DaskPool(problem, problem.settings.cluster, progress)


class Crew:
    """The worker processes of one simulator on one machine. One is started whenever a call finds none idle."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False
        self._lock = threading.Lock()
        self._last_call = time.monotonic()

    def idle_seconds(self) -> float:
        return 0.0 if self._busy else time.monotonic() - self._last_call

    def call(self, rows: Floats, limit: float, *, afresh: bool = False) -> Outcome:
        """A crash may come of what earlier runs left in the process, so a run is blamed only for that of a new one."""
        with self._lock:
            if self._closed:
                return CallFailed("the campaign was stopped", from_outside=True)
            worker = self._idle.pop() if self._idle and not afresh else Worker(self._problem)
            self._busy.add(worker)
        used = worker.used
        try:
            return worker.run(rows, limit)
        except CallFailed as failure:
            if failure.from_outside or not (used and worker.crashed and len(rows) == 1):
                return failure
        finally:
            with self._lock:
                self._last_call = time.monotonic()
                self._busy.remove(worker)
                if worker.alive and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.close()
        return self.call(rows, limit, afresh=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()


class LocalPool:
    """A thread waits on each worker process."""

    def __init__(self, problem: Problem) -> None:
        self._workers = worker_count(problem.settings)
        self._crew = Crew(problem)
        self._threads = ThreadPoolExecutor(self._workers)

    def workers(self) -> int:
        return self._workers

    capacity = workers

    def submit(self, rows: Floats, limit: float) -> Future[Outcome]:
        return self._threads.submit(self._crew.call, rows, limit)

    def close(self) -> None:
        self._crew.close()
        self._threads.shutdown(cancel_futures=True)
