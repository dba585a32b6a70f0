"""One simulator's runs on disk, found by their inputs."""

import math
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import numpy as np
import pyarrow as pa

from iuq_core.arrays import Floats
from iuq_core.progress import Progress
from iuq_pipeline.campaign import chunks
from iuq_pipeline.campaign.chunks import Entry
from iuq_pipeline.wording import offer

_SMALL_BYTES, _MERGED_BYTES, _MOST_SMALL = 2**22, 2**25, 64


@dataclass(frozen=True)
class Failure:
    """Why a stored run gives the study nothing. `status` is a run's, or `no_channel` or `empty` for one channel."""

    status: str
    error: str
    timeout: float = math.inf
    retries: float = math.inf


@dataclass
class Pace:
    """What the calls that gave a good run took in time and memory."""

    runs: int = 0
    seconds: float = 0.0
    fastest_run: float = math.inf
    shortest_call: float = math.inf
    longest_call: float = 0.0
    most_bytes: int = 0

    def add(self, call_runs: int, call_seconds: float, call_bytes: int) -> None:
        self.most_bytes = max(self.most_bytes, call_bytes)
        self.runs += 1
        self.seconds += call_seconds / call_runs
        self.fastest_run = min(self.fastest_run, call_seconds / call_runs)
        self.shortest_call = min(self.shortest_call, call_seconds)
        self.longest_call = max(self.longest_call, call_seconds)


class RunStore:
    """A folder of chunks, and an index of the runs in them as a study with these `channels` sees them.

    Chunks are never changed. They are added, merged and removed only under `writing`; reading needs no lock.
    """

    def __init__(self, folder: Path, inputs: Sequence[str], channels: Sequence[str]) -> None:
        self.folder, self.inputs, self.channels = folder, inputs, channels
        self._reset()
        self.refresh()

    def __contains__(self, row: Floats) -> bool:
        return _key(row) in self._places or _key(row) in self._failures

    def keys(self) -> set[bytes]:
        """The bytes of every stored row."""
        return self._places.keys() | self._failures.keys()

    def failure(self, row: Floats) -> Failure | None:
        return self._failures.get(_key(row))

    def refresh(self) -> None:
        """Take in what other processes have done."""
        present = set(self.folder.glob("*.parquet"))
        known = {path for path in self._chunks if path}
        if known - present:
            self._reset()
            known = set()
        for path in sorted(present - known):
            try:
                self._index(path, chunks.read_facts(path), path.stat().st_size)
            except FileNotFoundError:
                return self.refresh()
            except (pa.ArrowInvalid, OSError) as error:
                _set_aside(path, error)

    @contextmanager
    def writing(self, progress: Progress) -> Iterator[None]:
        """Be the one process that makes this simulator's runs, so that none is made twice."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.folder.parent / "lock")
        try:
            lock.acquire(timeout=1)
        except filelock.Timeout:
            progress("waiting for another process that runs this simulator", 0, 1)
            lock.acquire()
        try:
            for partial in self.folder.glob("*.partial"):
                partial.unlink()
            self.refresh()
            yield
        finally:
            lock.release()

    def add(self, entries: Sequence[Entry]) -> None:
        if entries:
            self._write(chunks.table_of(entries))
        if len(self._small) >= _MOST_SMALL:
            self._merge_small()

    def discard(self, rows: Floats) -> None:
        """Remove these runs, and those that share an executable's files with them."""
        keys = set(map(_key, rows))
        for path in [path for path in self._chunks if path]:
            unwanted = [_key(row) in keys for row in chunks.rows_of(chunks.read_facts(path))]
            if any(unwanted):
                table = chunks.read_whole(path)
                if kept := [table[call] for call in chunks.calls_of(table) if not any(unwanted[call])]:
                    self._write(pa.concat_tables(kept))
                path.unlink()
        self.refresh()

    def good_row(self) -> Floats | None:
        """The inputs of some run that succeeded."""
        return next((np.frombuffer(key) for key in self._places), None)

    def bytes_a_run(self) -> float:
        """The disk space of a good run, less the share of each file's description of itself."""
        return sum(chunks.content_bytes(path) for path in self._chunks if path) / max(len(self._places), 1)

    def read(self, rows: Floats, times: int) -> dict[str, Floats] | None:
        """The curves (runs, times) of stored rows, or None if one is missing, as when a chunk is gone or damaged."""
        if not all(row in self for row in rows):
            return None
        curves = {channel: np.empty((len(rows), times)) for channel in self.channels}
        chunk, position = np.divmod(np.array([self._places.get(_key(row), -1) for row in rows]), 2**32)
        for each in curves.values():
            each[chunk < 0] = np.nan
        for number in np.unique(chunk[chunk >= 0]):
            path, into = self._chunks[number], np.flatnonzero(chunk == number)
            assert path
            try:
                chunks.read_curves(path, position[into], curves, into)
            except (pa.ArrowInvalid, OSError) as error:
                if not isinstance(error, FileNotFoundError):
                    _set_aside(path, error)
                self.refresh()
                return None
        return curves

    def _reset(self) -> None:
        self._chunks: list[Path | None] = []
        self._small: dict[int, int] = {}
        self._places: dict[bytes, int] = {}
        self._failures: dict[bytes, Failure] = {}
        self.pace = Pace()
        self.returned: set[str] = set()

    def _write(self, table: pa.Table) -> None:
        path = self.folder / f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}.parquet"
        chunks.write(path, table, self.inputs)
        self._index(path, table, table.nbytes)

    def _index(self, path: Path, table: pa.Table, size: int) -> None:
        """A good run takes the place of a failure, and so does a failure that was tried with more patience."""
        number = len(self._chunks)
        self._chunks.append(path)
        if size < _SMALL_BYTES and len(table) < _MOST_SMALL:
            self._small[number] = size
        lengths = [name for name in table.column_names if name.startswith(chunks.LENGTH)]
        facts = table.select(["status", "error", "timeout", "retries", *chunks.COST, *lengths])
        self.returned.update(name.removeprefix(chunks.LENGTH) for name in lengths)
        for position, (row, fact) in enumerate(zip(chunks.rows_of(table), facts.to_pylist(), strict=True)):
            key, failure = _key(row), self._failure_of(fact)
            if failure is None:
                if key not in self._places:
                    self.pace.add(*(fact[name] for name in chunks.COST))
                self._places[key] = number * 2**32 + position
                self._failures.pop(key, None)
            elif key not in self._places:
                old = self._failures.get(key, failure)
                patience = max(old.timeout, failure.timeout), max(old.retries, failure.retries)
                self._failures[key] = Failure(failure.status, failure.error, *patience)

    def _failure_of(self, fact: dict) -> Failure | None:
        if fact["status"] != "ok":
            timeout = fact["timeout"] if fact["status"] == "timed_out" else math.inf
            return Failure(fact["status"], fact["error"], timeout, fact["retries"])
        for channel in self.channels:
            length = fact.get(chunks.LENGTH + channel)
            if length is None:
                choices = offer(channel, sorted(self.returned - {channel}))
                return Failure("no_channel", f"it returned no channel `{channel}` with a value a time. {choices}")
            if length == 0:
                return Failure("empty", f"`{channel}` is NaN or infinite from its first time on")
        return None

    def _merge_small(self) -> None:
        """Keep the files few. A kill between the write and the removal leaves copies, which do no harm."""
        numbers = list(self._small)
        numbers = numbers[: np.searchsorted(np.cumsum(list(self._small.values())), _MERGED_BYTES) + 1]
        paths = [path for number in numbers if (path := self._chunks[number])]
        self._write(pa.concat_tables(map(chunks.read_whole, paths), promote_options="default"))
        for number, path in zip(numbers, paths, strict=True):
            path.unlink()
            self._chunks[number] = None
            del self._small[number]


def _key(row: Floats) -> bytes:
    return row.tobytes()


def _set_aside(path: Path, error: Exception) -> None:
    """Rename a chunk whose content is damaged, so that its runs are made again. A fault of the machine is raised."""
    if getattr(error, "errno", None):
        raise error
    path.replace(path.with_suffix(".damaged"))
