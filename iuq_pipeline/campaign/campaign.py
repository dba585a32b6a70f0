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
from iuq_pipeline.campaign import chunks
from iuq_pipeline.campaign.chunks import Entry
from iuq_pipeline.campaign.pools import Pool, open_pool
from iuq_pipeline.campaign.run_store import Failure, Pace, RunStore
from iuq_pipeline.campaign.scheduler import LEAST_DEFAULT_TIMEOUT, Scheduler
from iuq_pipeline.simulators.contract import Problem
from iuq_pipeline.study.calibration import CalibrationStudy

if TYPE_CHECKING:
    from iuq_pipeline.simulators.elsewhere import FinishedRuns

RUNS_FOLDER = "runs"
"""Under the home, the folder of all simulator runs. Nothing in it can be derived again without the simulator."""
_BATCH_BYTES = 2**25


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
        self._sources = self.settings.source_files()
        self._stamps, self._contents = _stamps(self._sources), _contents(self._sources)
        self._tried: set[tuple[Path, bytes]] = set()
        simulator, reading = self._keys()
        self._store = RunStore(home.absolute() / RUNS_FOLDER / simulator / reading, self.box.names, self.channels)

    def simulate(self, unit_rows: Floats) -> Iterator[RunBatch]:
        """Make the runs that are not stored yet, then give all, in order, in batches small enough for memory."""
        return self._batches(self._store, self._rows(unit_rows), make=True)

    def read(self, unit_rows: Floats) -> Iterator[RunBatch]:
        """As `simulate`, for runs that are stored."""
        return self._batches(self._store, self._rows(unit_rows), make=False)

    def repeat(self, unit_rows: Floats) -> Iterator[RunBatch]:
        """As `simulate`, for a second run of each row, which is kept apart from the first."""
        return self._batches(self._repeats, self._rows(unit_rows), make=True)

    def failures(self, unit_rows: Floats) -> list[Failure | None]:
        return [self._store.failure(row) for row in self._rows(unit_rows)]

    def errors(self, unit_rows: Floats) -> list[str | None]:
        """For each row why its run failed, or None."""
        return [failure.error if failure else None for failure in self.failures(unit_rows)]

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
        identity = self.settings.identity() | {"inputs": self.box.names, "files": self._contents}
        identity["time"] = hashlib.sha256(self.times.tobytes()).hexdigest()
        reading = {key: identity.get(key) for key in ("outputs", "time")}
        if self.settings.command:
            from iuq_pipeline.simulators.run_inputs import RunInputs

            del identity["outputs"]
            if not RunInputs(self._problem).uses_grid:
                del identity["time"]
        if self.settings.elsewhere:
            identity["names"] = [os.path.relpath(file, self.settings.folder) for file in self._sources]
            identity["box"] = dataclasses.asdict(self.box)
        return _digest(identity), _digest(reading)

    def _rows(self, unit_rows: Floats) -> Floats:
        if np.ndim(unit_rows) != 2 or np.shape(unit_rows)[1] != len(self.box) or not np.isfinite(unit_rows).all():
            raise ValueError(f"rows must be finite and of shape (runs, {len(self.box)}), not {np.shape(unit_rows)}")
        return np.ascontiguousarray(self.box.from_unit(unit_rows))

    def _batches(self, store: RunStore, rows: Floats, make: bool) -> Iterator[RunBatch]:
        if make:
            self._make(store, rows)
        size = max(1, _BATCH_BYTES // (8 * len(self.times) * len(self.channels)))
        for start in range(0, len(rows), size):
            batch, curves = rows[start : start + size], None
            while curves is None:
                self._require(store, batch, make)
                curves = store.read(batch, len(self.times))
            yield RunBatch(curves)

    def _require(self, store: RunStore, rows: Floats, make: bool) -> None:
        if all(row in store for row in rows):
            return
        store.refresh()
        if make or not self.can_run:
            self._make(store, rows)
        if not all(row in store for row in rows):
            raise InputError(
                f"Runs that this study made are no longer in {store.folder}. Put them back, or delete the derived "
                f"results in {store.folder.parents[2]} and run the study again."
            )

    def _missing(self, store: RunStore, rows: Floats) -> Integers:
        """The first position of each row that has no run, or a failure that deserves another try.

        Until one run has succeeded, failures say more about the machine than about their rows, and are tried again.
        """
        timeout, missing = self.settings.timeout or LEAST_DEFAULT_TIMEOUT, {}
        for position, row in enumerate(rows):
            failure = store.failure(row)
            if failure is None:
                wanted = row not in store
            elif not self.can_run or (store.folder, row.tobytes()) in self._tried:
                wanted = False
            else:
                unproven = not store.pace.runs and failure.status != "no_channel"
                wanted = unproven or failure.timeout < timeout or failure.retries < self.settings.retries
            if wanted:
                missing.setdefault(row.tobytes(), position)
        return np.array(list(missing.values()), dtype=int)

    def _make(self, store: RunStore, rows: Floats) -> None:
        if not len(self._missing(store, rows)):
            return
        try:
            with store.writing(self._progress):
                if not self.can_run:
                    return self._import_finished(store)
                if self.settings.command:
                    self._read_kept_files(store)
                self._run(store, rows, self._missing(store, rows))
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
            done = min(done + len(entries), len(missing))
            self._progress(f"{self.name} runs", done, len(missing))

        if len(missing):
            keep([])
            self._pool = self._pool or open_pool(self._problem)
            Scheduler(self.settings, store, rows, missing).run(self._pool, keep)

    def _require_unchanged(self) -> None:
        """Runs of an edited simulator must not be stored under the old one's key."""
        stamps = _stamps(self._sources)
        for file, old, new, content in zip(self._sources, self._stamps, stamps, self._contents, strict=True):
            if old != new and (new is None or _contents([file]) != [content]):
                raise InputError(f"{file} changed while the simulator was running. Run the study again.")
        self._stamps = stamps

    def _import_finished(self, store: RunStore) -> None:
        entries: list[Entry] = []
        size = max(1, _BATCH_BYTES // (8 * len(self.times) * len(self.settings.outputs)))
        rows = self._rows(self.finished.unit_rows)
        for position, row in enumerate(rows):
            if row not in store:
                entries.append(Entry(row, self.finished.run(position)))
            if len(entries) == size or position == len(rows) - 1:
                self._require_unchanged()
                store.add(entries)
                entries = []
                self._progress(f"reading {self.name} runs", position + 1, len(rows))

    def _read_kept_files(self, store: RunStore) -> None:
        """Take over the runs that were stored under another reading of the same executable's files."""
        from iuq_pipeline.simulators.outputs import read_call

        for path in sorted(store.folder.parent.glob("*/*.parquet")):
            if path.parent == store.folder or all(row in store for row in chunks.rows_of(chunks.read_facts(path))):
                continue
            entries = []
            for call, files in chunks.read_raw(path):
                if files is None:
                    entries += [each for each in call if each.run.status in ("failed", "timed_out")]
                elif runs := read_call(self._problem, files, len(call)):
                    for each, run in zip(call, runs, strict=True):
                        run = dataclasses.replace(each.run, status=run.status, error=run.error, curves=run.curves)
                        entries.append(dataclasses.replace(each, run=run))
            store.add(entries)


def _stamps(files: list[Path]) -> list[tuple[int, int] | None]:
    stats = [file.stat() if file.exists() else None for file in files]
    return [(stat.st_mtime_ns, stat.st_size) if stat else None for stat in stats]


def _contents(files: list[Path]) -> list[str]:
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(f"{path.name} {hashlib.file_digest(file, 'sha256').hexdigest()}")
    return digests


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
