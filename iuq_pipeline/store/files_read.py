"""The files that a Python simulator was seen to read, and that neither its source nor the study names.

They are found only once runs are under way, too late for the runs' key. So each is noted with the hash that it then
had, and counts among the simulator's files whenever its content differs from that.
"""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path

from iuq_core.errors import InputError
from iuq_pipeline.store.files import Snapshot, digest_of
from iuq_pipeline.study.simulator import SimulatorSettings

FORMAT_VERSION = 1


def defining_files(settings: SimulatorSettings, home: Path) -> list[Path]:
    """The files whose content is part of the key of a simulator's runs, and of all that follows from them."""
    named = settings.source_files()
    return named + FilesRead(settings, Snapshot.of(named), home).changed() if settings.python else named


class FilesRead:
    """A note for each file, under `<home>/reads/<digest of the simulator's named files>`."""

    def __init__(self, settings: SimulatorSettings, named: Snapshot, home: Path) -> None:
        self._study, self._folder = settings.folder.resolve(), home.absolute() / "reads" / named.digest[:24]
        self._named = {path.resolve() for path in named.paths}

    def add(self, hashes: Mapping[str, str | None]) -> None:
        """Take in `FileWatch.news`. A file keeps its first hash, unless it proves to be the simulator's own."""
        for name, sha256 in hashes.items():
            note = self._folder / f"{digest_of(name)[:24]}.json"
            if self.path(name) not in self._named and (sha256 is None or not note.exists()):
                self._folder.mkdir(parents=True, exist_ok=True)
                draft = self._folder / f"{uuid.uuid4().hex}.draft"
                draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "name": name, "sha256": sha256}))
                draft.replace(note)

    def path(self, name: str) -> Path:
        return (self._study / name).resolve()

    def changed(self) -> list[Path]:
        """The files that are not as first seen. One that is gone is stood for by its note."""
        files = []
        for note in sorted(self._folder.glob("*.json")):
            stored = json.loads(note.read_bytes())
            if stored["format_version"] != FORMAT_VERSION:
                raise InputError(f"{note} is in a format that this iuq does not read. Upgrade iuq.")
            if stored["sha256"] is None:
                continue
            if not (path := self.path(stored["name"])).is_file():
                files.append(note)
            elif Snapshot.of([path]).hashes != (stored["sha256"],):
                files.append(path)
        return files
