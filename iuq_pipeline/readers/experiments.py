"""A study's experiments, each put together from its specimens and checked against the study."""

import os
from collections.abc import Iterable

import numpy as np
from natsort import natsort_keygen, ns

from iuq_core.dataset import Curves, Dataset, Experiment
from iuq_core.errors import InputError
from iuq_pipeline.limits import SAMPLES, SPECIMENS
from iuq_pipeline.readers.conditions import condition_columns, conditions_of
from iuq_pipeline.readers.curves import curves_of, refuse_mixed_units
from iuq_pipeline.readers.long import read_long
from iuq_pipeline.readers.patterns import files_of
from iuq_pipeline.readers.specimens import Roll, Specimen
from iuq_pipeline.readers.text import require_file
from iuq_pipeline.readers.wide import read_wide
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.data import DataSettings
from iuq_pipeline.wording import counted, listed, offer

FEWEST_DENSE_SAMPLES = 16
"""With fewer samples than this, and than the simulator's grid has, a curve is too sparse for `paper` to encode."""

_NATURALLY = natsort_keygen(alg=ns.IGNORECASE)


def read_experiments(study: CalibrationStudy) -> Dataset:
    for data in study.data:
        for path in files_of(data):
            require_file(path)
    experiments: list[Experiment] = []
    notes: list[str] = []
    for data in study.data:
        experiments.append(_experiment(study, data, notes))
        SPECIMENS.enforce(sum(len(each.specimens) for each in experiments), f"Data `{data.name}`")
        samples = sum(len(curves.times) for each in experiments for curves in each.channels.values())
        SAMPLES.enforce(samples, f"Data `{data.name}`")
    # Notes are stored with the result, which must not depend on where the study lies.
    folder = f"{study.data[0].path('.')}{os.sep}"
    return Dataset(tuple(experiments), _gathered(note.replace(folder, "") for note in notes))


def _gathered(notes: Iterable[str]) -> tuple[str, ...]:
    """Notes of the form `place: remark`, with a remark that holds for many files made once."""
    places: dict[str, dict[str, None]] = {}
    for note in notes:
        place, _, remark = note.partition(": ")
        places.setdefault(remark, {})[place] = None
    return tuple(
        f"{' and '.join(own) if len(own) < 3 else f'{next(iter(own))} and {len(own) - 1:,} more'}: {remark}"
        for remark, own in places.items()
    )


def _experiment(study: CalibrationStudy, data: DataSettings, notes: list[str]) -> Experiment:
    simulator, box = study.simulator_of(data), study.space.conditions
    grid, columns = study.all_simulators[simulator].grid, condition_columns(data, box)
    specimens = _without_excluded(
        read_wide(data, notes) if data.files else read_long(data, columns, notes), data, notes
    )
    specimens.sort(key=lambda specimen: (_NATURALLY(specimen.name), specimen.name))
    stated = [(curve.time_unit, curve.place) for specimen in specimens for curve in specimen.curves.values()]
    refuse_mixed_units(stated, "the time")
    channels = {
        channel: curves_of([specimen.curves.get(channel) for specimen in specimens], channel, data, grid, notes)
        for channel in data.channel_names
    }
    sizes = np.array([np.diff(curves.starts) for curves in channels.values()])
    kept = sizes.any(axis=0)
    for channel, own in zip(channels, sizes, strict=True):
        if lacking := [specimens[number].name for number in np.flatnonzero(kept & (own == 0))]:
            notes.append(f"Data `{data.name}`: there is no sample of `{channel}` for {listed(lacking)}.")
    if empty := [specimens[number].name for number in np.flatnonzero(~kept)]:
        notes.append(f"Data `{data.name}`: left out {listed(empty)}, with no sample at all.")
        specimens = [specimens[number] for number in np.flatnonzero(kept)]
        channels = {name: Curves(c.times, c.values, c.starts[np.append(kept, True)]) for name, c in channels.items()}
    names = tuple(specimen.name for specimen in specimens)
    experiment = Experiment(
        data.name, simulator, names, channels, conditions_of(data, box, specimens, notes), data.noise
    )
    if study.method == "paper":
        _require_dense(experiment, len(grid))
    return experiment


def _without_excluded(specimens: list[Specimen], data: DataSettings, notes: list[str]) -> list[Specimen]:
    everyone, excluded = Roll(name for specimen in specimens for name in specimen.names), Roll(data.exclude)
    for name in data.exclude:
        if not everyone.find(name):
            cure = offer(name, (specimen.name for specimen in specimens))
            raise InputError(f"Data `{data.name}`: `exclude` names `{name}`, which is not a specimen. {cure}")
    if data.exclude:
        notes.append(f"Data `{data.name}`: left out {listed(data.exclude)}, as `exclude` asks.")
    kept = [specimen for specimen in specimens if specimen.curves and not excluded.find(*specimen.names)]
    if not kept:
        raise InputError(
            f"Data `{data.name}` has no specimen left. Check `exclude`, `where` and the specimens' column."
        )
    return kept


def _require_dense(experiment: Experiment, grid_points: int) -> None:
    """The paper's method encodes whole curves, so all specimens need a value at each of the same, many times."""
    for channel, curves in experiment.channels.items():
        sizes = np.diff(curves.starts)
        fullest, shortest = (experiment.specimens[int(at)] for at in (sizes.argmax(), sizes.argmin()))
        fault = ""
        if sizes.min() < sizes.max():
            fault = f"`{shortest}` has {counted(sizes.min(), 'sample')} where `{fullest}` has {sizes.max():,}"
        else:
            times = curves.times.reshape(len(curves), -1)
            slack = 0.01 * np.gradient(times[0]) if times.shape[1] > 1 else 0
            if (differs := (np.abs(times - times[0]) > slack).any(axis=1)).any():
                fault = f"`{experiment.specimens[differs.argmax()]}` has other times than `{fullest}`"
            elif sizes[0] < min(FEWEST_DENSE_SAMPLES, grid_points):
                fault = f"the curves have only {counted(sizes[0], 'sample')}"
        if fault:
            raise InputError(
                f'Data `{experiment.name}`, `{channel}`: {fault}, and method = "paper" needs dense curves with shared '
                'times and no gaps. Use method = "robust", which compares each specimen at its own times.'
            )
