"""The distribution of the true value, from a likelihood and a prior, by quadrature."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.integrate import cumulative_trapezoid

from iuq_core.arrays import Floats
from iuq_core.assessment.distribution import Distribution, Stated
from iuq_core.assessment.error_law import ErrorLaw, from_error_scale, to_error_scale
from iuq_core.errors import InputError

_REACH = np.sinh(np.linspace(-17, 17, 3001))
"""Nodes in units of a width: dense at the centre, and reaching where even a Cauchy has only 1e-7 left."""


@dataclass(frozen=True)
class Likelihood:
    """Of the true value, on the scale of the errors."""

    log: Callable[[Floats], Floats]
    centre: float
    width: float
    """With `centre`, roughly where it lies."""
    decay: float
    """Far out it falls at least as fast as the distance to the power of minus this."""

    @classmethod
    def of(cls, estimate: float, law: ErrorLaw) -> Self:
        """Of one model's estimate, which is on the scale of the errors too."""
        return cls(lambda truth: law.log_density(estimate - truth), estimate - law.centre, law.width, law.tail + 1)

    def to_power(self, applicability: float) -> Self:
        """For a model that applies only in part: at 1 nothing changes, and at 0 it says nothing."""
        return replace(
            self, log=lambda truth: applicability * self.log(truth), decay=applicability and applicability * self.decay
        )

    def widened(self, factor: float, about: float) -> Self:
        return replace(self, log=lambda truth: self.log(about + (truth - about) / factor), width=self.width * factor)


def posterior(likelihood: Likelihood, multiplicative: bool = False, prior: Stated | None = None) -> Distribution:
    """In the quantity's own units. Without a `prior`, it is flat on the scale of the errors."""
    nodes = likelihood.centre + likelihood.width * _REACH
    if prior is None:
        if likelihood.decay < 2 - 1e-9:
            raise InputError(
                "The `applicability` leaves too little of the record to bound the quantity. State a `[prior]`: "
                "without one it must be above 0, and at least 2/n for a record of n tests or n groups."
            )
        return _integrated(likelihood.log, nodes, multiplicative)

    def log_density(truth: Floats) -> Floats:
        values = from_error_scale(truth, multiplicative)
        return likelihood.log(truth) + prior.log_density(values) + (np.log(values) if multiplicative else 0)

    support = prior.tabulated().values
    if multiplicative and support[-1] <= 0:
        raise InputError("The `prior` allows no value above zero, and multiplicative error allows no other.")
    support = to_error_scale(support[support > 0] if multiplicative else support, multiplicative)
    sliver = 1e-9 * (support[-1] - support[0])  # a bounded prior's density jumps at its ends
    ends = support[[0, -1], None] + [-sliver, sliver]
    nodes = nodes[np.abs(nodes) < 230] if multiplicative else nodes
    return _integrated(log_density, np.concatenate([nodes, support, ends.ravel()]), multiplicative)


def _integrated(log_density: Callable[[Floats], Floats], nodes: Floats, multiplicative: bool) -> Distribution:
    """Add nodes where the mass turns out to be, until no cell holds much of it."""
    nodes = np.unique(nodes)
    logs = log_density(nodes)
    for passes_left in reversed(range(12)):
        cumulative = cumulative_trapezoid(np.exp(logs - logs.max()), nodes, initial=0)
        cumulative /= cumulative[-1]
        masses = np.diff(cumulative)
        if masses.max() < 3e-3 or not passes_left:
            break
        cells = np.flatnonzero(masses > 1e-5)
        added = (nodes[cells, None] + np.diff(nodes)[cells, None] * np.arange(1, 4) / 4).ravel()
        nodes, first = np.unique(np.concatenate([nodes, added]), return_index=True)
        logs = np.concatenate([logs, log_density(added)])[first]
    held = slice(np.flatnonzero(cumulative > 0)[0] - 1, np.flatnonzero(cumulative < 1)[-1] + 2)
    return Distribution(from_error_scale(nodes[held], multiplicative), cumulative[held])
