"""What each study last materialized, and the locks that keep runs and clean-ups out of each other's way."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from iuq_core.errors import InputError

FORMAT_VERSION = 1


@dataclass
class Latest:
    """A study's last materialization."""

    study_file: str
    files_digest: str
    keys: dict[str, str] = field(default_factory=dict)
    """Each step's key when it was last materialized."""
    results: str | None = None
    """The folder last published to."""


class Ledger:
    """A small file and a lock for each study, by its name."""

    def __init__(self, home: Path) -> None:
        self.root = home / "studies"

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.root.glob("*.json"))

    def latest(self, name: str) -> Latest | None:
        try:
            stored = json.loads((self.root / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return Latest(**stored) if stored.pop("format_version") == FORMAT_VERSION else None

    def write(self, name: str, latest: Latest) -> None:
        """The caller holds the study's turn."""
        draft = self.root / f"{name}.draft"
        draft.write_text(json.dumps({"format_version": FORMAT_VERSION} | asdict(latest), indent=1), encoding="utf-8")
        draft.replace(self.root / f"{name}.json")

    @contextmanager
    def turn(self, name: str, run_id: str, on_wait: Callable[[], None]) -> Iterator[str | None]:
        """Run one materialization of a study at a time, so that an older one cannot publish over a newer one.

        Gives the id of the run that had the last turn, if that one was killed.
        """
        self.root.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            lock = FileLock(self.root / f"{name}.lock")
            try:
                with self._door():
                    held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                on_wait()
                held.enter_context(lock.acquire())
            holder = self.root / f"{name}.running"
            killed = holder.read_text() if holder.exists() else None
            holder.write_text(run_id)
            held.callback(holder.unlink, missing_ok=True)
            yield killed

    def is_running(self, name: str) -> bool:
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            with self._door(), FileLock(self.root / f"{name}.lock").acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def quiet(self) -> Iterator[None]:
        """Keep all studies from running, or refuse if one does."""
        self.root.mkdir(parents=True, exist_ok=True)
        with self._door(), ExitStack() as held:
            for path in self.root.glob("*.lock"):
                try:
                    held.enter_context(FileLock(path).acquire(blocking=False))
                except Timeout:
                    raise InputError(f"The study `{path.stem}` is running. Try again when it has finished.") from None
            yield

    def _door(self) -> FileLock:
        return FileLock(self.root / ".door")
