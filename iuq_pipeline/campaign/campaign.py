"""A study's view of one simulator: ask for rows, get curves."""

import dataclasses
import errno
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.errors import InputError
from iuq_core.progress import Progress, silent
from iuq_core.runs import RunBatch
from iuq_pipeline.campaign.chunks import Entry
from iuq_pipeline.campaign.pools import Outcome, Pool, open_pool, worker_count
from iuq_pipeline.campaign.run_store import Failure, Pace, RunStore
from iuq_pipeline.campaign.scheduler import LEAST_DEFAULT_TIMEOUT, Scheduler, time_limit
from iuq_pipeline.simulators.contract import CallFailed, Problem
from iuq_pipeline.store.files import Snapshot, write_marks
from iuq_pipeline.store.files_read import FilesRead, defining_files
from iuq_pipeline.study.calibration import CalibrationStudy

if TYPE_CHECKING:
    from iuq_pipeline.simulators.elsewhere import FinishedRuns

RUNS_FOLDER = "runs"
"""Under the home, the folder of all simulator runs. Nothing in it can be derived again without the simulator."""
_BATCH_BYTES = 2**25
_SUSPICIOUS_STREAK = 20
"""After this many failures in a row, a run that once succeeded is made again, to see whether anything still works."""


@contextmanager
def open_campaign(
    study: CalibrationStudy, simulator_name: str, home: Path, progress: Progress = silent
) -> Iterator["Campaign"]:
    """The runs of one of a study's simulators. The simulator is loaded only when a run is missing."""
    campaign = Campaign(study, simulator_name, home, progress)
    try:
        yield campaign
    finally:
        campaign.close()


class Campaign:
    """Gives runs at rows (runs, inputs) of unit coordinates, with the columns of `study.space.all`.

    Runs lie in `<home>/runs/<simulator>/<reading>`. The first key covers all that decides what the simulator does, and
    the second how an executable's files are read, so that a corrected reading finds the files that were kept.
    """

    def __init__(self, study: CalibrationStudy, simulator_name: str, home: Path, progress: Progress) -> None:
        self.name, self.settings = simulator_name, study.all_simulators[simulator_name]
        self.box, self.channels = study.space.all, study.channels_of(simulator_name)
        self.times = self.settings.grid
        self.can_run = self.settings.elsewhere is None
        self._problem = Problem(self.settings, self.box.names, self.channels, len(study.all_simulators) > 1)
        self._progress = progress
        self._pool: Pool | None = None
        files = defining_files(self.settings, home)
        marks, self._sources = write_marks(files), Snapshot.of(files)
        self._watched = dict(zip(files, zip(marks, self._sources.hashes, strict=True), strict=True))
        self._home = home
        self._streak: list[Floats] = []
        self._suspicious_streak = _SUSPICIOUS_STREAK
        self._tried: set[tuple[Path, bytes]] = set()
        simulator, reading = self._keys()
        self._store = RunStore(home.absolute() / RUNS_FOLDER / simulator / reading, self.box.names, self.channels)

    def simulate(self, unit_rows: Floats) -> Iterator[RunBatch]:
        """Make the runs that are not stored yet, then give all, in order, in batches small enough for memory."""
        return self._batches(self._store, self._rows(unit_rows), retry=True)

    def make(self, unit_rows: Floats) -> None:
        """Make the runs that are not stored yet."""
        self._make(self._store, self._rows(unit_rows), retry=True)

    def read(self, unit_rows: Floats) -> Iterator[RunBatch]:
        """As `simulate`, for runs made before. No failure is tried again, and only a lost or damaged run is remade."""
        return self._batches(self._store, self._rows(unit_rows), retry=False)

    def repeat(self, unit_rows: Floats) -> Iterator[RunBatch]:
        """As `simulate`, for a second run of each row, which is kept apart from the first."""
        return self._batches(self._repeats, self._rows(unit_rows), retry=True)

    def failures(self, unit_rows: Floats) -> list[Failure | None]:
        return [self._store.failure(row) for row in self._rows(unit_rows)]

    def errors(self, unit_rows: Floats) -> list[str | None]:
        """For each row why its run failed, or None."""
        return [failure.error if failure else None for failure in self.failures(unit_rows)]

    def stored(self, unit_rows: Floats) -> list[bool]:
        """For each row whether it has a run, good or failed."""
        return [row in self._store for row in self._rows(unit_rows)]

    def count_missing(self, unit_rows: Floats) -> int:
        """The number of runs that `simulate` would make."""
        return len(self._missing(self._store, self._rows(unit_rows)))

    def discard(self, unit_rows: Floats) -> None:
        """Drop first and second runs that have proved untrustworthy, so that a mended simulator makes them again."""
        for store in (self._store, self._repeats):
            with store.writing(self._progress):
                store.discard(self._rows(unit_rows))

    @property
    def pace(self) -> Pace:
        return self._store.pace

    def workers(self) -> int:
        """The runs that go at a time. A batch system is asked for no jobs just to count them."""
        cluster = self.settings.cluster
        if cluster is None or cluster.is_local:
            return worker_count(self.settings)
        if cluster.queue:
            return self.settings.workers or cluster.jobs * int(str(cluster.options.get("cores", 1)))
        self._pool = self._pool or open_pool(self._problem, self._progress)
        return self._pool.workers()

    def bytes_a_run(self) -> float:
        return self._store.bytes_a_run()

    @property
    def returned_channels(self) -> list[str]:
        """The channels of the stored runs, needed or not."""
        return sorted(self._store.returned)

    @cached_property
    def finished(self) -> "FinishedRuns":
        """The runs that were made elsewhere."""
        from iuq_pipeline.simulators.elsewhere import FinishedRuns

        return FinishedRuns(self._problem, self.box)

    def close(self) -> None:
        if self._pool:
            self._pool.close()
            self._pool = None

    @cached_property
    def _repeats(self) -> RunStore:
        simulator, reading = self._store.folder.parent, self._store.folder.name
        return RunStore(simulator.with_name(f"{simulator.name}-repeats") / reading, self.box.names, self.channels)

    def _keys(self) -> tuple[str, str]:
        identity = self.settings.identity() | {"inputs": self.box.names, "files": self._sources.contents}
        identity["time"] = hashlib.sha256(self.times.tobytes()).hexdigest()
        reading = {key: identity.get(key) for key in ("outputs", "time")}
        if self.settings.command:
            from iuq_pipeline.simulators.run_inputs import RunInputs

            del identity["outputs"]
            reading["first_run"] = identity.pop("first_run", None)
            if not RunInputs(self._problem).uses_grid:
                del identity["time"]
        if self.settings.elsewhere:
            identity["names"] = [os.path.relpath(file, self.settings.folder) for file in self._sources.paths]
            identity["box"] = dataclasses.asdict(self.box)
        return _digest(identity), _digest(reading)

    def _rows(self, unit_rows: Floats) -> Floats:
        if np.ndim(unit_rows) != 2 or np.shape(unit_rows)[1] != len(self.box) or not np.isfinite(unit_rows).all():
            raise ValueError(f"rows must be finite and of shape (runs, {len(self.box)}), not {np.shape(unit_rows)}")
        return np.ascontiguousarray(self.box.from_unit(unit_rows))

    def _batches(self, store: RunStore, rows: Floats, retry: bool) -> Iterator[RunBatch]:
        self._make(store, rows, retry)
        size = max(1, _BATCH_BYTES // (8 * len(self.times) * len(self.channels)))
        for start in range(0, len(rows), size):
            while (curves := store.read(rows[start : start + size], len(self.times))) is None:
                self._make(store, rows[start:], retry=False)
            yield RunBatch(curves)

    def _missing(self, store: RunStore, rows: Floats, retry: bool = True) -> Integers:
        """The first position of each row that has no run, or a failure that deserves another try.

        Until one run has succeeded, failures say more about the machine than about their rows, and are tried again.
        """
        timeout = self.settings.timeout or LEAST_DEFAULT_TIMEOUT
        missing: dict[bytes, int] = {}
        for position, row in enumerate(rows):
            failure = store.failure(row)
            if failure is None:
                wanted = row not in store
            elif not (retry and self.can_run) or (store.folder, row.tobytes()) in self._tried:
                wanted = False
            else:
                unproven = not store.pace.runs and failure.status != "no_channel"
                wanted = unproven or failure.timeout < timeout or failure.retries < self.settings.retries
            if wanted:
                missing.setdefault(row.tobytes(), position)
        return np.array(list(missing.values()), dtype=int)

    def _make(self, store: RunStore, rows: Floats, retry: bool) -> None:
        if not len(self._missing(store, rows, retry)):
            return
        try:
            with store.writing(self._progress):
                if not self.can_run:
                    return self._import_finished(store, rows[self._missing(store, rows)])
                if self.settings.command:
                    self._read_kept_files(store)
                self._run(store, rows, self._missing(store, rows, retry))
        except BaseException as error:
            self.close()
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise InputError(
                    f"The disk is full ({getattr(error, 'filename', None) or store.folder}). The finished runs are "
                    "kept: make room and run the study again."
                ) from None
            raise

    def _run(self, store: RunStore, rows: Floats, missing: Integers) -> None:
        done = 0

        def keep(entries: list[Entry]) -> None:
            nonlocal done
            self._require_unchanged()
            store.add(entries)
            self._tried.update((store.folder, each.row.tobytes()) for each in entries if store.failure(each.row))
            self._require_working(store, entries)
            done = min(done + len(entries), len(missing))
            self._progress(f"{self.name} runs", done, len(missing))

        if len(missing):
            keep([])
            self._pool = self._pool or open_pool(self._problem, self._progress)
            Scheduler(self.settings, store, rows, missing).run(self._pool, keep, self._note_files_read)

    def _require_unchanged(self) -> None:
        """Runs of an edited simulator must not be stored under the old one's key."""
        for (file, (old, digest)), new in zip(self._watched.items(), write_marks(self._watched), strict=True):
            if old != new and not (file.exists() and Snapshot.of([file]).hashes == (digest,)):
                raise InputError(f"{file} changed while the simulator was running. Run the study again.")
            self._watched[file] = new, digest

    def _note_files_read(self, outcome: Outcome) -> None:
        if isinstance(outcome, CallFailed) or not (hashes := outcome[0].files_read):
            return
        notes = FilesRead(self.settings, Snapshot.of(self.settings.source_files()), self._home)
        notes.add(hashes)
        for name, digest in hashes.items():
            if digest is None:
                self._watched.pop(notes.path(name), None)
            else:
                self._watched.setdefault(notes.path(name), (("", -1, -1), digest))

    def _require_working(self, store: RunStore, entries: list[Entry]) -> None:
        """An outage, as of a licence server, must not be taken for a region in which the simulator fails."""
        for entry in entries:
            self._streak = [*self._streak, entry.row] if store.failure(entry.row) else []
        if len(self._streak) < self._suspicious_streak or (row := store.good_row()) is None:
            return
        assert self._pool
        self._suspicious_streak *= 2
        outcome = self._pool.submit(row[None], time_limit(self.settings, store.pace, 1)).result()
        if isinstance(outcome, CallFailed) or outcome[0].status != "ok":
            store.discard(np.array(self._streak))
            count, self._streak = len(self._streak), []
            raise InputError(
                f"The simulator has stopped working: {count} runs failed in a row, and so did one that had succeeded "
                f"before: {(outcome if isinstance(outcome, CallFailed) else outcome[0]).error}. Mend the cause and run "
                "the study again. The good runs are kept, and those that failed will be tried again."
            )

    def _import_finished(self, store: RunStore, rows: Floats) -> None:
        size = max(1, _BATCH_BYTES // (8 * len(self.times) * len(self.settings.outputs)))
        for start in range(0, len(rows), size):
            entries = [Entry(row, self.finished.run(row, store is not self._store)) for row in rows[start:][:size]]
            self._require_unchanged()
            store.add(entries)
            self._progress(f"reading {self.name} runs", start + len(entries), len(rows))

    def _read_kept_files(self, store: RunStore) -> None:
        from iuq_pipeline.campaign.rereading import reread

        for entries in reread(self._problem, store, self._progress):
            store.add(entries)
            unreadable = (each for each in entries if each.run.status == "unreadable")
            self._tried.update((store.folder, each.row.tobytes()) for each in unreadable)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
