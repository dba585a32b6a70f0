"""Hands rows to a pool in calls of a fitting size, isolates and retries failures, and stores runs as they finish."""

import math
import queue
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_pipeline.campaign.chunks import Entry
from iuq_pipeline.campaign.pools import Outcome, Pool
from iuq_pipeline.campaign.run_store import Pace, RunStore
from iuq_pipeline.simulators.contract import CallFailed, Run
from iuq_pipeline.study.simulator import SimulatorSettings

FIRST_DEFAULT_TIMEOUT, LEAST_DEFAULT_TIMEOUT = 3600.0, 60.0
FIRST_CALL_RUNS = 8
_CHANNEL_BYTES = 2**23
_STORE_EVERY_SECONDS = 20.0
_GROUP_SECONDS = 0.01
_PIECES = 8


@dataclass(frozen=True)
class _Call:
    positions: Integers
    attempt: int = 0
    interrupted: bool = False


def takes_batches(settings: SimulatorSettings) -> bool:
    return bool(settings.vectorized if settings.python else settings.batch)


def batch_size(settings: SimulatorSettings, requested: int) -> int:
    """The rows of a request that go together.

    This does not depend on the workers or the clock, because a batch's runs can differ in their last digits with the
    company that they keep.
    """
    for_memory = max(1, _CHANNEL_BYTES // (8 * len(settings.grid)))
    return settings.batch or min(for_memory, max(64, math.ceil(requested / 16)), 4096)


def time_limit(settings: SimulatorSettings, pace: Pace, runs: int) -> float:
    """The seconds that a call of so many runs may take."""
    if settings.timeout or not pace.runs:
        return settings.timeout or FIRST_DEFAULT_TIMEOUT
    return max(LEAST_DEFAULT_TIMEOUT, 100 * pace.longest_call, 10 * runs * pace.seconds / pace.runs)


class Scheduler:
    """Makes the runs at some positions of one request."""

    def __init__(self, settings: SimulatorSettings, store: RunStore, rows: Floats, missing: Integers) -> None:
        self._settings, self._store, self._rows = settings, store, rows
        batches = missing // batch_size(settings, len(rows))
        self._waiting = deque(map(_Call, np.split(missing, np.flatnonzero(np.diff(batches)) + 1)))

    def run(self, pool: Pool, keep: Callable[[list[Entry]], None], note: Callable[[Outcome], None]) -> None:
        """A worker gets its next call only when its last is kept, so a kill loses no more than the calls under way.

        `note` first sees every outcome, also one that is tried again.
        """
        running: dict[Future[Outcome], tuple[_Call, float]] = {}
        finished: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
        while self._waiting or running:
            capacity = pool.capacity()
            while self._waiting and len(running) < capacity:
                call = self._next_call()
                limit = time_limit(self._settings, self._store.pace, len(call.positions))
                future = pool.submit(self._rows[call.positions], limit)
                running[future] = call, limit
                future.add_done_callback(finished.put)
            try:
                done = [finished.get(timeout=1)]
            except queue.Empty:
                continue
            done += [finished.get() for _ in range(finished.qsize())]
            sound = [future for future in done if future.exception() is None]
            for future in sound:
                note(future.result())
            keep([entry for future in sound for entry in self._settle(future.result(), *running.pop(future))])
            for future in done:
                future.result()

    def _next_call(self) -> _Call:
        call, most = self._waiting.popleft(), self._most_runs(self._store.pace)
        if len(call.positions) <= most:
            return call
        self._waiting.appendleft(_Call(call.positions[most:]))
        return _Call(call.positions[:most])

    def _most_runs(self, pace: Pace) -> int:
        """Cut a slow simulator's batches short, unless its calls are slow whatever their size."""
        if self._settings.batch:
            return self._settings.batch
        if not pace.runs:
            return FIRST_CALL_RUNS if takes_batches(self._settings) else 1
        if not takes_batches(self._settings):
            return max(1, int(_GROUP_SECONDS * pace.runs / max(pace.seconds, 1e-9)))
        seconds = min(max(_STORE_EVERY_SECONDS, 4 * pace.shortest_call), (self._settings.timeout or math.inf) / 2)
        return max(1, int(seconds / max(pace.fastest_run, 1e-9)))

    def _settle(self, outcome: Outcome, call: _Call, limit: float) -> list[Entry]:
        """The entries of the runs that are now final. The others go back in the queue."""
        if isinstance(outcome, CallFailed):
            if outcome.from_outside and not call.interrupted:
                self._waiting.appendleft(_Call(call.positions, call.attempt, interrupted=True))
                return []
            if len(call.positions) > 1:
                return self._isolate(call)
            outcome = [Run(outcome.status, outcome.error)]
        spoiled = takes_batches(self._settings) and all(run.status != "ok" for run in outcome)
        if spoiled and len(outcome) > 1:
            return self._isolate(call)
        entries = []
        for position, run in zip(call.positions, outcome, strict=True):
            if run.status != "ok" and call.attempt < self._settings.retries:
                self._waiting.appendleft(_Call(np.array([position]), call.attempt + 1))
                if not outcome[-1].shares_files:  # else its place in the batch's files must be kept
                    continue
            entries.append(Entry(self._rows[position], run, limit, call.attempt))
        return entries

    def _isolate(self, call: _Call) -> list[Entry]:
        pieces = np.array_split(call.positions, min(_PIECES, len(call.positions)))
        self._waiting.extendleft(map(_Call, reversed(pieces)))
        return []
