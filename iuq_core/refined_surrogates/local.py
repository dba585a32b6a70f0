"""Refit one simulator's surrogates around the runs that refinement has made."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from iuq_core import failure_region
from iuq_core.arrays import Floats
from iuq_core.basis import Basis, fit_basis
from iuq_core.runs import RunBatch, Simulate
from iuq_core.ssae_features.learning import gather
from iuq_core.surrogates.dropout import dropout_surrogate
from iuq_core.surrogates.emulator import ChannelSurrogate, Emulator
from iuq_core.surrogates.gaussian_process import CAPACITY, Kernel, fit_gaussian_process, tune_kernel
from iuq_core.surrogates.training import TrainedSurrogates
from iuq_core.training_set import extremes, usable_runs

ANCHORS = 500
"""The design's runs that keep a refitted surrogate sound away from the new ones."""
MOST_LOCAL_RUNS = CAPACITY - ANCHORS
MOST_CHECKS = 100


class Workshop:
    """Holds one simulator's new runs and its emulator as it improves."""

    def __init__(self, trained: TrainedSurrogates, simulate: Simulate | None) -> None:
        self.emulator, self._trained, self._simulate = trained.emulator, trained, simulate
        design = trained.design
        checking = design.checking_runs - design.confirming_runs if simulate else 0
        self.checks = min(checking, MOST_CHECKS)
        self.left = design.refinement_runs + checking if simulate else 0
        self.made = self.failed = 0
        self._rows: list[Floats] = []
        self._failures: list[Floats] = []
        self._curves: list[dict[str, Floats]] = []
        self._kernels: dict[tuple[str, bool], Kernel] = {}

    @property
    def spendable(self) -> int:
        """The runs that are left for refinement, with a last check kept back. Fewer than ten are not worth a refit."""
        runs = min(self.left - self.checks, MOST_LOCAL_RUNS - self.made)
        return runs if runs >= 10 else 0

    def run(self, rows: Floats) -> tuple[Floats, dict[str, Floats]]:
        """Simulate the rows, and give those that succeeded with their curves."""
        assert self._simulate is not None
        curves = gather(self._simulate, rows)
        usable = usable_runs(extremes([RunBatch(curves)]), self._trained.design.limits)
        self.left, self.made, self.failed = (
            self.left - len(rows),
            self.made + len(rows),
            self.failed + int(sum(~usable)),
        )
        self._rows.append(rows[usable])
        self._failures.append(rows[~usable])
        if not usable.all():
            self._relearn_failures()
        self._curves.append({name: each[usable] for name, each in curves.items()})
        return self._rows[-1], self._curves[-1]

    def check(self, rows: Floats) -> float:
        """Run the real simulator at the rows, and let the error seen there be the surrogates'. Gives its growth."""
        rows, curves = self.run(rows)
        if not len(rows):
            return 1.0
        before = self.emulator.channels
        after = {name: _checked(each, rows, curves[name]) for name, each in before.items()}
        self.emulator = replace(self.emulator, channels=after)
        return max(after[name].rms_error / (each.rms_error + 1e-300) for name, each in before.items())

    def refit(self, rng: np.random.Generator) -> None:
        """Fit to all the new runs. The last batch shows the error, as it lies where the data now point."""
        rows, latest = np.vstack(self._rows)[-MOST_LOCAL_RUNS:], len(self._rows[-1])
        if latest < 5:
            return
        channels = {}
        for name, surrogate in self.emulator.channels.items():
            curves = np.vstack([batch[name] for batch in self._curves])[-MOST_LOCAL_RUNS:]
            varies = surrogate.basis.spread.any()
            channels[name] = self._refitted(name, rows, curves, latest, rng) if varies else surrogate
        self.emulator = Emulator(channels, self.emulator.failure_region)

    def _relearn_failures(self) -> None:
        design = self._trained.design
        rows = np.vstack([design.rows, *self._rows, *self._failures])
        failed = np.concatenate([~design.usable, np.arange(self.made) >= self.made - self.failed])
        self.emulator = replace(self.emulator, failure_region=failure_region.learn(rows, failed))

    def _refitted(
        self, name: str, rows: Floats, curves: Floats, latest: int, rng: np.random.Generator
    ) -> ChannelSurrogate:
        first, design = self._trained.emulator.channels[name], self._trained.design
        known = design.rows[design.usable][: len(self._trained.anchors[name])]
        nearest = np.argsort(cdist(known, rows[-latest:][:100]).min(axis=1), kind="stable")[:ANCHORS]
        anchors = self._trained.anchors[name][nearest]
        curves = _completed(first.features.basis, curves)
        basis = _local_basis(first.features.basis, anchors, curves, rng)
        matrix, offset = first.features.basis.change_to(basis)
        coordinates = basis.project(curves)
        left_out = _mean_square(curves[-latest:] - basis.curves(coordinates[-latest:])) / basis.scale**2
        every, targets = np.vstack([known[nearest], rows]), np.vstack([anchors @ matrix + offset, coordinates])
        focus = np.arange(len(every)) >= len(anchors)
        bases = [replace(first, basis=basis, network=None, process=None)]
        if self._trained.dropout:
            held = np.isin(np.arange(len(every)), np.arange(len(every) - latest, len(every), 4))
            surrogate, errors, _ = dropout_surrogate(bases[0], every, targets, held, rng)
            return surrogate.with_errors(errors, left_out)
        if first.network:
            bases.append(replace(bases[0], network=first.network.followed_by(*first.basis.change_to(basis))))
        candidates = []
        for base in bases:
            wanted = targets - base.coordinates(every) if base.network else targets
            key = name, base.network is None
            start = self._kernels.get(key, first.process.kernel if first.process else None)
            self._kernels[key] = tune_kernel(every, wanted, focus, rng, start, 20)
            process, errors = fit_gaussian_process(every, wanted, focus, self._kernels[key])
            candidates.append(replace(base, process=process).with_errors(errors[-latest:], left_out))
        return min(candidates, key=lambda each: each.rms_error)


def _completed(wide: Basis, curves: Floats) -> Floats:
    """Curves that end early get the design's ending. The new runs may all end early, and so have none to go by."""
    missing = np.isnan(curves)
    return np.where(missing, wide.curves(wide.project(curves)), curves) if missing.any() else curves


def _local_basis(wide: Basis, anchors: Floats, curves: Floats, rng: np.random.Generator) -> Basis:
    """Principal components of the new curves, with a faint trace of the anchors' so that it can still span them."""
    sample, centre = curves[:: 1 + len(curves) // 600], curves.mean(axis=0)
    apart = wide.curves(anchors[:: 1 + len(anchors) // 150]) - centre
    size = 0.05 * np.sqrt(_mean_square(sample - centre)) + 1e-6 * wide.scale
    faint = centre + apart * size / np.sqrt(np.mean(apart**2, axis=1, keepdims=True)).clip(size)
    return fit_basis(wide.times, np.vstack([sample, faint]), rng)


def _checked(surrogate: ChannelSurrogate, rows: Floats, curves: Floats) -> ChannelSurrogate:
    """The surrogate with the error seen here. A few runs can miss large errors, so its earlier one counts as five."""
    basis = surrogate.basis
    differences = np.nan_to_num(curves - surrogate.curves(rows)) / basis.scale
    errors = differences @ basis.shapes.T / len(basis.times)
    left_out = max(np.mean(differences**2) - np.sum(errors**2) / len(rows), 0.0)
    seen = errors.T @ errors / len(rows) + left_out / len(basis) * np.eye(len(basis))
    return replace(surrogate, error=(len(rows) * seen + 5 * surrogate.error) / (len(rows) + 5))


def _mean_square(values: Floats) -> float:
    return float(np.mean(values**2))
