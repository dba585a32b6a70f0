"""Means and standard deviations in the user's units, with intervals for what few specimens leave unknown."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, stdtrit

from iuq_core.arrays import Floats
from iuq_core.inputs import Box
from iuq_core.sn_fits.deconvolution import Estimates
from iuq_core.sn_fits.mixture import Mixture

BLIND = 0.02
"""An input with this share in a direction to which no curve responds is not identified."""
TAIL_DOUBT = 1.0
"""Kurtosis added to what a sample shows, since a small one rarely holds the tail that would reveal it."""


@dataclass(frozen=True)
class Moments:
    """An entry an aleatory input. Intervals are (2, inputs), and all of them hold together at the confidence."""

    mean: Floats
    sd: Floats
    mean_interval: Floats
    sd_interval: Floats
    information: Floats
    """What the curves are worth, in specimens whose input is known exactly."""


def moments_of(
    distribution: Mixture,
    estimates: Estimates,
    box: Box,
    confidence: float,
    shifts: tuple[Floats, Floats],
    rng: np.random.Generator,
) -> Moments:
    """`shifts` are how far model error may have moved the mean and the standard deviation, in unit coordinates."""
    points, weights = distribution.quadrature(rng)
    count, mean = len(estimates), weights @ points
    offsets = points - mean
    covariance = offsets.T @ (weights[:, None] * offsets)
    variance = np.diag(covariance)
    mean_variance = np.diag(np.linalg.inv(np.linalg.inv(covariance + estimates.errors).mean(axis=0))) / count
    mean_variance = np.where(np.asarray(estimates.blind) > BLIND, 1e3, mean_variance)
    reliability, sd = np.minimum(variance / mean_variance / count, 1.0), np.sqrt(variance)
    tail = (1 - confidence ** (1 / (2 * len(box)))) / 2
    standard = (estimates.values - mean) / np.sqrt(variance + np.diagonal(estimates.errors, axis1=1, axis2=2))
    excess = np.maximum(np.mean(standard**4, axis=0) - 3, 0.0) + TAIL_DOUBT
    freedom = np.maximum(2 * max(count - 1, 0.5) / (excess + 2 / reliability**2), 0.05)
    reach = np.hypot(stdtrit(max(count - 1, 0.5), 1 - tail) * np.sqrt(mean_variance), shifts[0])
    sds = sd * np.sqrt(freedom / chdtri(freedom, np.array([[tail], [1 - tail]])).clip(1e-12))
    sds = np.clip(sd + np.array([[-1], [1]]) * np.hypot(sds - sd, shifts[1]), 0.0, 0.5)
    means = np.clip(mean + np.array([[-1], [1]]) * reach, 0.0, 1.0)

    def in_units(centre: Floats, spread: Floats) -> Floats:
        values = box.from_unit(centre + offsets * spread / sd)
        return np.array([average := weights @ values, np.sqrt(weights @ (values - average) ** 2)])

    found = in_units(mean, sd)
    corners = np.array([found, *(in_units(centre, spread) for centre in means for spread in sds)])
    intervals = np.array([corners.min(axis=0), corners.max(axis=0)])
    # On an even scale the intervals map exactly, and the bounds must not clip them.
    even, span = ~np.array(box.log), np.subtract(box.upper, box.lower)
    mean_interval = np.where(even, box.from_unit(means), intervals[:, 0])
    return Moments(found[0], found[1], mean_interval, np.where(even, sds * span, intervals[:, 1]), count * reliability)
