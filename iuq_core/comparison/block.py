"""One channel of one experiment, with its weighted misfit as a small quadratic in the surrogate's outputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.bins import Bins
from iuq_core.comparison.noise import Noise
from iuq_core.surrogates.emulator import ChannelSurrogate
from iuq_core.tensors import tensor

SMOOTH_SAMPLES = 5
"""Smooth misfit counts as this many independent samples a curve, however densely the curve is sampled."""
UNKNOWN_NOISE = 0.1
"""A channel whose noise cannot be seen is weighed as if it were this share of its scale."""


@dataclass(frozen=True)
class Quadratic:
    """Specimen i's cost at outputs c is `gain[i]^2 |matrix[i] c - target[i]|^2 + rest[i]`. One matrix may serve all."""

    matrix: torch.Tensor
    target: torch.Tensor
    gain: torch.Tensor
    rest: torch.Tensor

    def apply(self, own: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        """The specimens' matrices and gains, applied to columns (n or 1, outputs, k)."""
        applied = (columns.mT @ self.matrix[0].T).mT if len(self.matrix) == 1 else self.matrix[own] @ columns
        return applied * self.gain[own, None, None]

    def residuals(self, own: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        """Weighted residuals (n, rank, k) of k candidates' outputs (n or 1, outputs, k)."""
        return self.apply(own, outputs) - (self.target[own] * self.gain[own, None])[:, :, None]


@dataclass(frozen=True, eq=False)
class Block:
    """`specimens` are numbered across all experiments. `level` (n, bins) is the model at the last fit, or the data."""

    experiment: str
    channel: str
    specimens: Integers
    surrogate: ChannelSurrogate
    bins: Bins
    scale: float
    noise: Noise
    level: Floats

    @property
    def informative(self) -> bool:
        """A channel that no input changes says nothing about them."""
        return bool(self.surrogate.basis.spread.any())

    @cached_property
    def noise_variance(self) -> Floats:
        """Of each sample in each bin (n, bins)."""
        return self.noise.variance[:, None] * self.noise.profile(self.level)

    @cached_property
    def roots(self) -> Floats:
        """The square roots (n, bins) of the bins' weights. Noise alone then costs one a bin."""
        doubt = self.surrogate.rms_error**2 + (0.0 if self.noise.known else (UNKNOWN_NOISE * self.scale) ** 2)
        smooth = (self.noise.smooth + doubt) * np.maximum(self.bins.samples / SMOOTH_SAMPLES, 1.0)
        return np.sqrt(self.informative * self.bins.counts / (self.noise_variance + smooth[:, None]))

    @cached_property
    def measured_features(self) -> Floats:
        """The features (n, size) of curves that are complete on the times of the features' basis."""
        features = self.surrogate.features
        return features.encode(features.basis.project(self.bins.curves.values.reshape(len(self.specimens), -1)))

    @cached_property
    def quadratic(self) -> Quadratic:
        if self.surrogate.gives_features:
            target = tensor(self.measured_features)
            # The paper's norm has no unit. This gain only keeps costs of the size that the solvers expect.
            ones = tensor(np.ones(len(target)))
            return Quadratic(tensor(np.eye(target.shape[1]))[None], target, 100 * ones, 0 * ones)
        gain = np.ones(len(self.specimens))
        roots = self.roots
        if len(self.bins.shapes) == 1 and self.noise.floor == 1:
            roots = np.sqrt(self.bins.counts) / self.scale
            gain = self.roots[:, 0] / roots[0, 0] if roots.any() else gain
        axes, matrix = torch.linalg.qr(tensor(roots[:, :, None] * self.bins.shapes))
        wanted = tensor(roots * (self.bins.values - self.bins.mean))[:, None]
        target = wanted @ (axes[0] if len(axes) == 1 else axes)
        rest = (wanted - target @ (axes[0] if len(axes) == 1 else axes).mT).square().sum((1, 2))
        return Quadratic(matrix, target[:, 0], tensor(gain), rest * tensor(gain) ** 2)
