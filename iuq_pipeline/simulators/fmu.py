"""A simulator that is a Functional Mock-up Unit, run by FMPy."""

import contextlib
import math
import tempfile
from typing import Any

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run, import_extra, on_grid, one_by_one, run_of
from iuq_pipeline.wording import offer

_REAL = ("Real", "Float32", "Float64")
_LEAST_STEPS = 500
"""The steps over an uneven grid, besides those that end at its times."""


class Fmu:
    """Each run has an instance of its own, so that no state passes from one to the next. It is made in a worker."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.settings, self.grid = problem, problem.settings, problem.settings.grid
        self.fmpy = import_extra("fmpy", "fmu")
        self.file = self.settings.path(self.settings.fmu or "")
        try:
            self.description = self.fmpy.read_model_description(str(self.file), validate=False)
            self.folder = self.fmpy.extract(str(self.file), tempfile.mkdtemp())
            self._instance().freeInstance()
        except Exception as error:  # FMPy raises the base class
            raise InputError(f"{self.file} cannot be loaded as an FMU for {self.fmpy.platform}: {error}") from None
        self.inputs, self.outputs = self._match_variables()
        self.timing = self._timing()

    def run(self, rows: Floats) -> list[Run]:
        return one_by_one(self._run_one, rows)

    def _run_one(self, row: Floats) -> Run:
        """A unit that gives up part-way has made a curve that ends early."""
        values = dict(zip(self.problem.inputs, row.tolist(), strict=True))
        latest: dict[str, Any] = {}

        def stepped(time: float, recorder: Any) -> bool:
            stuck = self.description.coSimulation is not None and time == latest.get("time", self.timing["start_time"])
            latest.update(time=time, recorder=recorder)
            return not stuck

        instance = self._instance()
        try:
            result = self.fmpy.simulate_fmu(
                self.folder,
                model_description=self.description,
                fmu_instance=instance,
                start_values=self.settings.start_values | {self.inputs[name]: values[name] for name in self.inputs},
                output=list(self.outputs.values()),
                step_finished=stepped,
                **self.timing,
            )
        except Exception as error:
            if not latest:
                raise CallFailed(f"the FMU failed: {error}") from None
            result = latest["recorder"].result()
        finally:
            with contextlib.suppress(Exception):
                instance.freeInstance()
        times = np.asarray(result["time"])
        if times[-1] <= max(self.grid[0], times[0]) < self.grid[-1]:
            raise CallFailed(f"the FMU stopped at the time {times[-1]:g}")
        curves = {channel: np.asarray(result[name], dtype=float) for channel, name in self.outputs.items()}
        return run_of({channel: on_grid(times, curve, self.grid) for channel, curve in curves.items()})

    def _instance(self) -> Any:
        return self.fmpy.instantiate_fmu(self.folder, self.description)

    def _match_variables(self) -> tuple[dict[str, str], dict[str, str]]:
        """The FMU's variable for each input that it takes, and for each channel that is stored."""
        from fmpy.simulation import settable_in_initialization_mode, settable_in_instantiated

        known = {each.name: each for each in self.description.modelVariables}
        renamed, fixed = self.settings.variables, self.settings.start_values
        for name in (*renamed.values(), *fixed):
            if name not in known:
                raise InputError(f"{self.file} has no variable `{name}`. {offer(name, known)}")
        inputs = {name: renamed.get(name, name) for name in self.problem.inputs}
        if self.problem.shares_inputs and known.keys() & inputs.values():
            inputs = {name: variable for name, variable in inputs.items() if variable in known}
        for name in (*inputs.values(), *fixed):
            if name not in known:
                raise InputError(f"{self.file} has no variable `{name}`: name it in `variables`. {offer(name, known)}")
            settable = settable_in_instantiated(known[name]) or settable_in_initialization_mode(known[name])
            if not (known[name].start is not None if self.description.fmiVersion == "1.0" else settable):
                raise InputError(f"{self.file} computes its variable `{name}`, so that it cannot be set.")
            if name in inputs.values() and (known[name].type not in _REAL or known[name].shape or name in fixed):
                raise InputError(f"{self.file}: an input must be one real number, not in `start_values`; see `{name}`.")
        scalars = {name: each for name, each in known.items() if each.type != "String" and not each.shape}
        outputs = {name: name for name, each in scalars.items() if each.causality == "output"}
        outputs |= {name: variable for name, variable in renamed.items() if name not in inputs and variable in scalars}
        self.problem.require_channels(list(outputs), "neither the FMU's outputs nor `variables` has it")
        return inputs, outputs

    def _timing(self) -> dict[str, Any]:
        """Steps that end at every time of the grid, from the FMU's own start."""
        experiment, grid = self.description.defaultExperiment, self.grid
        start = min(float(getattr(experiment, "startTime", None) or 0.0), grid[0])
        spacing = (grid[-1] - grid[0]) / (len(grid) - 1) if len(grid) > 1 else math.inf
        counts = (grid - start) / spacing
        even = len(grid) > 1 and np.allclose(counts, np.round(counts), rtol=0, atol=1e-6)
        longest = spacing if even else (grid[-1] - start) / _LEAST_STEPS or 1.0
        wanted = self.settings.step or float(getattr(experiment, "stepSize", None) or longest)
        step = longest / math.ceil(longest / wanted - 1e-9)
        if self.description.coSimulation and not self.description.coSimulation.canHandleVariableCommunicationStepSize:
            step = min(wanted, longest) if self.settings.step is None else wanted
            stop = start + step * math.ceil((grid[-1] - start) / step - 1e-9)
            return {"start_time": start, "stop_time": stop, "output_interval": step}
        # FMPy ends a step wherever an input signal has the same time twice.
        signal = None if even else np.array(np.repeat(grid, 2), dtype=[("time", float)])
        return {"start_time": start, "stop_time": grid[-1], "output_interval": step, "input": signal}
