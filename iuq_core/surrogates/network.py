"""Feed-forward nets of one shape, trained and evaluated side by side."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import torch
from torch.nn.functional import silu

from iuq_core.arrays import Floats
from iuq_core.progress import Progress, silent
from iuq_core.tensors import array, tensor

CHUNK = 2048

Drop: TypeAlias = Callable[[torch.Tensor], torch.Tensor]
"""Thins a hidden layer's values."""


@dataclass(frozen=True)
class Networks:
    """Nets with SiLU hidden layers. Layer i has `weights[i]` (nets, in, out) and `biases[i]` (nets, 1, out).

    Their outputs are laid side by side, so one net with k outputs and k nets with one output look alike.
    """

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def predict(self, rows: torch.Tensor, drop: Drop | None = None) -> torch.Tensor:
        """Outputs (n, outputs) at rows (n, inputs), computed in the rows' precision."""
        layers = self._layers[rows.dtype]
        return torch.cat([_forward(layers, part, drop).transpose(0, 1).flatten(1) for part in rows.split(CHUNK)])

    def linearise(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Outputs (n, outputs) and their derivatives (n, outputs, inputs)."""
        (first, first_bias), *later = self._layers[rows.dtype]
        values, slopes = [], []
        for part in rows.split(CHUNK // 8):
            value, slope = _standardise(part) @ first + first_bias, first[:, None] * _STRETCH
            for weight, bias in later:
                gate = torch.sigmoid(value)
                slope = slope * (gate * (1 + value * (1 - gate)))[:, :, None]
                slope = (slope.flatten(1, 2) @ weight).unflatten(1, (len(part), -1))
                value = torch.baddbmm(bias, value * gate, weight)
            values.append(value.transpose(0, 1).flatten(1))
            slopes.append(slope.permute(1, 0, 3, 2).flatten(1, 2))
        return torch.cat(values), torch.cat(slopes)

    def followed_by(self, matrix: Floats, offset: Floats) -> Self:
        """The nets whose outputs are `outputs @ matrix + offset`, both given for each net or for all alike."""
        return replace(
            self,
            weights=(*self.weights[:-1], self.weights[-1] @ matrix),
            biases=(*self.biases[:-1], self.biases[-1] @ matrix + offset),
        )

    @cached_property
    def _layers(self) -> dict[torch.dtype, list[tuple[torch.Tensor, torch.Tensor]]]:
        pairs = list(zip(self.weights, self.biases, strict=True))
        return {
            dtype: [(tensor(w, dtype), tensor(b, dtype)) for w, b in pairs] for dtype in (torch.float32, torch.float64)
        }


def train_networks(
    rows: Floats,
    targets: Floats,
    widths: tuple[int, ...],
    steps: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    dropout: float = 0.0,
) -> tuple[Networks, list[float]]:
    """Fit targets (nets, n, outputs), of about unit size, at rows (n, inputs). Returns the nets and their loss curve.

    Adam runs one cycle of its learning rate, and the last layer is then solved by least squares. With a rate of
    `dropout` it is not, since that would undo what dropout has taught it.
    """
    nets, count, outputs = targets.shape
    sizes = (rows.shape[1], *widths, outputs)
    layers = [
        (
            tensor(rng.standard_normal((nets, fan_in, fan_out)) / np.sqrt(fan_in), torch.float32).requires_grad_(),
            torch.zeros(nets, 1, fan_out, requires_grad=True),
        )
        for fan_in, fan_out in itertools.pairwise(sizes)
    ]
    inputs, wanted = tensor(rows, torch.float32), tensor(targets, torch.float32)
    optimiser = torch.optim.Adam([part for layer in layers for part in layer], betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.1 / np.sqrt(max(widths)), steps, pct_start=0.1)
    losses, drop = [], dropping(dropout, rng) if dropout else None
    for step in range(steps):
        batch = tensor(rng.integers(count, size=256), torch.long)
        loss = (_forward(layers, inputs[batch], drop) - wanted[:, batch]).square().mean((1, 2)).sqrt().sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % max(steps // 100, 1) == 0:
            losses.append(loss.item() / nets)
            progress("training nets", step, steps)
    with torch.no_grad():
        layers[-1] = layers[-1] if drop else _last_layer(layers[:-1], inputs, wanted)
    weights, biases = (tuple(array(part).astype(float) for part in parts) for parts in zip(*layers, strict=True))
    return Networks(weights, biases), losses


def dropping(rate: float, rng: np.random.Generator) -> Drop:
    """Zero each value with this probability, and scale the rest to keep the mean."""
    return lambda values: values * tensor(rng.random(values.shape, np.float32) >= rate, values.dtype) / (1 - rate)


def best_of(candidates: list[Networks], errors: Floats) -> Networks:
    """For each net the candidate with the least of `errors` (candidates, nets). Narrower ones are padded with zeros."""
    picks = errors.argmin(axis=0)

    def gather(parts: list[Floats]) -> Floats:
        chosen = [parts[pick][net] for net, pick in enumerate(picks)]
        shape = np.max([part.shape for part in chosen], axis=0)
        return np.stack([np.pad(part, [(0, extra) for extra in shape - part.shape]) for part in chosen])

    depth = range(len(candidates[0].weights))
    return Networks(
        tuple(gather([each.weights[layer] for each in candidates]) for layer in depth),
        tuple(gather([each.biases[layer] for each in candidates]) for layer in depth),
    )


_STRETCH = 2.0


def _standardise(rows: torch.Tensor) -> torch.Tensor:
    return (rows - 0.5) * _STRETCH


def _hidden(
    layers: list[tuple[torch.Tensor, torch.Tensor]], rows: torch.Tensor, drop: Drop | None = None
) -> torch.Tensor:
    value = _standardise(rows).expand(len(layers[0][0]), -1, -1)
    for weight, bias in layers:
        value = silu(
            torch.baddbmm(bias, value, weight), inplace=not torch.is_grad_enabled() or not weight.requires_grad
        )
        value = drop(value) if drop else value
    return value


def _forward(layers: list[tuple[torch.Tensor, torch.Tensor]], rows: torch.Tensor, drop: Drop | None) -> torch.Tensor:
    weight, bias = layers[-1]
    return torch.baddbmm(bias, _hidden(layers[:-1], rows, drop), weight)


def _last_layer(
    hidden_layers: list[tuple[torch.Tensor, torch.Tensor]], rows: torch.Tensor, targets: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    gram, moment = torch.zeros((), dtype=torch.float64), torch.zeros((), dtype=torch.float64)
    for part, wanted in zip(rows.split(CHUNK), targets.split(CHUNK, dim=1), strict=True):
        hidden = torch.nn.functional.pad(_hidden(hidden_layers, part).double(), (0, 1), value=1.0)
        gram, moment = gram + hidden.mT @ hidden, moment + hidden.mT @ wanted.double()
    solution = torch.linalg.solve(gram + 1e-5 * torch.eye(gram.shape[-1]), moment)
    return solution[:, :-1], solution[:, -1:]
