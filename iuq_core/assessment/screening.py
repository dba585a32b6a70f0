"""What in a record of n tests is no measurement, or speaks against treating the tests as alike and independent."""

import numpy as np
from scipy import special

from iuq_core.arrays import Flags, Floats
from iuq_core.assessment.homogeneous import without_each

SIGNIFICANCE = 0.01

_ABSURD_RATIO = np.log(1e5)
_CODES_FOR_NONE = (-99, -99.9, *(sign * code for sign in (-1, 1) for code in (999, 999.9, 9999, 99999, 999999)))


def placeholders(measured: Floats, predicted: Floats, multiplicative: bool) -> Flags:
    """The tests in which a value stands for "none" or "zero", as 1e-12 or -999 often does.

    Data may span any number of decades, so a value is judged by its partner: either the pair's error is absurd too,
    or both hold the same number, far from all the others.
    """
    pairs = np.array([measured, predicted])
    scaled = np.log(pairs) if multiplicative else pairs
    errors = scaled[1] - scaled[0]
    usual = errors[np.argsort(np.abs(errors))[(len(errors) - 1) // 4]]
    distance = np.abs(errors - usual)
    coded = (np.isin(pairs, _CODES_FOR_NONE) | (np.abs(pairs) >= 1e20)).any(axis=0)
    suspect = coded | (errors == 0) if multiplicative else coded
    found = distance > (max(_ABSURD_RATIO, 15 * np.quantile(distance, 0.25)) if multiplicative else 1e100)
    if (~suspect).sum() > 1:
        others = scaled[:, ~suspect]
        gap = np.maximum(others.min() - scaled[0], scaled[0] - others.max())
        apart = gap > (_ABSURD_RATIO if multiplicative else 3 * np.ptp(others))
        found |= np.where(errors == 0, suspect & apart, coded & (distance > 5 * distance[~suspect].max()))
    return found


def outliers(errors: Floats) -> Flags:
    """The tests that the others make less likely than chance allows among so many.

    Among fewer than five there are none, since two or three rounded values may well be equal.
    """
    if len(errors) < 5:
        return np.zeros(len(errors), bool)
    location, scale, degrees = without_each(errors, np.ones(len(errors)))
    return 2 * special.stdtr(degrees, -np.abs(errors - location) / scale) < SIGNIFICANCE / len(errors)


def trend(errors: Floats, predicted: Floats, estimate: float) -> float:
    """How far a straight line in the model's value moves the mean error at the estimate, in standard deviations.

    `predicted` and `estimate` are on the scale of the errors. The result is zero where the slope could be chance. Noise
    in the model alone makes the error rise with its value, so the slope must show against the measured values too.
    """
    measured = predicted - errors
    if not (np.ptp(predicted) and np.ptp(measured)):
        return 0.0
    correlations = np.corrcoef([errors, predicted, measured])[0, 1:]
    weaker = np.abs(correlations).min() * (correlations.prod() > 0)
    if special.betainc((len(errors) - 2) / 2, 0.5, max(1 - weaker**2, 0)) > SIGNIFICANCE:
        return 0.0
    return float(correlations[0] * (estimate - predicted.mean()) / predicted.std())


def independent_tests(errors: Floats) -> float:
    """How many independent tests the record is worth if its order is that of points along a curve."""
    count, offsets = len(errors), errors - errors.mean()
    serial = 1 - np.sum(np.diff(offsets) ** 2) / (2 * offsets @ offsets)
    if serial * np.sqrt((count**2 - 1) / (count - 2)) < special.ndtri(1 - SIGNIFICANCE):  # von Neumann's ratio
        return float(count)
    return float(max(1, count * (1 - serial) / (1 + serial)))


def covers(coverage: float, tests: float) -> bool:
    """Whether 90% intervals that held this share of so many independent tests may be right."""
    return bool(coverage >= 0.9 or special.betainc(tests * (1 - coverage), tests * coverage + 1, 0.1) > SIGNIFICANCE)
