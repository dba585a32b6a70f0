"""Thousands of small three-layer nets, trained side by side by Levenberg-Marquardt.

A net's parameters are one vector: the hidden layer's (inputs + 1, width), then the output's (width + 1). A narrower net
has zeros for its missing units, and training leaves them zero.
"""

import numpy as np
import torch

from iuq_core.arrays import Floats, Integers
from iuq_core.tensors import tensor

_ELEMENTS_AT_ONCE = 1_000_000


def random_nets(inputs: int, widths: Integers, rng: np.random.Generator) -> torch.Tensor:
    """Starting parameters (nets, parameters)."""
    used = np.arange(widths.max()) < widths[:, None]
    hidden = 0.6 / np.sqrt(inputs) * rng.standard_normal((len(widths), inputs + 1, widths.max())) * used[:, None]
    hidden[:, -1] *= np.sqrt(inputs)
    output = np.pad(0.3 * rng.standard_normal(used.shape) * used, [(0, 0), (0, 1)])
    return tensor(np.hstack([hidden.reshape(len(widths), -1), output]), torch.float32)


def with_one(rows: Floats) -> torch.Tensor:
    """Rows (..., inputs) as the nets take them."""
    return torch.nn.functional.pad(tensor(rows, torch.float32), (0, 1), value=1.0)


def outputs(nets: torch.Tensor, rows: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
    """The outputs (nets, n) at rows (nets or 1, n, inputs + 1), with the hidden units times a `mask` (width, n)."""
    return _forward(nets, rows, mask)[0]


def train(
    nets: torch.Tensor,
    rows: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor,
    iterations: int,
    decay: torch.Tensor | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Minimise each net's weighted squared error (nets, n) plus its `decay` times its squared parameters.

    Without a `decay`, each net's is set by MacKay's evidence rule as it trains. Returns the nets and their decays.
    """
    size = max(1, _ELEMENTS_AT_ONCE // (nets.shape[1] * targets.shape[1]))
    parts = []
    for start in range(0, len(nets), size):
        part = slice(start, start + size)
        own = (each if len(each) == 1 else each[part] for each in (rows, targets, weights))
        parts.append(_train(nets[part], *own, iterations=iterations, decay=None if decay is None else decay[part]))
    return torch.cat([each for each, _ in parts]), torch.cat([each for _, each in parts])


def _forward(
    nets: torch.Tensor, rows: torch.Tensor, mask: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The outputs, the hidden units' values (nets, width, n) and their weights (nets, width, 1)."""
    width = (nets.shape[1] - 1) // (rows.shape[-1] + 1)
    first, second = nets[:, : -width - 1].unflatten(1, (-1, width)), nets[:, -width - 1 : -1, None]
    hidden = 2 * torch.sigmoid(2 * first.mT @ rows.mT) - 1
    hidden = hidden if mask is None else hidden * mask
    return (second * hidden).sum(1) + nets[:, -1:], hidden, second


def _train(
    nets: torch.Tensor,
    rows: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor,
    *,
    iterations: int,
    decay: torch.Tensor | None,
) -> tuple[torch.Tensor, torch.Tensor]:
    learn_decay, roots, identity = decay is None, weights.sqrt(), torch.eye(nets.shape[1])
    decay = torch.full((len(nets),), 0.1) if decay is None else decay
    damping = torch.full((len(nets),), 1.0 if learn_decay else 0.05)
    for step in range(iterations):
        values, hidden, second = _forward(nets, rows)
        errors, gates = roots * (values - targets), second * (1 - hidden**2)
        by_first = (rows.mT[:, :, None] * gates[:, None]).flatten(1, 2)
        jacobian = torch.cat([by_first, hidden, torch.ones_like(values)[:, None]], dim=1).mul_(roots[:, None])
        gram, squares, size = jacobian @ jacobian.mT, errors.square().sum(1), nets.square().sum(1)
        if learn_decay and step % 4 == 3:
            inverse = torch.linalg.inv_ex(gram + decay[:, None, None] * identity).inverse
            used = (nets.shape[1] - decay * inverse.diagonal(dim1=1, dim2=2).sum(1)).clamp(min=0.1)
            decay = (used * squares / (weights.sum(1) - used).clamp(min=1.0) / (size + 1e-6)).clamp(1e-3, 1e3)
        gradient = jacobian @ errors[..., None] + (decay[:, None] * nets)[..., None]
        trial = (
            nets - torch.linalg.solve_ex(gram + (decay + damping)[:, None, None] * identity, gradient).result[..., 0]
        )
        cost = (weights * (outputs(trial, rows) - targets) ** 2).sum(1) + decay * trial.square().sum(1)
        better = cost < squares + decay * size
        nets, damping = torch.where(better[:, None], trial, nets), torch.where(better, damping / 3, 6 * damping + 0.1)
        nets = nets * (nets.abs() > 1e-8)  # subnormal numbers are many times slower
    return nets, decay
