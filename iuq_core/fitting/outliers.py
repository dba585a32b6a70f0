"""Find the specimens that fit far worse than their fellows."""

import numpy as np

from iuq_core.arrays import Flags, Floats
from iuq_core.comparison.block import Block
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.least_squares import solve_free

MOST_OUTLYING = 0.25
"""The greatest share of an experiment that is set aside for one channel. More than that is the model's fault."""
JUST_BEYOND = 0.25
"""A specimen that would fit within this share of the range beyond a bound is sound: the bound is at fault."""


def outlying(comparison: Comparison, unknowns: Floats) -> Flags:
    """Flag the specimens with a dead sensor, or whose misfit at their unknowns (specimens, unknowns) stands apart."""
    apart, dead = np.zeros((2, len(comparison)), dtype=bool)
    for block in comparison.blocks:
        present = block.bins.samples > 0
        if present.sum() >= 5 and block.informative:
            modelled = block.bins.modelled(comparison.coordinates(block, unknowns))
            misfit = np.sqrt(block.bins.mean_square(block.bins.values - modelled))[present]
            apart[block.specimens[present][_stands_apart(misfit, block)]] = True
            dead[block.specimens[_dead(block)]] = True
    suspects, own = np.flatnonzero(apart), comparison.aleatory
    cost, gradient, curvature = comparison.linearise(suspects, unknowns[suspects])
    pull = gradient[:, :own, None]
    step = solve_free(curvature[:, :own, :own], pull, np.zeros((len(suspects), own), dtype=bool), 0.1 * cost)
    apart[suspects] = (np.abs(step).max(axis=(1, 2)) > JUST_BEYOND) | (np.sum(step * pull, axis=(1, 2)) < 0.75 * cost)
    return apart | dead


def _stands_apart(misfit: Floats, block: Block) -> Flags:
    """Three times the median, beyond the scatter of the logarithms, and too large to be harmless or the surrogate's."""
    logs = np.log(misfit + 1e-9 * block.scale)
    logs -= np.median(logs)
    scatter = 1.4826 * min(np.median(np.abs(logs)), 0.4)
    limit = max(np.log(3), 4.5 * scatter, np.quantile(logs, 1 - MOST_OUTLYING, method="lower"))
    return (logs > limit) & (misfit > max(0.03 * block.scale, 4 * block.surrogate.rms_error))


def _dead(block: Block) -> Flags:
    """The few curves that hold one value throughout, which a model with an amplitude of zero might fit perfectly."""
    curves = block.bins.curves
    flat = np.array(
        [len(values) >= 10 and np.ptp(values) == 0 for _, values in map(curves.__getitem__, range(len(curves)))]
    )
    return flat & (flat.mean() <= MOST_OUTLYING / 2)
