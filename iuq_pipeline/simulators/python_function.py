"""A simulator that is a Python function, vectorized or not."""

import errno
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run, one_by_one, run_of
from iuq_pipeline.simulators.imports import is_library, package_root
from iuq_pipeline.simulators.sources import python_file
from iuq_pipeline.wording import offer


class PythonFunction:
    """Calls `simulate(x, t)`. It changes how its process imports, so it is made only in a worker."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.settings, self.grid = problem, problem.settings, problem.settings.grid
        self.file = python_file(self.settings)
        self.function = self._load()

    def run(self, rows: Floats) -> list[Run]:
        if self.settings.vectorized:
            curves = self._call(dict(zip(self.problem.inputs, rows.T.copy(), strict=True)), (len(rows),))
            return [run_of({channel: each[at] for channel, each in curves.items()}) for at in range(len(rows))]
        return one_by_one(self._run_one, rows)

    def _run_one(self, row: Floats) -> Run:
        return run_of(self._call(dict(zip(self.problem.inputs, row.tolist(), strict=True)), ()))

    def _call(self, inputs: dict[str, Any], runs: tuple[int, ...]) -> dict[str, Floats]:
        try:
            returned = self.function(inputs, self.grid.copy())
        except ImportError as error:
            raise InputError(f"The simulator {self.settings.python} raised {_described(error)}") from None
        except (Exception, SystemExit) as error:
            if isinstance(error, InputError) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise CallFailed(_described(error)) from None
        if not hasattr(returned, "items"):
            raise CallFailed(
                f"it returned {'None' if returned is None else f'a {type(returned).__name__}'}, and must return a "
                f"mapping from channel to curves, such as {{{self.problem.channels[0]!r}: ...}}",
                "unreadable",
            )
        curves = {}
        for channel, value in returned.items():
            try:
                curves[str(channel)] = self._curves(channel, value, runs)
            except CallFailed:
                if channel in self.problem.channels:
                    raise
        if not curves:
            raise CallFailed("it returned no curves", "unreadable")
        return curves

    def _curves(self, channel: str, value: Any, runs: tuple[int, ...]) -> Floats:
        try:
            array = np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else np.asarray(value)
            if np.iscomplexobj(array):
                array = np.where(np.abs(array.imag) <= 1e-9 * np.abs(array).max(), array.real, np.nan)
            array = array.astype(float, copy=False)
        except (TypeError, ValueError, RuntimeError) as error:
            raise CallFailed(f"`{channel}` is not an array of numbers: {error}", "unreadable") from None
        wanted = (*runs, len(self.grid))
        if array.shape == wanted or (runs == (1,) and array.shape == wanted[1:]):
            return array.reshape(wanted)
        fault = f"`{channel}` has the shape {array.shape}, and must have {wanted}: {'runs by ' * len(runs)}times"
        if array.shape[:-1] == runs and array.ndim:  # as when a solver gives up, which may be one row's fault
            raise CallFailed(fault, "unreadable")
        if channel not in self.problem.channels or not runs:
            raise CallFailed(fault, "unreadable")
        cure = " If it makes one run a call, set `vectorized = false`." if array.ndim == 1 else ""
        raise InputError(f"The simulator {self.settings.python}: {fault}.{cure}")

    def _load(self) -> Callable[..., Any]:
        sources = {file.resolve() for file in self.settings.source_files()}
        sys.dont_write_bytecode = True
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _UserModules(sources))
        root = package_root(self.file)
        sys.path[:0] = map(str, dict.fromkeys([root, self.file.parent, self.settings.folder]))
        target, _, name = (self.settings.python or "").rpartition(":")
        try:
            if not target.endswith(".py"):
                module = importlib.import_module(target)
            elif root != self.file.parent and self.file.stem.isidentifier():
                module = importlib.import_module(".".join(self.file.relative_to(root).with_suffix("").parts))
            else:
                module = _module_from(self.file)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"The simulator {self.file} cannot be imported: {_described(error)}") from None
        if not callable(getattr(module, name, None)):
            functions = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
            raise InputError(f"The simulator {self.file} has no function `{name}`. {offer(name, functions)}")
        return getattr(module, name)


class _SourceLoader(SourceFileLoader):
    """Ignores cached bytecode, which Python takes for current after an edit of equal length within one second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _UserModules:
    """Imports the user's modules from their source, and refuses one that the simulator's key does not cover."""

    def __init__(self, sources: set[Path]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.origin is None or not isinstance(spec.loader, SourceFileLoader):
            return spec
        origin = Path(spec.origin).resolve()
        if origin in self.sources:
            spec.loader = _SourceLoader(name, spec.origin)
        elif not is_library(name, origin) and _is_imported_by(self.sources):
            raise InputError(
                f"The simulator imports {origin} in a way that its source does not show. "
                "List that file under the simulator's `files`, so that a change in it is noticed."
            )
        return spec


def _is_imported_by(sources: set[Path]) -> bool:
    """Whether the import under way is the user's own, and not that of a library which writes code as it runs."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
    return Path(next(file for file in files if "importlib" not in file and file != __file__)).resolve() in sources


def _module_from(file: Path) -> ModuleType:
    name = file.stem if file.stem not in sys.modules else f"{file.stem}_simulator"
    spec = importlib.util.spec_from_file_location(name, file, loader=_SourceLoader(name, str(file)))
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _described(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's own code through which it passed."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename != __file__]
    frames = [each for each in frames if Path(each.filename).is_file() and not is_library("", Path(each.filename))]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {str(error)[:1000]}{place}"
