"""A case as the files that a user would have."""

import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.problems.problem import Case, Problem
from iuq_core.dataset import Experiment
from iuq_core.inputs import Box


def write_study(problem: Problem, case: Case, folder: Path) -> Path:
    """Write the simulator, the measurements and a study with default settings, and give the study file."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(inspect.getfile(problem.simulate), folder / "model.py")
    times, space = problem.times, problem.space
    even = np.array_equal(times, np.linspace(times[0], times[-1], len(times)))
    grid = f"{{ start = {times[0]}, stop = {times[-1]}, points = {len(times)} }}" if even else times.tolist()
    tables = [
        f'name = "{problem.name}"',
        f'[simulator]\npython = "model.py:simulate"\ntime = {grid}\nruns = {problem.runs}',
        *(
            _inputs(kind, getattr(space, kind))
            for kind in ("aleatory", "epistemic", "conditions")
            if getattr(space, kind)
        ),
    ]
    for experiment in case.dataset.experiments:
        if problem.own_times or space.conditions:
            keys = _write_long(experiment, space.conditions, folder)
        else:
            keys = _write_wide(experiment, folder)
        tables.append(f'[[data]]\nname = "{experiment.name}"\n{keys}')
    (folder / "study.toml").write_text("\n\n".join(tables) + "\n")
    return folder / "study.toml"


def _inputs(kind: str, box: Box) -> str:
    lines = [
        f'{name} = {{ bounds = [{lower}, {upper}], scale = "log" }}' if log else f"{name} = [{lower}, {upper}]"
        for name, lower, upper, log in zip(box.names, box.lower, box.upper, box.log, strict=True)
    ]
    return "\n".join([f"[{kind}]", *lines])


def _series(experiment: Experiment, channel: str, specimen: int) -> pd.Series:
    times, values = experiment.channels[channel][specimen]
    return pd.Series(values, index=pd.Index(times, name="time"))


def _write_wide(experiment: Experiment, folder: Path) -> str:
    for channel in experiment.channels:
        columns = {name: _series(experiment, channel, index) for index, name in enumerate(experiment.specimens)}
        pd.DataFrame(columns).to_csv(folder / f"{channel}.csv", float_format="%.8g")
    return "files = { " + ", ".join(f'{channel} = "{channel}.csv"' for channel in experiment.channels) + " }"


def _write_long(experiment: Experiment, conditions: Box, folder: Path) -> str:
    tables = [
        pd.DataFrame({channel: _series(experiment, channel, index) for channel in experiment.channels}).assign(
            specimen=name, **dict(zip(conditions.names, experiment.conditions[index], strict=True))
        )
        for index, name in enumerate(experiment.specimens)
    ]
    pd.concat(tables).to_csv(folder / f"{experiment.name}.csv", float_format="%.8g")
    channels = json.dumps(list(experiment.channels))
    return f'file = "{experiment.name}.csv"\nspecimen = "specimen"\ntime = "time"\nchannels = {channels}'
