"""Find the specimens that fit far worse than their fellows."""

import numpy as np

from iuq_core.arrays import Flags, Floats
from iuq_core.comparison.comparison import Comparison

MOST_OUTLYING = 0.25
"""Where more than this share of an experiment fits badly, the fault is the model's, and the rest are kept."""


def outlying(comparison: Comparison, unknowns: Floats) -> Flags:
    """Flag the specimens whose misfit in some channel stands apart, at their unknowns (specimens, unknowns).

    It must be three times the median, beyond the scatter of the others' logarithms, and too large to be put down to
    the surrogate or to be harmless.
    """
    flags = np.zeros(len(comparison), dtype=bool)
    for block in comparison.blocks:
        bins, present = block.bins, block.bins.samples > 0
        if present.sum() < 5 or not block.informative:
            continue
        modelled = bins.modelled(comparison.coordinates(block, unknowns))
        misfit = np.sqrt(bins.mean_square(bins.values - modelled))[present] + 1e-9 * block.scale
        logs = np.log(misfit / np.median(misfit))
        limit = max(np.log(3), 4.5 * 1.4826 * min(np.median(np.abs(logs)), 0.4))
        apart = (logs > limit) & (misfit > max(0.03 * block.scale, 4 * block.surrogate.rms_error))
        flags[block.specimens[present][apart & (logs > np.quantile(logs, 1 - MOST_OUTLYING, method="lower"))]] = True
    return flags
