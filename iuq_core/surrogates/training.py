"""Fit each channel's surrogate to the design, and test it."""

from dataclasses import dataclass, replace

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.nrmse import nrmse
from iuq_core.progress import Progress, silent
from iuq_core.ssae_features.features import ChannelFeatures
from iuq_core.ssae_features.learning import LearnedFeatures
from iuq_core.surrogates.dropout import dropout_surrogate
from iuq_core.surrogates.emulator import ChannelSurrogate, Emulator
from iuq_core.surrogates.gaussian_process import CAPACITY, fit_gaussian_process, tune_kernel
from iuq_core.surrogates.network import best_of, train_networks
from iuq_core.tensors import array, tensor
from iuq_core.training_set import TEST, TRAIN, VALIDATION, Design

FEATURE_NET_WIDTHS = (12, 20, 32)
SHARED_NET_WIDTHS = (128, 128, 128)
LEAST_RUNS_FOR_A_NET = 1200
"""With fewer training runs a Gaussian process is as good or better, and far quicker to fit."""
GOOD_ENOUGH = 1e-3
"""An RMS error, over the curves' variation, that a net would not better."""


@dataclass(frozen=True)
class TrainedSurrogates:
    """One simulator's emulator, with what refinement needs of the design."""

    emulator: Emulator
    design: Design
    anchors: dict[str, Floats]
    """By channel, the coordinates of the design's first usable runs, on the basis of the features."""
    losses: dict[str, list[float]]
    dropout: bool = False
    """Whether the surrogates are, and stay, nets with MC dropout."""


def train(
    design: Design,
    learned: LearnedFeatures,
    rng: np.random.Generator,
    *,
    paper: bool,
    dropout: bool = False,
    progress: Progress = silent,
) -> TrainedSurrogates:
    """Fit a net to each feature, as the `paper` does, or one regressor to all of a channel's coordinates."""
    rows, part = design.rows[design.usable], design.part[design.usable]
    channels, losses = {}, {}
    for done, (name, features) in enumerate(learned.channels.items()):
        progress("training surrogates", done, len(learned.channels))
        coordinates = learned.coordinates[name]
        fit = _net_a_feature if paper else _with_dropout if dropout else _best_regressor
        surrogate, errors, losses[name] = fit(features, rows, coordinates, part, rng, progress)
        surrogate = surrogate.with_errors(errors)
        truth, estimate = features.encode(coordinates[part == TEST]), surrogate.feature_values(rows[part == TEST])
        channels[name] = replace(surrogate, feature_nrmse=nrmse(truth, estimate, axis=0))
    progress("training surrogates", len(channels), len(channels))
    anchors = {name: coordinates[:CAPACITY] for name, coordinates in learned.coordinates.items()}
    return TrainedSurrogates(Emulator(channels, design.failure_region), design, anchors, losses, dropout)


def _untested(features: ChannelFeatures) -> ChannelSurrogate:
    return ChannelSurrogate(features, features.basis, None, None, np.zeros((0, 0)), np.zeros(0))


def _best_regressor(
    features: ChannelFeatures,
    rows: Floats,
    coordinates: Floats,
    part: Integers,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[ChannelSurrogate, Floats, list[float]]:
    """A Gaussian process or a net, whichever does better on the validation runs. Returns its errors there."""
    known = np.flatnonzero(part != TEST)[:CAPACITY]
    everywhere = np.ones(len(known), dtype=bool)
    kernel = tune_kernel(rows[known], coordinates[known], everywhere, rng)
    process, errors = fit_gaussian_process(rows[known], coordinates[known], everywhere, kernel)
    best = replace(_untested(features), process=process), errors, list[float]()
    training, validation = part == TRAIN, part == VALIDATION
    if training.sum() < LEAST_RUNS_FOR_A_NET or _rms(errors) < GOOD_ENOUGH:
        return best
    # Between equal weight for each coordinate, which the small features want, and equal weight for each sample.
    scale = np.sqrt(np.maximum(features.basis.spread, 1e-3))
    steps = int(np.clip(training.sum() // 4, 3000, 11_000))
    targets = coordinates[training] / scale
    net, losses = train_networks(rows[training], targets[None], SHARED_NET_WIDTHS, steps, rng, progress)
    rival = replace(_untested(features), network=net.followed_by(np.diag(scale), np.zeros(len(scale))))
    rival_errors = coordinates[validation] - rival.coordinates(rows[validation])
    return (rival, rival_errors, losses) if _rms(rival_errors) < _rms(errors) else best


def _with_dropout(
    features: ChannelFeatures,
    rows: Floats,
    coordinates: Floats,
    part: Integers,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[ChannelSurrogate, Floats, list[float]]:
    known = part != TEST
    if not features.basis.spread.any():
        return _best_regressor(features, rows, coordinates, part, rng, progress)
    return dropout_surrogate(
        _untested(features), rows[known], coordinates[known], part[known] == VALIDATION, rng, progress
    )


def _net_a_feature(
    features: ChannelFeatures,
    rows: Floats,
    coordinates: Floats,
    part: Integers,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[ChannelSurrogate, Floats, list[float]]:
    """A four-layer net for each feature, of the width that does best on the validation runs."""
    training, validation = part == TRAIN, part == VALIDATION
    values = features.encode(coordinates)
    mean, spread = values[training].mean(axis=0), values[training].std(axis=0)
    targets = ((values[training] - mean) / np.where(spread > 0, spread, 1.0)).T[:, :, None]
    steps = int(np.clip(training.sum() // 5, 2000, 14_000))
    candidates, errors = [], []
    for width in FEATURE_NET_WIDTHS:
        nets, losses = train_networks(rows[training], targets, (width, width), steps, rng, progress)
        candidates.append(nets.followed_by(spread[:, None, None], mean[:, None, None]))
        errors.append(nrmse(values[validation], array(candidates[-1].predict(tensor(rows[validation]))), axis=0))
    surrogate = replace(_untested(features), network=best_of(candidates, np.array(errors)), gives_features=True)
    return surrogate, features.decode(values[validation]) - surrogate.coordinates(rows[validation]), losses


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.sum(errors**2, axis=1))))
