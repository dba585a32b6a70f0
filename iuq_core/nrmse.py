"""The one measure of accuracy that every step reports."""

import numpy as np

from iuq_core.arrays import Floats


def nrmse(truth: Floats, estimate: Floats, axis: int | None = None) -> Floats:
    """The RMS error over the range of the true values, leaving out NaN. It is zero where the truth does not vary."""
    error = np.sqrt(np.nanmean((truth - estimate) ** 2, axis=axis))
    span = np.nanmax(truth, axis=axis) - np.nanmin(truth, axis=axis)
    return np.where(span > 0, error / np.where(span > 0, span, 1.0), 0.0)
