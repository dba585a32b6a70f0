"""Gaussian process regression of many outputs on one kernel, tuned by leave-one-out error."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize

from iuq_core.arrays import Flags, Floats
from iuq_core.tensors import array, tensor

POWER = 2
"""The kernel is (1 + r^2)^-POWER: as smooth as a Gaussian, with longer reach, and needs no exponential."""

CAPACITY = 2500
"""The most rows that a process is fitted to. Its cost grows with their cube."""
TUNING_ROWS = 450
CHUNK = 256


@dataclass(frozen=True)
class Kernel:
    """Distance is measured after multiplying rows by `stretch` (inputs, inputs), which can turn toward the combinations
    of inputs that matter. `nuggets` are for the rows in focus and for the others.
    """

    stretch: Floats
    nuggets: Floats


@dataclass(frozen=True)
class GaussianProcess:
    """The posterior mean, `offset + kernel(x, rows) @ weights`."""

    kernel: Kernel
    rows: Floats
    weights: Floats
    offset: Floats

    def predict(self, rows: torch.Tensor) -> torch.Tensor:
        """Outputs (n, outputs) at rows (n, inputs)."""
        stretch, centres, weights, offset = self._tensors
        parts = [_closeness(part, centres).pow_(POWER) @ weights for part in ((rows - 0.5) @ stretch).split(CHUNK)]
        return torch.cat(parts) + offset

    def linearise(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Outputs (n, outputs) and their derivatives (n, outputs, inputs)."""
        stretch, centres, weights, offset = self._tensors
        values, slopes = [], []
        for part in ((rows - 0.5) @ stretch).split(CHUNK):
            closeness = _closeness(part, centres)
            kernel = closeness.pow(POWER)
            values.append(kernel @ weights)
            moments = (kernel.mul_(closeness) @ self._moments).view(len(part), len(offset), -1)
            slopes.append(moments[..., 1:] - moments[..., :1] * part[:, None])
        return torch.cat(values) + offset, torch.cat(slopes) @ (2 * POWER * stretch.T)

    def leading(self, count: int) -> Self:
        """The same process with only its first outputs."""
        return replace(self, weights=self.weights[:, :count], offset=self.offset[:count])

    @cached_property
    def _tensors(self) -> tuple[torch.Tensor, ...]:
        stretch = tensor(self.kernel.stretch)
        return stretch, (tensor(self.rows) - 0.5) @ stretch, tensor(self.weights), tensor(self.offset)

    @cached_property
    def _moments(self) -> torch.Tensor:
        _, centres, weights, _ = self._tensors
        return (weights[:, :, None] * torch.nn.functional.pad(centres, (1, 0), value=1.0)[:, None]).flatten(1)


def fit_gaussian_process(rows: Floats, targets: Floats, focus: Flags, kernel: Kernel) -> tuple[GaussianProcess, Floats]:
    """Fit targets (n, outputs) at rows (n, inputs). Returns the process and its leave-one-out errors (n, outputs).

    The rows in `focus` are where accuracy counts most. The others have a nugget of their own, so that a rough corner
    far away does not ring into the focus.
    """
    offset = targets[focus].mean(axis=0)
    _, factor = _factorise(tensor((rows - 0.5) @ kernel.stretch), tensor(np.where(focus, *kernel.nuggets)))
    weights = torch.cholesky_solve(tensor(targets - offset), factor)
    errors = weights / torch.cholesky_inverse(factor).diagonal()[:, None]
    return GaussianProcess(kernel, rows, array(weights), offset), array(errors)


def tune_kernel(
    rows: Floats,
    targets: Floats,
    focus: Flags,
    rng: np.random.Generator,
    start: Kernel | None = None,
    evaluations: int = 30,
) -> Kernel:
    """Minimise the leave-one-out error on a sample of the rows that favours the focus.

    Without a `start`, the length scale of each input is found first. The axes are then turned and stretched.
    """
    inputs = rows.shape[1]
    kernel = start or Kernel(np.eye(inputs) * 0.8 / np.sqrt(inputs), np.full(2, 1e-5))
    targets = targets - targets[focus].mean(axis=0)
    if not np.ptp(targets, axis=0).any():
        return kernel
    chosen = np.argsort(rng.exponential(size=len(rows)) / np.where(focus, 3.0, 1.0))[: TUNING_ROWS + 15 * inputs]
    sample = tensor(rows[chosen] - 0.5), tensor(targets[chosen] / targets.std()), tensor(focus[chosen], torch.bool)
    if start is None:
        kernel = _descend(kernel, *sample, 15, turn=False)
    return _descend(kernel, *sample, evaluations, turn=True)


def _closeness(rows: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    """1 / (1 + r^2) between each row and each centre."""
    lengths = (rows**2).sum(1, keepdim=True) + (1 + (centres**2).sum(1))
    return lengths.addmm_(rows, centres.T, alpha=-2).reciprocal_()


def _factorise(scaled: torch.Tensor, nuggets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows' closeness, and the Cholesky factor of their kernel with enough added to outweigh rounding."""
    closeness = _closeness(scaled, scaled)
    kernel = closeness.pow(POWER)
    kernel.diagonal().add_(nuggets + 4e-16 * len(scaled) * (1 + float((scaled**2).sum(1).max())))
    return closeness, torch.linalg.cholesky(kernel)


def _loss(
    scaled: torch.Tensor, nuggets: torch.Tensor, targets: torch.Tensor, focus: torch.Tensor
) -> tuple[float, torch.Tensor, torch.Tensor]:
    """The log of the mean leave-one-out error, weighing the focus four to one, and its gradient by the first two."""
    closeness, factor = _factorise(scaled, nuggets)
    inverse = torch.cholesky_inverse(factor)
    weights, diagonal = inverse @ targets, inverse.diagonal()
    lengths = weights.norm(dim=1) + 1e-100
    errors = lengths / diagonal
    groups = torch.stack([focus, ~focus])[: 1 if focus.all() else 2].double()
    shares, totals = tensor([0.8, 0.2])[: len(groups)], groups @ errors
    pull = (shares / totals) @ groups * errors
    by_kernel = (inverse * (pull / diagonal)) @ inverse
    by_kernel.addmm_(inverse @ (weights * (pull / lengths**2)[:, None]), weights.T, alpha=-1)
    by_distance = (by_kernel + by_kernel.T).mul_(closeness.pow(POWER + 1))
    by_scaled = -2 * POWER * (by_distance.sum(1, keepdim=True) * scaled - by_distance @ scaled)
    return float(shares @ totals.log()), by_scaled, by_kernel.diagonal()


def _descend(
    start: Kernel, rows: torch.Tensor, targets: torch.Tensor, focus: torch.Tensor, evaluations: int, *, turn: bool
) -> Kernel:
    """L-BFGS on the logarithms of the axes' lengths and of the nuggets and, with `turn`, on shears between the axes."""
    inputs = rows.shape[1]
    first = tensor(start.stretch)
    lengths = first.norm(dim=0)
    room = torch.maximum(lengths, lengths.max() / 10)

    def kernel_at(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        shear = x[inputs + 2 :].view(inputs, inputs) * room if turn else 0.0
        return (first + shear) * x[:inputs].exp(), (tensor(start.nuggets) * (4 * x[inputs : inputs + 2]).exp())

    def loss(point: Floats) -> tuple[float, Floats]:
        x = tensor(point).requires_grad_()
        stretch, nuggets = kernel_at(x)
        scaled, each = rows @ stretch, torch.where(focus, nuggets[0], nuggets[1])
        value, by_scaled, by_nugget = _loss(scaled.detach(), each.detach(), targets, focus)
        penalty = inputs / len(rows) * x[inputs + 2 :].square().sum()
        (gradient,) = torch.autograd.grad((scaled * by_scaled).sum() + each @ by_nugget + penalty, x)
        return value + penalty.item(), array(gradient)

    bounds = [(-5.0, 3.0)] * inputs + [(np.log(1e-13 / each) / 4, -np.log(each) / 4) for each in start.nuggets]
    bounds += [(-3.0, 3.0)] * (inputs**2 if turn else 0)
    options = {"maxfun": evaluations, "ftol": 1e-4}
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return Kernel(*(array(part) for part in kernel_at(tensor(found.x))))
