"""The paper's plausibility: the data's density in feature space, averaged over uniform aleatory inputs."""

import numpy as np
import torch
from scipy.special import softmax

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.block import Block
from iuq_core.comparison.comparison import Comparison
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.progress import Progress, silent
from iuq_core.sampling import sobol
from iuq_core.tensors import tensor

_CHUNK = 4096
_PROFILE_BINS = 20
HOPELESS = 1e-3
"""After the first chunk of aleatory inputs, a grid sample below this share of the box's threshold gets no more."""


class ProductKernel:
    """A density estimate with a Gaussian kernel for each feature, its width by Scott's rule."""

    def __init__(self, data: Floats) -> None:
        count, size = data.shape
        spread = data.std(axis=0)
        width = np.where(spread > 1e-9, spread, np.inf) * count ** (-1 / (size + 4))
        self._mean, self._sharpness = tensor(data.mean(axis=0), torch.float32), tensor(1 / width, torch.float32)
        self._centres = tensor((data - data.mean(axis=0)) / width, torch.float32)

    def log_total(self, features: torch.Tensor) -> float:
        """The logarithm of the summed density of the rows, up to a constant."""
        scaled = (features - self._mean) * self._sharpness
        exponents = torch.addmm(-0.5 * self._centres.square().sum(1), scaled, self._centres.T)
        exponents -= 0.5 * scaled.square().sum(1, keepdim=True)
        top = exponents.max()
        # The floor keeps clear of subnormal numbers, which are many times slower.
        return float(top + exponents.sub_(top).clamp_(min=-60.0).exp_().sum().log())


def paper_plausibility(
    comparison: Comparison,
    confidence: float,
    grid: tuple[int, int],
    points: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Plausibility:
    """The box around the grid's most plausible samples that together hold `confidence`, and points spread in it."""
    shared = comparison.epistemic
    if not shared:
        return Plausibility(np.zeros(0), np.zeros(0), np.zeros((1, 0)), np.ones(1), ())
    e, a = sobol(grid[0], shared, rng), sobol(grid[1], comparison.aleatory, rng)
    experiments = []
    for experiment in comparison.dataset.experiments:
        blocks = [block for block in comparison.blocks if block.experiment == experiment.name]
        rows = comparison.inputs(np.resize(blocks[0].specimens, len(a)), np.pad(a, [(0, 0), (0, shared)]))
        kernel = ProductKernel(np.hstack([block.measured_features for block in blocks]))
        experiments.append((blocks, kernel, tensor(rows, torch.float32)))

    def log_totals(samples: Floats, draws: slice) -> Floats:
        """Each experiment's density (samples, experiments), summed over some of the aleatory inputs."""
        logs = np.zeros((len(samples), len(experiments)))
        for done, point in enumerate(samples):
            progress("plausibility grid", done, len(samples))
            for column, (blocks, kernel, rows) in enumerate(experiments):
                rows[draws, comparison.aleatory : comparison.aleatory + shared] = tensor(point, torch.float32)
                logs[done, column] = np.logaddexp.reduce(
                    [kernel.log_total(_features(blocks, part)) for part in rows[draws].split(_CHUNK)]
                )
        progress("plausibility grid", len(samples), len(samples))
        return logs

    first = log_totals(e, slice(_CHUNK))
    logs = np.sum(first + np.log(max(len(a) / _CHUNK, 1.0)), axis=1)
    if len(a) > _CHUNK:
        hopeful = logs >= logs[_most_plausible(logs, confidence)[-1]] + np.log(HOPELESS)
        logs[hopeful] = np.logaddexp(first[hopeful], log_totals(e[hopeful], slice(_CHUNK, None))).sum(axis=1)
    region = e[_most_plausible(logs, confidence)]
    # Each sample stands for a cell of the grid, so the box is never narrower than one.
    short = np.maximum(len(e) ** (-1 / shared) - np.ptp(region, axis=0), 0.0) / 2
    lower, upper = np.maximum(region.min(axis=0) - short, 0.0), np.minimum(region.max(axis=0) + short, 1.0)
    spread = lower + (upper - lower) * sobol(points - 1, shared, rng)
    values = np.exp(np.minimum(np.append(logs.max(), log_totals(spread, slice(None)).sum(axis=1)) - logs.max(), 0.0))
    profiles = tuple(_marginal(x, softmax(logs)) for x in e.T)
    return Plausibility(lower, upper, np.vstack([region[0], spread]), values, profiles)


def _most_plausible(logs: Floats, confidence: float) -> Integers:
    """The fewest samples that together hold `confidence`, the most plausible first."""
    order = np.argsort(-logs, kind="stable")
    return order[: 1 + np.searchsorted(np.cumsum(softmax(logs)[order]), confidence)]


def _features(blocks: list[Block], rows: torch.Tensor) -> torch.Tensor:
    return torch.cat([block.surrogate.outputs(rows) for block in blocks], dim=1)


def _marginal(values: Floats, mass: Floats) -> Floats:
    heights, edges = np.histogram(values, _PROFILE_BINS, (0.0, 1.0), weights=mass)
    return np.column_stack([(edges[1:] + edges[:-1]) / 2, heights / heights.max()])
