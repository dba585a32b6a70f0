"""The store proper: a folder for each result, at `store/<step>/<key>`, which appears whole or not at all."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from iuq_core.check import Check
from iuq_pipeline.store.files import files_in, sha256_of

FORMAT_VERSION = 1

VALUE = "value"
FIGURE = "figure.png"
_DESCRIPTION = "entry.json"


@dataclass(frozen=True)
class Origin:
    """The materialization that computed a result."""

    time: str
    seconds: float
    dagster_run: str
    mlflow_run: str | None
    mlflow_experiment: str | None
    mlflow_store: str | None


@dataclass(frozen=True)
class Preview:
    """The first rows of a step's table, as text."""

    columns: list[str]
    rows: list[list[str]]
    length: int


@dataclass(frozen=True)
class Entry:
    """All that is known of a stored result without loading it."""

    folder: Path
    recipe: dict[str, Any]
    origin: Origin
    parameters: dict[str, Any]
    metrics: dict[str, float]
    losses: dict[str, list[float]]
    checks: tuple[Check, ...]
    preview: Preview | None

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def figure(self) -> Path | None:
        return self.folder / FIGURE if (self.folder / FIGURE).exists() else None


def read_entry(folder: Path) -> Entry | None:
    """The entry in a folder, or None if it is absent, damaged or of another format, and so has to be computed."""
    try:
        stored = json.loads((folder / _DESCRIPTION).read_bytes())
        if stored.pop("format_version") != FORMAT_VERSION:
            return None
        if any(sha256_of(folder / name) != sha256 for name, sha256 in stored.pop("files").items()):
            return None
    except (OSError, ValueError, KeyError):
        return None
    typed = {
        "origin": Origin(**stored["origin"]),
        "checks": tuple(Check(**check) for check in stored["checks"]),
        "preview": stored["preview"] and Preview(**stored["preview"]),
    }
    return Entry(folder, **(stored | typed))


class Store:
    """The derived results of all the studies that share a home. Simulator runs are kept elsewhere."""

    def __init__(self, home: Path) -> None:
        self.root = home / "store"

    def folder(self, step: str, key: str) -> Path:
        return self.root / step / key

    def find(self, step: str, key: str) -> Entry | None:
        return read_entry(self.folder(step, key))

    def folders(self) -> list[Path]:
        """Every entry, and every draft that a killed run left."""
        return sorted(self.root.glob("*/*/"))

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder in which to write an entry's files. It is removed unless `commit` takes it."""
        folder = self.root / "drafts" / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def commit(self, draft: Path, entry: Entry) -> Entry:
        """Move a draft to `entry.folder`. If another study has just stored the same result, that one stays."""
        files = {name: sha256_of(path) for name, path in files_in(draft).items()}
        description = {"format_version": FORMAT_VERSION, "files": files} | asdict(entry)
        del description["folder"]
        (draft / _DESCRIPTION).write_text(json.dumps(description, default=_plain), encoding="utf-8")
        entry.folder.parent.mkdir(exist_ok=True)
        with FileLock(self.root / ".lock"):
            if (stored := read_entry(entry.folder)) is None:
                shutil.rmtree(entry.folder, ignore_errors=True)
                stored = read_entry(draft.rename(entry.folder))
        assert stored is not None
        return stored


def _plain(value: Any) -> Any:
    """NumPy's values as Python's."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
