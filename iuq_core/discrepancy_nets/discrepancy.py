"""One channel's discrepancy along time, and the scatter that is left about the corrected model."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from iuq_core.arrays import Flags, Floats
from iuq_core.comparison.noise import Noise
from iuq_core.discrepancy_nets.features import FeatureNets, fit_feature_nets
from iuq_core.progress import Progress, silent
from iuq_core.retrievals.residuals import Residuals
from iuq_core.retrievals.retrieval import Retrievals


@dataclass(frozen=True)
class ChannelDiscrepancy:
    """One channel of one experiment. A measurement is the model, plus `curves`, plus noise and a leftover."""

    experiment: str
    simulator: str
    channel: str
    conditions: Floats
    """Those of the experiment's specimens, in unit coordinates."""
    nets: FeatureNets
    times: Floats
    shapes: Floats
    """The discrepancy at `times` is a one and the features' discrepancies, times this (points, 1 + features, times)."""
    leftover: Floats
    """The variance (points, times) that neither the discrepancy nor noise explains."""
    leftover_ratios: Floats
    """Each specimen's mean square leftover, over the mean of all."""
    noise: Noise
    """With a `variance` for each of the same specimens."""
    samples: int
    """In the longest curve."""
    scale: float
    misfit: float
    """The RMS of the measurements about the model at point 0, noise aside, over `scale`."""

    def terms(self, point: int, rows: Floats, member: int | None = None) -> Floats:
        """The factors (n, 1 + features) of `shapes_at`, for rows (n, inputs) of aleatory inputs and conditions."""
        return np.pad(self.nets.predict(point, rows, member), [(0, 0), (1, 0)], constant_values=1.0)

    def shapes_at(self, point: int, times: Floats) -> Floats:
        """Outside the measured span, the nearest measured time stands in."""
        return np.array([np.interp(times, self.times, shape) for shape in self.shapes[point]])

    def curves(self, point: int, rows: Floats, times: Floats, member: int | None = None) -> Floats:
        """The discrepancy (n, times) in the user's units, by one member or the mean of all."""
        return self.terms(point, rows, member) @ self.shapes_at(point, times)

    def leftover_at(self, point: int, times: Floats) -> Floats:
        return np.interp(times, self.times, self.leftover[point])


@dataclass(frozen=True)
class Discrepancies:
    channels: tuple[ChannelDiscrepancy, ...]


def fit_discrepancies(
    retrievals: Retrievals,
    rng: np.random.Generator,
    *,
    paper: bool = False,
    dropout: bool = False,
    progress: Progress = silent,
) -> Discrepancies:
    """Learn from the specimens that are not outliers."""
    channels = []
    for done, residuals in enumerate(retrievals.residuals):
        progress("training discrepancy nets", done, len(retrievals.residuals))
        sound = ~retrievals.outliers[residuals.specimens] & (residuals.samples > 0)
        if sound.any():
            channels.append(_channel(retrievals, residuals, sound, rng, paper, dropout))
    progress("training discrepancy nets", 1, 1)
    return Discrepancies(tuple(channels))


def _channel(
    retrievals: Retrievals, residuals: Residuals, sound: Flags, rng: np.random.Generator, paper: bool, dropout: bool
) -> ChannelDiscrepancy:
    specimens, noise = residuals.specimens[sound], residuals.noise
    conditions = retrievals.conditions[specimens]
    rows = np.stack([np.hstack([inputs[specimens], conditions]) for inputs in retrievals.inputs])
    nets, unseen = fit_feature_nets(
        rows, residuals.measured[:, sound], residuals.modelled[:, sound], rng, paper=paper, dropout=dropout
    )
    present, cell_noise = residuals.counts[sound] > 0, residuals.cell_noise[sound]
    shapes, errors = zip(
        *(_along_time(x, y[sound], present) for x, y in zip(unseen, residuals.cells, strict=True)), strict=True
    )
    excess = (np.square(errors) - cell_noise) * present
    seen, within = present.sum(axis=0), max(float(residuals.within[sound].mean()), 0.0)
    # Few specimens leave a cell's variance uncertain, so it is pooled with its neighbours' up to about 60 values.
    span = 1 + 2 * min(int(30 / seen.mean()), len(seen) // 8)
    leftover = uniform_filter1d(excess.sum(axis=1), span) / uniform_filter1d(seen.astype(float), span).clip(1e-9)
    squares = np.sum(np.square(errors[0]) * present, axis=1) / present.sum(axis=1)
    beyond = (
        (squares - np.sum(cell_noise * present, axis=1) / present.sum(axis=1)).clip(0) + within + 0.1 * squares.mean()
    )
    return ChannelDiscrepancy(
        experiment=residuals.experiment,
        simulator=retrievals.simulator_of(residuals.experiment),
        channel=residuals.channel,
        conditions=conditions,
        nets=nets,
        times=residuals.times,
        shapes=np.array(shapes),
        leftover=leftover.clip(0) + within,
        leftover_ratios=(beyond + 1e-300) / (beyond.mean() + 1e-300),
        noise=Noise(noise.variance[sound], noise.smooth[sound], noise.misfit[sound], noise.floor, noise.typical),
        samples=int(residuals.samples[sound].max()),
        scale=residuals.scale,
        misfit=float(np.sqrt(noise.smooth[sound].mean()) / residuals.scale),
    )


def _along_time(predicted: Floats, cells: Floats, present: Flags) -> tuple[Floats, Floats]:
    """Regress each cell's residuals (n, cells) on the features' predicted discrepancies (n, features).

    Of no correction, a mean curve and the full regression, a richer one is kept only if it is clearly better with each
    specimen left out. Returns the shapes (1 + features, cells) and those left-out errors (n, cells).
    """
    terms = np.pad(predicted, [(0, 0), (1, 0)], constant_values=1.0)
    best, errors = np.zeros((terms.shape[1], cells.shape[1])), cells
    for used in ([0], np.flatnonzero(terms.any(axis=0))):
        shapes = np.zeros_like(best)
        shapes[used], rival = _ridge(terms[:, used], cells, present)
        gains = np.sum((errors**2 - rival**2) * present, axis=1)
        if len(gains) > 2 and gains.mean() > 1.5 * gains.std() / np.sqrt(len(gains) - 1):
            best, errors = shapes, rival
    return best, errors


def _ridge(terms: Floats, cells: Floats, present: Flags) -> tuple[Floats, Floats]:
    """Coefficients (terms, cells) and leave-one-out errors (n, cells), under a ridge of one specimen's weight."""
    size = np.sqrt(np.mean(terms**2, axis=0))
    terms, weights = terms / size, present.T[:1] if present.all() else present.T
    ridge = np.diag(np.append(0.1, np.ones(len(size) - 1)))
    solved = np.linalg.solve(terms.T @ (weights[..., None] * terms) + ridge, terms.T) * weights[:, None]
    coefficients = (solved @ cells.T[..., None])[..., 0].T
    return coefficients / size[:, None], (cells - terms @ coefficients) / (1 - np.sum(solved * terms.T, axis=1).T)
