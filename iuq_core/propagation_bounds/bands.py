"""Carry every epistemic point's distribution and discrepancy through the surrogates, and bound the curves."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri, stdtrit

from iuq_core.arrays import Floats, Integers
from iuq_core.basis import Basis
from iuq_core.discrepancy_nets.discrepancy import ChannelDiscrepancy
from iuq_core.discrepancy_nets.features import MEMBERS
from iuq_core.model import CalibratedModel
from iuq_core.progress import Progress, silent
from iuq_core.sampling import sobol

MOST_KNOTS = 500
POINTWISE_RISK = 0.9
"""The share of `1 - confidence` that a pointwise band spends. The rest is held back for the distribution's shape."""
CURVE_RISK = 0.5
_VALUES_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Band:
    """One channel of one experiment, at the `times` of its surrogate, in the user's units."""

    experiment: str
    channel: str
    times: Floats
    lower: Floats
    """With `upper`, holds one sample of a new measurement at the confidence."""
    upper: Floats
    curve_lower: Floats
    """With `curve_upper`, holds every sample of a new measurement at the confidence."""
    curve_upper: Floats
    minimum: Floats
    """With `maximum`, the extremes of all the propagated curves, without noise."""
    maximum: Floats
    mean: Floats
    """At point 0."""
    failing_share: float
    """The greatest share of specimens, over the points, that lies where the simulator fails."""


@dataclass(frozen=True)
class Bounds:
    model: CalibratedModel
    bands: tuple[Band, ...]
    samples: Floats
    """The aleatory inputs that were propagated (points, samples, aleatory), in unit coordinates."""


def propagate(model: CalibratedModel, count: int, rng: np.random.Generator, progress: Progress = silent) -> Bounds:
    """Bands for each experiment's channels over its own conditions, from `count` specimens at each point."""
    samples = np.stack([each.sample(count, rng) for each in model.fits.distributions])
    bands = []
    for done, discrepancy in enumerate(model.discrepancies):
        progress("propagating", done, len(model.discrepancies))
        bands.append(band_of(model, discrepancy, samples, discrepancy.conditions, rng))
    progress("propagating", 1, 1)
    return Bounds(model, tuple(bands), samples)


def band_of(
    model: CalibratedModel,
    discrepancy: ChannelDiscrepancy,
    samples: Floats,
    conditions: Floats,
    rng: np.random.Generator,
) -> Band:
    """The union over the points of each one's bands, for its samples under conditions (k, conditions) in turn."""
    surrogate, failures = model.surrogate_of(discrepancy), model.emulators[discrepancy.simulator].failure_region
    times = surrogate.basis.times
    knots = _knots(surrogate.basis, surrogate.coordinates(model.rows(0, samples[0, :40], conditions)))
    shapes = surrogate.basis.scale * surrogate.basis.shapes[:, knots]
    unsure = np.sum(shapes * (surrogate.error @ shapes), axis=0)
    chance = _Chance.draw(discrepancy, model.fits.effective_specimens, samples.shape[1], rng)
    edges, means, failing = [], [], 0.0
    for point, aleatory in enumerate(samples):
        rows = model.rows(point, aleatory, conditions)
        parts = np.array_split(model.without_epistemic(rows), MEMBERS)
        terms = np.vstack([discrepancy.terms(point, part, member) for member, part in enumerate(parts)])
        factors = np.hstack([surrogate.coordinates(rows), terms])
        table = np.vstack([shapes, discrepancy.shapes_at(point, times[knots])])
        means.append(surrogate.basis.mean[knots] + factors.mean(axis=0) @ table)
        share = float(failures.probability(rows).mean()) if failures.cells else 0.0
        curves = _Curves(
            means[-1], table, factors - factors.mean(axis=0), discrepancy.leftover_at(point, times[knots]), unsure
        )
        edges.append(means[-1] + _edges(curves, discrepancy, chance, 1 - model.confidence, share))
        failing = max(failing, share)
    lows, highs = np.min(edges, axis=0)[0::2], np.max(edges, axis=0)[1::2]
    lower, curve_lower, minimum, upper, curve_upper, maximum, mean = (
        np.interp(times, times[knots], each) for each in (*lows, *highs, means[0])
    )
    return Band(
        discrepancy.experiment,
        discrepancy.channel,
        times,
        lower,
        upper,
        curve_lower,
        curve_upper,
        minimum,
        maximum,
        mean,
        failing,
    )


@dataclass(frozen=True)
class _Chance:
    """For each propagated specimen, what is drawn besides its inputs."""

    stretch: Floats
    """How much wider the population may be than the few specimens showed: it makes a normal a predictive t."""
    normal: Floats
    like: Integers
    """The measured specimen whose noise and leftover it takes."""

    @classmethod
    def draw(cls, discrepancy: ChannelDiscrepancy, specimens: float, count: int, rng: np.random.Generator) -> "_Chance":
        specimens = max(specimens, len(discrepancy.conditions), 2.0)
        first, second, third = sobol(count, 3, rng).clip(1e-9, 1 - 1e-9).T
        stretch = np.sqrt((1 + 1 / specimens) * (specimens - 1) / chdtri(specimens - 1, first))
        return cls(stretch, ndtri(second), (third * len(discrepancy.conditions)).astype(int))


@dataclass(frozen=True)
class _Curves:
    """One point's curves at the knots are `mean + factors @ table`, with variances `leftover` and `unsure` besides."""

    mean: Floats
    table: Floats
    factors: Floats
    leftover: Floats
    unsure: Floats


def _edges(curves: _Curves, discrepancy: ChannelDiscrepancy, chance: _Chance, risk: float, failing: float) -> Floats:
    """The edges (6, knots) of the pointwise band, the whole-curve band and the extremes, about the mean.

    Specimens in the simulator's failing region may lie on either side, so each tail has that much less to spend.
    """
    noise, unit, count = discrepancy.noise, discrepancy.scale, len(curves.factors)
    factors = curves.factors.T.astype(np.float32)
    stretch, normal = chance.stretch.astype(np.float32), chance.normal.astype(np.float32)
    variances, ratios = noise.variance[chance.like] / unit**2, discrepancy.leftover_ratios[chance.like]
    tail = max(POINTWISE_RISK * risk / 2 - failing, 0.0)
    ranks = np.round(np.array([tail, 1 - tail]) * (count + 1) - 1).astype(int).clip(0, count - 1)
    edges, farthest = np.empty((6, len(curves.mean))), np.zeros(count, dtype=np.float32)
    step = max(_VALUES_AT_ONCE // count, 1)
    for part in (slice(start, start + step) for start in range(0, len(curves.mean), step)):
        offsets = (curves.table[:, part].T / unit).astype(np.float32) @ factors
        edges[4, part], edges[5, part] = offsets.min(axis=1), offsets.max(axis=1)
        profile = noise.profile(curves.mean[part, None] + unit * offsets) if noise.floor < 1 else 1.0
        parts = np.column_stack([curves.leftover[part], curves.unsure[part]]) / unit**2
        scatter = np.sqrt(profile * variances + parts @ np.vstack([ratios, np.ones(count)]), dtype=np.float32)
        edges[:2, part] = np.sort((offsets + scatter * normal) * stretch, axis=1)[:, ranks].T
        below, above = np.abs(edges[:2, part, None]).astype(np.float32) + 1e-20
        farthest = np.maximum(farthest, np.maximum(offsets / above, offsets / -below).max(axis=0))
    edges *= unit
    # A whole curve stays in if its smooth part and the largest of its samples' noise do, which seldom peak together.
    spend = CURVE_RISK * risk
    smooth = edges[:2] * np.quantile(farthest * stretch, 1 - max(spend - failing, 0.0))
    sigmas = stdtrit(10 * len(noise.variance), 1 - spend / (2 * discrepancy.samples))
    rough = np.quantile(noise.variance, 0.9) * noise.profile(np.abs(curves.mean) + np.abs(smooth))
    rough = rough + np.quantile(discrepancy.leftover_ratios, 0.9) * curves.leftover + curves.unsure
    edges[2:4] = np.array([[-1], [1]]) * np.maximum(np.sqrt(smooth**2 + sigmas**2 * rough), np.abs(edges[:2]))
    return edges


def _knots(basis: Basis, coordinates: Floats) -> Integers:
    """The times at which bands are computed: all of a short grid, and of a long one more where curves bend."""
    if len(basis.times) <= MOST_KNOTS:
        return np.arange(len(basis.times))
    steps = np.diff(basis.times) / np.ptp(basis.times)
    slopes = np.diff(basis.curves(coordinates), axis=1) / steps
    need = np.sqrt(np.abs(np.diff(slopes, axis=1)).max(axis=0) * (steps[1:] + steps[:-1]))
    along = np.cumsum(np.pad(need, 1) + 0.3 * need.mean() + 1e-300)
    return np.unique([0, *np.searchsorted(along, np.linspace(0, along[-1], MOST_KNOTS - 1)[:-1]), len(along) - 1])
