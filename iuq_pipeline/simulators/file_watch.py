"""Sees which of the user's files a Python simulator reads, loads or starts while it runs."""

import os
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from iuq_pipeline.simulators.imports import is_library
from iuq_pipeline.store.files import sha256_of

_EVENTS = frozenset({"open", "ctypes.dlopen", "sqlite3.connect", "subprocess.Popen", "os.system"})
_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sys", "/usr", "/System", sys.prefix, sys.base_prefix)
_CLOCK_LAG = 20_000_000
"""The nanoseconds by which the times of files can trail the clock."""
_OWN = tuple(Path(__file__).resolve().parents[2] / name for name in ("iuq_core", "iuq_pipeline"))


class FileWatch:
    """Listens to Python's audit events for the rest of the process's life, so it is made only in a worker.

    A file counts as an input if it was there before the watch began and has not been written since.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._start = folder.resolve(), time.time_ns() - _CLOCK_LAG
        self._seen: set[str] = set()
        self._written: set[str] = set()
        self._news: set[str] = set()
        sys.addaudithook(self._heard)

    def news(self) -> dict[str, str | None]:
        """The hash of each input that has been found since the last call, by its path from the folder.

        None stands for a file that the simulator read and then wrote, such as a cache of its own.
        """
        found: dict[str, str | None] = {}
        names, self._news = self._news, set()
        for name in names:
            if self._is_the_users(path := Path(name)):
                status, key = path.stat(), os.path.relpath(path, self._folder)
                if name in self._written:
                    found[key] = None
                elif stat.S_ISREG(status.st_mode) and not self._start <= status.st_ctime_ns <= time.time_ns():
                    found[key] = sha256_of(path)
        return found

    def _heard(self, event: str, details: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        writes = event == "open" and bool(details[2] & (os.O_WRONLY | os.O_RDWR))
        for name in [os.path.abspath(each) for each in _files_named(event, details)]:  # noqa: PTH100
            if (name in self._seen) == writes and name not in self._written:
                self._news.add(name)
            self._seen.add(name)
            if writes:
                self._written.add(name)

    def _is_the_users(self, path: Path) -> bool:
        if not os.access(path, os.R_OK) or "__pycache__" in path.parts or is_library("", path):
            return False
        if any(map(path.is_relative_to, (*_OWN, Path(tempfile.gettempdir())))):
            return False
        settings = path.is_relative_to(Path.home()) and any(part.startswith(".") for part in path.parts)
        return path.is_relative_to(self._folder) or not (settings or any(map(path.is_relative_to, _SYSTEM)))


def _files_named(event: str, details: tuple[Any, ...]) -> Iterator[str]:
    """Of a command, every word that is the name of a file."""
    if event not in ("subprocess.Popen", "os.system"):
        if isinstance(details[0], str | bytes | os.PathLike):
            yield os.fsdecode(details[0])
        return
    command, folder = (details[1], details[2] or "") if event == "subprocess.Popen" else (details[0], "")
    arguments: list[Any] = list(command) if isinstance(command, list | tuple) else [command]
    for argument in [os.fsdecode(each) for each in arguments]:
        for word in {argument, *(each.strip("\"'<").rpartition("=")[2] for each in argument.split())}:
            if os.path.isfile(path := Path(os.fsdecode(folder), word)):  # noqa: PTH113
                yield str(path)
