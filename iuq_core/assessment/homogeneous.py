"""A model's error from tests that are alike: each error is normal, with one unknown bias and scatter."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from iuq_core.arrays import Floats
from iuq_core.assessment.error_law import (
    LEVELS,
    ErrorFit,
    ErrorLaw,
    HeldOut,
    own_scatter,
    require_scatter,
    student_log_density,
)
from iuq_core.errors import InputError

FEWEST_TESTS = 3


def fit_homogeneous(errors: Floats, experimental: float = 0.0, weights: Floats | None = None) -> ErrorFit:
    """The posterior from n errors, under flat priors on the bias and on the logarithm of the scatter.

    With no `experimental` scatter to take out, the next error is mean + sd sqrt(1 + 1/n) T, with T Student's t on
    n - 1 degrees of freedom. Unequal `weights` (n,) put Kish's effective number of tests in the place of n.
    """
    if len(errors) < FEWEST_TESTS:
        raise InputError(f"Too few pairs: {len(errors)}, and a bias and a scatter need at least {FEWEST_TESTS}.")
    worth = np.ones(len(errors)) if weights is None else weights * weights.sum() / (weights @ weights)
    count, mean = worth.sum(), np.average(errors, weights=worth)
    sd = np.sqrt(worth @ (errors - mean) ** 2 / (count - 1))
    require_scatter(sd, errors)
    return ErrorFit(
        law=predictive_law(mean, sd, count - 1, 1 / count, experimental),
        bias=mean + sd / np.sqrt(count) * special.stdtrit(count - 1, LEVELS),
        scatter=own_scatter(sd * np.sqrt((count - 1) / special.chdtri(count - 1, LEVELS)), experimental),
        held_out=_held_out(errors, worth),
    )


def predictive_law(mean: float, sd: float, degrees: float, leverage: float, experimental: float) -> ErrorLaw:
    """The next error, where `sd` is an estimate on `degrees` of freedom and `mean` has the variance leverage sd^2."""
    if experimental == 0:
        return ErrorLaw.student(mean, sd * np.sqrt(1 + leverage), degrees)
    scores = np.linspace(-9, 5, 141)
    total = sd * np.sqrt(degrees / (2 * special.gammaincinv(degrees / 2, special.ndtr(scores))))
    scales = np.sqrt(own_scatter(total, experimental) ** 2 + leverage * total**2)
    return ErrorLaw(special.softmax(-0.5 * scores**2), np.full(len(scales), mean), scales, tail=float(degrees))


def without_each(errors: Floats, worth: Floats) -> tuple[Floats, Floats, Floats]:
    """For each of n tests, the location, scale and degrees of freedom of the Student t that the others give it."""
    total = worth.sum()
    offsets = errors - np.average(errors, weights=worth)
    squares, rest = worth @ offsets**2, total - worth
    count = rest**2 / (worth @ worth - worth**2)
    variance = np.maximum(squares - worth * total / rest * offsets**2, 1e-9 * squares) / rest * count / (count - 1)
    return errors - offsets * total / rest, np.sqrt(variance * (1 + 1 / count)), count - 1


def _held_out(errors: Floats, worth: Floats) -> HeldOut:
    location, scale, degrees = without_each(errors, worth)
    scores = (errors - location) / scale
    return HeldOut(student_log_density(scores, degrees) - np.log(scale), special.stdtr(degrees, scores), worth)


def bin_weights(measured: Floats) -> Floats:
    """n over the count in a test's bin, of ten equal bins from zero, so that every part of the range weighs alike."""
    edges = np.linspace(min(measured.min(), 0), measured.max(), 11)
    bins = np.searchsorted(edges[1:-1], measured)
    return len(measured) / np.bincount(bins)[bins]


@dataclass(frozen=True)
class NistStatistics:
    """A model's accuracy as the validation guide of NIST's Fire Dynamics Simulator states it."""

    bias: float
    """The mean ratio of the model's value to the true one."""
    model_scatter: float
    experimental_scatter: float


def nist_statistics(log_ratios: Floats, experimental: float, weights: Floats | None = None) -> NistStatistics:
    """From ln(predicted / measured) for n tests, and the experiments' stated relative standard deviation."""
    weights = np.ones(len(log_ratios)) if weights is None else weights
    mean = np.average(log_ratios, weights=weights)
    total = np.sqrt(weights @ (log_ratios - mean) ** 2 / (weights.sum() - 1))
    model = float(own_scatter(total, experimental))
    experimental = min(experimental, float(total / np.sqrt(2)))
    return NistStatistics(float(np.exp(mean + model**2 / 2 - experimental**2 / 2)), model, experimental)
