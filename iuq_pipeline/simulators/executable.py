"""A simulator that is a program, started in a fresh working folder for each run or batch."""

import dataclasses
import errno
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.limits import FILE_BYTES
from iuq_pipeline.simulators.contract import Problem, Run, ended_badly, last_words, one_by_one
from iuq_pipeline.simulators.outputs import STANDARD_OUTPUT, read_call
from iuq_pipeline.simulators.run_inputs import RunInputs
from iuq_pipeline.simulators.sources import output_patterns

_STANDARD_ERROR = "<standard error>"
_LEAST_FREE_BYTES = 2**16


class Executable:
    """Starts the command without a shell, and reads what it leaves. It is made only in a worker."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.settings = problem, problem.settings
        self.inputs = RunInputs(problem)
        problem.require_channels(list(self.settings.outputs), "the simulator's `outputs` does not say where it is")

    def run(self, rows: Floats) -> list[Run]:
        return self._call(rows) if self.settings.batch else one_by_one(lambda row: self._call(row[None])[0], rows)

    def _call(self, rows: Floats) -> list[Run]:
        with tempfile.TemporaryDirectory(prefix="run-", ignore_cleanup_errors=True) as scratch:
            folder, output, errors = (Path(scratch, name) for name in ("work", "output", "errors"))
            folder.mkdir()
            command = self.inputs.prepare(folder, rows)
            given = {file: file.stat().st_mtime_ns for file in _files_in(folder)}
            code = self._start(command, folder, output, errors)
            if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:  # a program may not say that its output was cut off
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), scratch)
            if code:
                raise ended_badly(code, errors if errors.stat().st_size else output)
            made = [file for file in _files_in(folder) if given.get(file) != file.stat().st_mtime_ns]
            paths = {file.relative_to(folder).as_posix(): file for file in made}
            files = self._kept(paths | {STANDARD_OUTPUT: output, _STANDARD_ERROR: errors})
            first, *rest = read_call(self.problem, files, len(rows))
            if first.status != "ok" and (said := last_words(errors)):
                first = dataclasses.replace(first, error=f"{first.error} (it said: {said})")
        return [dataclasses.replace(first, raw=files), *(dataclasses.replace(run, shares_files=True) for run in rest)]

    def _start(self, command: list[str], folder: Path, output: Path, errors: Path) -> int:
        given = folder / self.settings.stdin if self.settings.stdin else Path(os.devnull)
        with given.open("rb") as stdin, output.open("wb") as stdout, errors.open("wb") as stderr:
            try:
                return subprocess.call(command, cwd=folder, stdin=stdin, stdout=stdout, stderr=stderr)
            except OSError as error:
                cures = {
                    errno.ENOENT: "Give its path from the study file, or put it on the PATH. Check a script's #! line.",
                    errno.EACCES: "Make it executable with chmod +x, or put its interpreter before it.",
                    errno.ENOEXEC: "Put its interpreter before it, or give the script a #! line.",
                }
                if error.errno not in cures:
                    raise
                raise InputError(
                    f"The simulator's `command` {command[0]} cannot be started: {error.strerror}. {cures[error.errno]}"
                ) from None

    def _kept(self, paths: dict[str, Path]) -> dict[str, bytes | None]:
        """The files that `outputs` names, and of the others the smallest, as far as `keep_megabytes` goes."""
        patterns, room = output_patterns(self.settings), self.settings.keep_megabytes * 1e6
        printed = any(output.file is None for output in self.settings.outputs.values())
        files: dict[str, bytes | None] = {}
        for size, name in sorted((path.stat().st_size, name) for name, path in paths.items()):
            if (printed and name == STANDARD_OUTPUT) or any(Path(name).match(pattern) for pattern in patterns):
                FILE_BYTES.enforce(size, f"The simulator's output {name}")
            elif (room := room - size) < 0:
                files[name] = None
                continue
            files[name] = paths[name].read_bytes()
        return files


def _files_in(folder: Path) -> list[Path]:
    return [file for file in folder.rglob("*") if file.is_file()]
