"""From drawn margins to confidence limits on the share of the real population that exceeds a level."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

from iuq_core.arrays import Floats

_TAIL = np.array([0.5, 2.0])
"""The normal scores between which the tail's scale is read."""
_TAIL_LENGTH = 1.25
"""The standard deviations in which the unseen tail falls by a factor of e, before its own sampling error is added.
An exponential population has 1."""


@dataclass(frozen=True)
class Exceedance:
    """Margins (places, draws), each row in order, with all systematic doubts taken one way and then the other."""

    low: Floats
    high: Floats
    seen_low: Floats
    """The same for the measured specimens (places, specimens). It has no columns where their inputs are too unsure."""
    seen_high: Floats
    specimens: float
    """What the measurements are worth for this margin."""
    undecided: float = 0.0
    """The share of the population for which the simulator gives no answer."""
    rare: float = 0.0
    """The share that exceeds zero at the worst place, where the draws are too few to show it."""

    def moved(self, down: Floats | float, up: Floats | float) -> Self:
        """With the low margins lowered and the high ones raised, by one amount or one for each place (places, 1)."""
        return replace(
            self, low=self.low - down, high=self.high + up, seen_low=self.seen_low - down, seen_high=self.seen_high + up
        )

    def bounds(self, confidence: float, levels: Floats | None = None) -> Floats:
        """The lower and upper limits (2, levels) over all places, for each level of the margin, by default zero."""
        risk, rare = (1 - confidence) / 2, self.rare if levels is None else 0.0
        levels = np.zeros(1) if levels is None else levels
        upper = _upper_limit(self.high, self.seen_high, levels, self.specimens, risk, rare)
        lower = 1 - _upper_limit(-self.low[:, ::-1], -self.seen_low[:, ::-1], -levels, self.specimens, risk, 0.0)
        # A lower limit below one draw's share says more than the draws know.
        lower = np.where(lower < 1 / self.low.shape[1], 0.0, lower)
        return np.clip([lower - self.undecided, upper + self.undecided], 0.0, 1.0)


def share_above(ordered: Floats, levels: Floats) -> Floats:
    """The share of values in order that lies above each level, continuous between the values."""
    return np.interp(
        levels, ordered, np.linspace(1 - 0.5 / len(ordered), 0.5 / len(ordered), len(ordered)), 1.0, 0.0
    ) * (levels < ordered[-1])


def _upper_limit(drawn: Floats, seen: Floats, levels: Floats, specimens: float, risk: float, rare: float) -> Floats:
    """Clopper and Pearson's limit for the fitted share, as though the specimens had shown it, which assumes no shape.

    That limit never falls below about 4 / specimens. Past the level that one specimen in all would reach, it is let
    fall as an exponential tail does, which is far slower than the fitted distribution's own. Measured specimens that
    exceed the level count too, in case the fit has missed them.
    """
    fitted = np.max([share_above(each, levels) for each in drawn], axis=0)
    fitted = np.maximum(fitted, rare)
    limit = _binomial_limit(fitted * specimens, specimens, risk)
    near, far = drawn[:, (ndtr(_TAIL) * (drawn.shape[1] - 1)).astype(int)].T[..., None]
    scale = np.maximum((far - near) / np.ptp(_TAIL), 1e-12 * np.abs(far) + 1e-100)
    score = np.minimum(np.min(_TAIL[1] + (levels - far) / scale, axis=0), -ndtri(fitted.clip(1e-300)))
    reach = max(-ndtri(min(1 / specimens, 0.5)), 0.5)
    rate = 1 / (_TAIL_LENGTH - 2 * ndtri(risk) / np.sqrt(specimens))
    limit = np.minimum(
        limit, _binomial_limit(np.ones(1), specimens, risk) * np.exp(-rate * (score - reach).clip(0)) + (score < reach)
    )
    if not seen.size:
        return limit
    shown = np.max([1 - np.searchsorted(each, levels, side="right") / len(each) for each in seen], axis=0) * specimens
    return np.maximum(limit, np.minimum(shown, 1.0) * _binomial_limit(shown - 0.5, specimens, risk))


def _binomial_limit(count: Floats, trials: float, risk: float) -> Floats:
    return np.where(count < trials, betaincinv(count + 1, np.maximum(trials - count, 1e-9), 1 - risk), 1.0)
