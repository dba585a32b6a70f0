"""Split a channel's residuals into rough noise, which averages out along a curve, and smooth misfit."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Flags, Floats
from iuq_core.dataset import Curves

PRIOR_SAMPLES = 30
"""A specimen's own noise is pooled with this many samples' worth of the experiment's."""
_FLOORS = (3e-2, 1e-2, 1e-3, 1e-4)
_LEAST = 1e-7
"""Noise is never taken as less than this share of the channel's scale, which rounding alone can reach."""


@dataclass(frozen=True)
class Noise:
    """One channel of one experiment, in the user's units. Arrays have an entry a specimen."""

    variance: Floats
    """Of the noise, at a value of typical size."""
    smooth: Floats
    """The mean square of the residual beyond noise: model error, and noise with a long memory."""
    misfit: Floats
    """The mean square of the whole residual."""
    floor: float = 1.0
    """The share of the variance that is left at a value of zero: 1 for constant noise."""
    typical: float = 1.0
    """The mean square of the values."""
    known: bool = True
    """False where the specimens' own inputs take up every sample, so that nothing is left to show the noise."""

    @property
    def kind(self) -> str:
        return "constant" if self.floor == 1 else "proportional"

    def hopeless(self, scale: float) -> bool:
        """Whether the model matches the typical curve little better than a flat line does."""
        return bool(np.median(self.smooth) > (0.7 * scale) ** 2 or np.median(self.misfit) > (1.2 * scale) ** 2)

    def profile(self, values: Floats) -> Floats:
        """The variance at these values, as a multiple of `variance`."""
        return self.floor + (1 - self.floor) / self.typical * values**2


def assumed_noise(specimens: int, scale: float) -> Noise:
    """What to weigh by before anything is fitted: a misfit of 1% of the channel's scale."""
    misfit = np.full(specimens, (0.01 * scale) ** 2)
    return Noise(np.full(specimens, (_LEAST * scale) ** 2), misfit, misfit)


def estimate_noise(
    curves: Curves, modelled: Floats, fitted: Floats, sound: Flags, scale: float, kind: str | None
) -> Noise:
    """Judge the noise by the second differences of the residuals, which smooth misfit hardly touches.

    `modelled` is laid out as `curves.values`. `fitted` is the number of inputs that each specimen's samples have paid
    for, and only `sound` specimens are pooled. Without a `kind`, noise is proportional where that is far more likely.
    """
    samples = np.diff(curves.starts)
    owner = np.repeat(np.arange(len(curves)), samples)
    residuals = curves.values - modelled
    inner = np.flatnonzero(owner[2:] == owner[:-2])
    roughness = np.diff(residuals, 2)[inner] ** 2 / 6
    typical = max(float(np.sum(modelled[sound[owner]] ** 2) / max(samples[sound].sum(), 1)), (_LEAST * scale) ** 2)
    relative = modelled**2 / typical
    nearby = (relative[inner] + 4 * relative[inner + 1] + relative[inner + 2]) / 6
    pooled = sound[owner[inner]]
    floor = 1.0 if kind == "constant" else _floor(roughness[pooled], nearby[pooled], forced=kind is not None)

    def totals(values: Floats, where: Floats = owner) -> Floats:
        return np.bincount(where, values, minlength=len(curves))

    profile = floor + (1 - floor) * relative
    free = np.maximum(samples - fitted, 0.01 * samples) + 1e-9
    whole = totals(residuals**2 / profile)
    rough = totals(roughness / (floor + (1 - floor) * nearby), owner[inner]) * samples / np.maximum(samples - 2, 1)
    rough = np.where(samples > 4, rough, whole)
    # Taking the lesser specimen by specimen would bias short curves low.
    sums = rough if rough[sound].sum() < whole[sound].sum() else whole
    common = max(sums[sound].sum() / (free[sound].sum() + 1e-9), (_LEAST * scale) ** 2)
    variance = (sums + PRIOR_SAMPLES * common) / (free + PRIOR_SAMPLES)
    squares = totals(residuals**2)
    beyond = (squares - sums * squares / np.maximum(whole, 1e-300)) / free
    chance = 2 * common / np.sqrt(max(samples[sound].sum(), 1))
    shared = max(float(np.average(beyond[sound], weights=free[sound])) - chance, 0.0) if sound.any() else 0.0
    own = np.maximum(beyond - 3 * variance / np.sqrt(free), 0.0)
    smooth, known = (shared + np.maximum(own, shared / 2)) / 2, bool(np.sum((samples - fitted)[sound]) >= 1)
    return Noise(variance, smooth, squares / np.maximum(samples, 1), floor, typical, known)


def _floor(roughness: Floats, relative: Floats, *, forced: bool) -> float:
    """The likeliest floor of proportional noise, or 1 unless that is `forced` or clearly beats constant noise."""
    stride = 1 + len(roughness) // 50_000
    roughness, relative = roughness[::stride], relative[::stride]
    if not roughness.any():
        return _FLOORS[0] if forced else 1.0

    def deviance(floor: float) -> float:
        profile = floor + (1 - floor) * relative
        return float(np.mean(np.log(profile)) + np.log(np.mean(roughness / profile)))

    best = min(_FLOORS, key=deviance)
    return best if forced or deviance(1.0) - deviance(best) > 0.02 + 40 / len(roughness) else 1.0
