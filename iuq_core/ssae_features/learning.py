"""Learn the features of all one simulator's channels, and reduce its design's runs to coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.basis import Basis, fit_basis, resample
from iuq_core.dataset import Experiment
from iuq_core.errors import InputError
from iuq_core.progress import Progress, silent
from iuq_core.runs import Simulate
from iuq_core.ssae_features.features import ChannelFeatures, Recipe, learn_features
from iuq_core.training_set import TEST, TRAIN, VALIDATION, Design

_SAMPLES_IN_MEMORY = 5_000_000


@dataclass(frozen=True)
class LearnedFeatures:
    """By channel: its features, their loss curves, and the coordinates (usable runs, components) of the design."""

    channels: dict[str, ChannelFeatures]
    losses: dict[str, dict[str, list[float]]]
    coordinates: dict[str, Floats]


def gather(simulate: Simulate, rows: Floats) -> dict[str, Floats]:
    """All the curves (rows, times) of a few runs, by channel."""
    batches = list(simulate(rows))
    return {channel: np.concatenate([batch.curves[channel] for batch in batches]) for channel in batches[0].curves}


def learn(
    design: Design,
    read: Simulate,
    recipes: Mapping[str, Recipe],
    rng: np.random.Generator,
    experiments: Sequence[Experiment] = (),
    progress: Progress = silent,
) -> LearnedFeatures:
    """Learn from the design's runs, which `read` gives. A channel that `experiments` measure is learned from them."""
    rows, part = design.rows[design.usable], design.part[design.usable]
    held = int(np.clip(_SAMPLES_IN_MEMORY // len(design.times), 300, 2000))
    measured = _measured_curves(experiments)
    sample = gather(read, rows[part == TRAIN][:held])
    bases = {name: fit_basis(*measured.get(name, (design.times, sample[name])), rng) for name in design.channels}
    coordinates = _project(design, read, rows, bases, progress)
    sample = gather(read, rows[part == TEST][:held])
    channels, losses = {}, {}
    for done, (name, basis) in enumerate(bases.items()):
        progress("learning features", done, len(bases))
        if name in measured:
            curves = measured[name][1]
            shuffled = rng.permutation(basis.project(curves))
            training, validation = np.split(shuffled, [max(1, int(0.8 * len(shuffled)))])
        else:
            curves = sample[name]
            training, validation = coordinates[name][part == TRAIN], coordinates[name][part == VALIDATION]
        found, losses[name] = learn_features(basis, training, validation, recipes[name], rng, measured=name in measured)
        channels[name] = found.scored_on(curves)
    progress("learning features", len(bases), len(bases))
    return LearnedFeatures(channels, losses, coordinates)


def _project(
    design: Design, read: Simulate, rows: Floats, bases: Mapping[str, Basis], progress: Progress
) -> dict[str, Floats]:
    coordinates = {name: np.empty((len(rows), len(basis))) for name, basis in bases.items()}
    done = 0
    for batch in read(rows):
        for name, basis in bases.items():
            curves = resample(design.times, batch.curves[name], basis.times)
            coordinates[name][done : done + len(curves)] = basis.project(curves)
        done += len(curves)
        progress("projecting runs", done, len(rows))
    return coordinates


def _measured_curves(experiments: Sequence[Experiment]) -> dict[str, tuple[Floats, Floats]]:
    """By channel, the times and the curves (specimens, times) of all the experiments that measure it."""
    measured: dict[str, tuple[Floats, Floats]] = {}
    for name in sorted({name for experiment in experiments for name in experiment.channels}):
        every = [each.channels[name] for each in experiments if name in each.channels]
        curves = [each[specimen] for each in every for specimen in range(len(each))]
        times = curves[0][0]
        if np.any(np.diff(times) <= 0) or not all(np.array_equal(own, times) for own, _ in curves):
            raise InputError(
                f'`method = "paper"` needs every curve of `{name}` on the same times, with none missing or repeated. '
                "Use the default method for these data."
            )
        measured[name] = times, np.array([values for _, values in curves])
    return measured
