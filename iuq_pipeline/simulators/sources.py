"""The files that a simulator is made of. A change in any of them calls for new runs."""

import glob
import os
import re
import shutil
import sys
from pathlib import Path

from iuq_core.errors import InputError
from iuq_pipeline.simulators.imports import data_read_by, module_files, with_local_imports
from iuq_pipeline.study.simulator import SimulatorSettings

_PLACEHOLDER = re.compile(r"\{\{.*?\}\}")
_SCRIPTS = (".py", ".sh", ".m", ".jl", ".r", ".jar", ".pl", ".rb", ".js", ".tcl", ".lua")


def source_files(settings: SimulatorSettings) -> list[Path]:
    """The simulator's own files and those that the study lists, each once."""
    own: list[Path] = []
    if settings.python:
        own = with_local_imports(python_file(settings), [settings.folder])
    elif settings.command:
        templates = [_existing(settings, name, "templates") for name in settings.templates.values()]
        own = [*_with_imports([*_program_file(settings), *argument_files(settings).values()]), *templates]
    elif settings.fmu:
        own = [_existing(settings, settings.fmu, "fmu")]
    elif settings.elsewhere:
        own = _finished_files(settings, settings.elsewhere)
    read = [each for file in own if file.suffix == ".py" for each in data_read_by(file, settings.folder)]
    return list(dict.fromkeys(Path(os.path.normpath(file)) for file in [*own, *read, *listed_files(settings)]))


def python_file(settings: SimulatorSettings) -> Path:
    """The file that defines a Python simulator, given by its path or by its module's name."""
    target = (settings.python or "").rpartition(":")[0]
    if target.endswith(".py"):
        return _existing(settings, target, "python")
    for folder in [settings.folder, *map(Path, sys.path)]:
        for file in module_files(target, folder.absolute())[-1:]:
            if target.rpartition(".")[2] in (file.name.partition(".")[0], file.parent.name):
                return file
    raise InputError(
        f"The simulator's `python` names the module `{target}`, which is not installed or beside the study."
    )


def listed_files(settings: SimulatorSettings) -> list[Path]:
    """The files under the study's `files`, with folders and patterns expanded."""
    files = []
    for name in settings.files:
        matches = [settings.path(name)] if settings.path(name).exists() else _matching(settings, name)
        if not matches:
            raise InputError(f"The simulator's `files` lists `{name}`, and nothing in {settings.folder} matches it.")
        for match in matches:
            files += sorted(match.rglob("*")) if match.is_dir() else [match]
    return [file for file in files if file.is_file() and "__pycache__" not in file.parts]


def program(settings: SimulatorSettings) -> str:
    """The executable to start: the file beside the study, or else a name for the search path."""
    name = (settings.command or ("",))[0]
    if settings.path(name).is_file() or Path(name).name != name:
        return str(_existing(settings, name, "command"))
    if name in ("python", "python3") and not shutil.which(name):
        return sys.executable
    return name


def argument_files(settings: SimulatorSettings) -> dict[str, Path]:
    """The files that the command's arguments name, by those names, apart from the files that each run writes.

    A full path counts only if it is a script's, since it may as well be that of a log which the runs share.
    """
    written = [*map(glob.escape, (*settings.templates, *settings.input_files)), *output_patterns(settings)]
    files = {}
    for name in (word.rpartition("=")[2] for word in (settings.command or ())[1:]):
        path = settings.path(name)
        if os.path.isfile(path) and not any(map(Path(name).match, written)):  # noqa: PTH113
            script = path.suffix.lower() in _SCRIPTS or os.access(path, os.X_OK)
            if script or not Path(name).expanduser().is_absolute():
                files[name] = Path(os.path.normpath(path))
    return files


def output_patterns(settings: SimulatorSettings) -> list[str]:
    """Patterns that match the files which `outputs` names."""
    names = {name for output in settings.outputs.values() for name in (output.file, output.time_file) if name}
    return ["*".join(map(glob.escape, _PLACEHOLDER.split(name))) for name in sorted(names)]


def _program_file(settings: SimulatorSettings) -> list[Path]:
    """A program that is only on a cluster's path has no file here, and a Python interpreter is not the simulator."""
    name = program(settings)
    found = name if Path(name).is_absolute() else shutil.which(name, path=settings.environment.get("PATH"))
    return [Path(found)] if found and not re.fullmatch(r"python[\d.]*(\.exe)?", Path(found).name) else []


def _with_imports(files: list[Path]) -> list[Path]:
    return [each for file in files for each in (with_local_imports(file) if file.suffix == ".py" else [file])]


def _finished_files(settings: SimulatorSettings, table: str) -> list[Path]:
    if not settings.path(table).is_file():
        raise InputError(f"The table of runs {settings.path(table)} does not exist. `iuq design` writes one.")
    matches = (file for pattern in output_patterns(settings) for file in _matching(settings, pattern))
    return [settings.path(table), *filter(Path.is_file, matches)]


def _matching(settings: SimulatorSettings, pattern: str) -> list[Path]:
    names = glob.glob(str(Path(pattern).expanduser()), root_dir=settings.folder, recursive=True)  # noqa: PTH207
    return [settings.path(name) for name in sorted(names)]


def _existing(settings: SimulatorSettings, name: str, key: str) -> Path:
    if not settings.path(name).is_file():
        raise InputError(f"The simulator's `{key}` names {settings.path(name)}, which does not exist.")
    return settings.path(name)
