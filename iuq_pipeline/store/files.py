"""Files as the store sees them: by content."""

import hashlib
import json
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from iuq_core.errors import InputError


def digest_of(value: Any) -> str:
    """A digest of JSON. The order of keys counts, as the order of a study's inputs does."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> dict[str, Path]:
    """The files under a folder, by their relative paths."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def write_marks(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Each file's size and time, which show cheaply that it has been written to."""
    marks = []
    for path in paths:
        try:
            status = path.stat()
            marks.append((str(path), status.st_size, status.st_mtime_ns))
        except OSError:
            marks.append((str(path), -1, -1))
    return marks


@dataclass(frozen=True)
class Snapshot:
    """What some files held at one moment."""

    paths: tuple[Path, ...]
    hashes: tuple[str, ...]
    names: tuple[str, ...]

    @classmethod
    def of(cls, paths: Iterable[Path], roots: Sequence[Path] = ()) -> Self:
        """A file goes by its path from the first of the `roots` that holds it, or else by its base name."""
        paths = tuple(paths)
        names = (path.relative_to(next(filter(path.is_relative_to, roots), path.parent)).as_posix() for path in paths)
        return cls(paths, tuple(_sha256_of_input(path) for path in paths), tuple(names))

    @property
    def contents(self) -> list[dict[str, str]]:
        """Names and hashes, which stay the same when the study's folder is moved."""
        return [{"name": name, "sha256": sha256} for name, sha256 in zip(self.names, self.hashes, strict=True)]

    @property
    def digest(self) -> str:
        return digest_of(self.contents)


def _sha256_of_input(path: Path) -> str:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe or a device would be read for ever
            raise InputError(f"{path} is not a file. Check its path in the study file.")
        return sha256_of(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its path in the study file.") from None
