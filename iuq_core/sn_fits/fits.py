"""Fit the aleatory distribution at every epistemic point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.inputs import Box
from iuq_core.progress import Progress, silent
from iuq_core.sn_fits.deconvolution import Estimates
from iuq_core.sn_fits.mixture import Mixture
from iuq_core.sn_fits.moments import Moments, moments_of
from iuq_core.sn_fits.shape import choose_shape, fit_shape
from iuq_core.sn_fits.sliced_normal import closed_form, monomials


@dataclass(frozen=True)
class Fits:
    distributions: tuple[Mixture, ...]
    """One for each epistemic point."""
    moments: Moments
    """Those at point 0, with intervals that hold over all points."""
    specimens: int

    @property
    def effective_specimens(self) -> float:
        """The fewest specimens that stand behind any input about which the curves say something."""
        information = self.moments.information
        return float(information[information > 0.2 * self.specimens].min(initial=self.specimens))


def fit_distributions(
    estimates: Sequence[Estimates],
    box: Box,
    confidence: float,
    shifts: tuple[Floats, Floats],
    rng: np.random.Generator,
    *,
    degree: int | None = None,
    paper: bool = False,
    progress: Progress = silent,
) -> Fits:
    """Fit the estimates at each point: by the `paper`'s closed form, or by likelihood in a shape chosen at point 0."""
    shape = None if paper else choose_shape(estimates[0], degree, rng)
    distributions, moments = [], []
    for done, each in enumerate(estimates):
        progress("fitting distributions", done, len(estimates))
        distributions.append(fit_shape(each, shape, rng) if shape else _closed_form(each.values, degree or 2, rng))
        moments.append(moments_of(distributions[-1], each, box, confidence, shifts, rng))
    progress("fitting distributions", len(estimates), len(estimates))
    means, sds = _hull([each.mean_interval for each in moments]), _hull([each.sd_interval for each in moments])
    return Fits(tuple(distributions), replace(moments[0], mean_interval=means, sd_interval=sds), len(estimates[0]))


def _closed_form(points: Floats, degree: int, rng: np.random.Generator) -> Mixture:
    """The degree is lowered until there are more specimens than monomials, without which the form does not exist."""
    while degree > 1 and len(monomials(points.shape[1], degree)) + 2 > len(points):
        degree -= 1
    return Mixture(np.ones(1), (closed_form(points, degree).normalised(rng),))


def _hull(intervals: list[Floats]) -> Floats:
    return np.array([np.min(intervals, axis=(0, 1)), np.max(intervals, axis=(0, 1))])
