"""What every kind of simulator is given, and what it gives back."""

import importlib
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Literal, Protocol

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.study.simulator import SimulatorSettings
from iuq_pipeline.wording import offer

Status = Literal["ok", "failed", "timed_out", "unreadable"]
"""`unreadable` is a run that ended well, but whose output is not what the study describes."""


@dataclass(frozen=True)
class Problem:
    """A simulator as one study uses it. Rows of inputs have their columns in the order of `inputs`."""

    settings: SimulatorSettings
    inputs: tuple[str, ...]
    channels: tuple[str, ...]
    shares_inputs: bool = False
    """Whether the study has other simulators, so that this one need not take every input."""

    def require_inputs(self, used: Sequence[object], where: str) -> None:
        """Refuse a name that is no input, and an input that does not reach the simulator."""
        names = [name for name in used if isinstance(name, str)]
        for name in names:
            if name not in self.inputs:
                raise InputError(f"The simulator's {where}: `{name}` is not an input. {offer(name, self.inputs)}")
        for name in self.inputs:
            if name not in names and not (self.shares_inputs and names):
                raise InputError(f"The input `{name}` never reaches the simulator. Add it to {where}.")

    def require_channels(self, given: Sequence[str], where: str) -> None:
        for channel in self.channels:
            if channel not in given:
                raise InputError(f"The study needs the channel `{channel}`, and {where}. {offer(channel, given)}")


@dataclass(frozen=True)
class Run:
    """What came of one row of inputs."""

    status: Status
    error: str = ""
    curves: Mapping[str, Floats] = field(default_factory=dict)
    """Each channel's finite values on the start of the grid, in the precision in which they are stored."""
    raw: Mapping[str, bytes | None] | None = None
    """The files that an executable left, on the first run of a batch. None stands for a file too large to keep."""
    shares_files: bool = False
    """Whether this is a later run of a batch whose first run holds the files."""
    call_runs: int = 1
    """The number of runs that were made in the same call."""
    call_seconds: float = 0.0
    call_bytes: int = 0
    """The memory that the worker and its programs held."""
    files_read: Mapping[str, str | None] = field(default_factory=dict)
    """`FileWatch.news`, on the first run of a call."""


class CallFailed(Exception):
    """A whole call gave nothing. With several rows in it, any one of them may be to blame."""

    def __init__(self, error: str, status: Status = "failed", from_outside: bool = False) -> None:
        super().__init__(error, status, from_outside)
        self.error, self.status, self.from_outside = error, status, from_outside


def ended_badly(code: int, output: Path) -> CallFailed:
    """The failure of a process with this exit code, quoting the last of its output."""
    how = f"by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with exit status {code}"
    last = last_words(output)
    return CallFailed(f"it ended {how}{': ' * bool(last)}{last}", from_outside=-code in (1, 2, 9, 15))


def last_words(output: Path) -> str:
    with output.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 600))
        lines = file.read().decode(errors="replace").strip().splitlines()[-4:]
    return " | ".join("".join(filter(str.isprintable, line)).strip() for line in lines)


class Simulator(Protocol):
    """Made from a `Problem`, which raises `InputError` if the simulator cannot be loaded."""

    def run(self, rows: Floats) -> list[Run]:
        """Give a run for each row (runs, inputs) in the user's units, or raise `CallFailed`.

        A fault that is not the rows' is raised as `InputError`, or as `OSError` if it is the machine's. Either stops
        the campaign, and is not held against the rows.
        """


_ADAPTERS = {
    "python": ("python_function", "PythonFunction"),
    "command": ("executable", "Executable"),
    "fmu": ("fmu", "Fmu"),
    "umbridge": ("umbridge", "UmBridge"),
}


def load_simulator(problem: Problem) -> Simulator:
    module, name = _ADAPTERS[problem.settings.kind]
    return getattr(importlib.import_module(f"iuq_pipeline.simulators.{module}"), name)(problem)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that only some studies need."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise InputError(f"This study needs {module}. Install it with: pip install 'iuq[{extra}]'") from None


def one_by_one(run_one: Callable[[Floats], Run], rows: Floats) -> list[Run]:
    """The runs of a simulator that takes one row at a time, so that a failure is that row's alone."""
    runs = []
    for row in rows:
        try:
            runs.append(run_one(row))
        except CallFailed as failure:
            if failure.from_outside:
                raise
            runs.append(Run(failure.status, failure.error))
    return runs


def run_of(curves: Mapping[str, Floats]) -> Run:
    """The run with these curves, each valid up to its first value that is not finite."""
    packed = {channel: _packed(curve) for channel, curve in curves.items()}
    if any(len(curve) for curve in packed.values()):
        return Run("ok", curves=packed)
    return Run("failed", "the curves are NaN or infinite from their first time on")


def _packed(curve: Floats) -> Floats:
    """The finite start of a curve, in single precision where that errs by under 1e-5 of the curve's range.

    The choice rests on this curve alone, so it is the same however the runs were batched.
    """
    finite = np.isfinite(curve)
    curve = curve if finite.all() else curve[: np.argmin(finite)]
    if len(curve):
        low, high = float(curve.min()), float(curve.max())
        size = max(-low, high)
        if size < min(100 * (high - low), 1e38):
            single = curve.astype(np.float32)
            if not curve[np.abs(single) < np.finfo(np.float32).tiny].any():
                return single
    return np.array(curve, dtype=float)


def on_grid(times: Floats, values: Floats, grid: Floats) -> Floats:
    """Interpolate a solver's own steps to the grid, with NaN after the last good step. Nothing is extrapolated."""
    if len(times) != len(values):
        raise CallFailed(f"there are {len(times)} times and {len(values)} values", "unreadable")
    finite = np.isfinite(times) & np.isfinite(values)
    count = len(times) if finite.all() else np.argmin(finite)
    times, values = times[:count], values[:count]
    if not count:
        return np.full(len(grid), np.nan)
    for at in np.flatnonzero(np.diff(times) < 0):
        raise CallFailed(f"the times go back from {times[at]:g} to {times[at + 1]:g}", "unreadable")
    # Times that were printed with few digits may fall just short of the grid's ends.
    steps = np.diff(grid)[[0, -1]] if len(grid) > 1 else np.zeros(2)
    early, late = np.minimum(0.05 * steps, 1e-4 * (grid[-1] - grid[0])) + 1e-12 * np.abs(grid[[0, -1]])
    if times[0] > grid[0] + early:
        raise CallFailed(f"the output starts at {times[0]:g}, after the `time` grid at {grid[0]:g}", "unreadable")
    beyond = grid > times[-1]
    beyond[-1] = grid[-1] > times[-1] + late
    return np.where(beyond, np.nan, np.interp(grid, times, values))
