"""Surrogates for where a prediction or a design search goes, from real runs there."""

from dataclasses import dataclass, field

import numpy as np

from iuq_core import failure_region
from iuq_core.arrays import Flags, Floats
from iuq_core.basis import fit_basis
from iuq_core.errors import InputError
from iuq_core.prediction.runner import Runner
from iuq_core.prediction.support import SupportedModel
from iuq_core.ssae_features.features import ChannelFeatures
from iuq_core.surrogates.emulator import ChannelSurrogate, Emulator
from iuq_core.surrogates.gaussian_process import CAPACITY, fit_gaussian_process, tune_kernel

FEWEST_RUNS = 10
WIDENING = 1.8
"""The most by which a run's distance from the mean is stretched, to reach the tails in which limits are passed."""


def likely_rows(model: SupportedModel, conditions: Floats, rng: np.random.Generator) -> Floats:
    """A row of inputs for each row of conditions, spread over all the points' distributions and somewhat beyond."""
    count, own = len(conditions), len(model.space.aleatory)
    points, aleatory = np.resize(rng.permutation(len(model.points)), count), np.empty((count, own))
    for point in np.unique(points):
        mean, drawn = (
            model.retrieved[point].mean(axis=0),
            model.fits.distributions[point].sample(sum(points == point), rng),
        )
        aleatory[points == point] = mean + (drawn - mean) * rng.uniform(0.9, WIDENING, (len(drawn), 1))
    low, width = model.points.min(axis=0), np.ptp(model.points, axis=0)
    jitter = rng.random((count, len(low)))
    e = np.where(model.free, low + width * jitter, model.points[points] + 0.2 * width * (jitter - 0.5))
    return np.hstack([np.clip(1 - np.abs(1 - np.abs(np.hstack([aleatory, e]))), 0.0, 1.0), conditions])


@dataclass
class LocalEmulator:
    """Gathers one simulator's runs. `earlier` is its calibration's emulator, if it has one on the same times."""

    runner: Runner
    channels: tuple[str, ...]
    earlier: Emulator | None
    _rows: list[Floats] = field(default_factory=list)
    _curves: list[dict[str, Floats]] = field(default_factory=list)

    def run(self, rows: Floats) -> None:
        self._rows.append(rows)
        self._curves.append(self.runner.run(rows))

    def emulator(self, rng: np.random.Generator, *, refit: bool = True) -> Emulator:
        """For each channel the earlier surrogate or one fitted to all the runs, whichever errs less on the last batch.

        Its `error` is that which it showed there, out of sample.
        """
        rows = np.vstack(self._rows)
        curves = {name: np.vstack([batch[name] for batch in self._curves]) for name in self.channels}
        usable = ~np.isnan(curves[self.channels[0]][:, 0])
        if usable.sum() < FEWEST_RUNS:
            raise InputError(
                f"The simulator gave only {usable.sum()} usable runs of {len(rows)} under these conditions, too few to "
                "go by. Mend it, or allow more runs."
            )
        latest = (np.arange(len(rows)) >= len(rows) - len(self._rows[-1]))[usable]
        latest, channels = latest if latest.sum() >= FEWEST_RUNS else np.ones_like(latest), {}
        for name, each in curves.items():
            earlier, known = self.earlier and self.earlier.channels.get(name), (rows[usable], each[usable])
            rivals = [_tested(earlier, *(part[latest] for part in known))] if earlier else []
            if refit or not rivals:
                rivals.append(_fitted(self.runner.times, *known, latest, rng))
            channels[name] = min(rivals, key=lambda rival: rival.rms_error)
        region = failure_region.learn(rows, ~usable)
        cells = region.cells + (self.earlier.failure_region.cells if self.earlier else ())
        return Emulator(channels, failure_region.FailureRegion(cells, region.scattered))


def _tested(surrogate: ChannelSurrogate, rows: Floats, curves: Floats) -> ChannelSurrogate:
    basis, exact = surrogate.basis, surrogate.basis.project(curves)
    left_out = float(np.nanmean((curves - basis.curves(exact)) ** 2)) / basis.scale**2
    return surrogate.with_errors(exact - surrogate.coordinates(rows), left_out)


def _fitted(times: Floats, rows: Floats, curves: Floats, focus: Flags, rng: np.random.Generator) -> ChannelSurrogate:
    rows, curves, focus = rows[-CAPACITY:], curves[-CAPACITY:], focus[-CAPACITY:]
    basis = fit_basis(times, curves, rng)
    targets = basis.project(curves)
    process, errors = fit_gaussian_process(rows, targets, focus, tune_kernel(rows, targets, focus, rng))
    surrogate = ChannelSurrogate(ChannelFeatures(basis, len(basis)), basis, None, process, np.empty(0), np.empty(0))
    return surrogate.with_errors(
        errors[focus], float(np.nanmean((curves - basis.curves(targets)) ** 2)) / basis.scale**2
    )
