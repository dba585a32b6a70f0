"""Stacked sparse autoencoders (Pedroni 2023, section 3.1)."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from iuq_core.arrays import Floats
from iuq_core.tensors import array, tensor

Layer = tuple[torch.Tensor, torch.Tensor]

BATCH = 128


@dataclass(frozen=True)
class Penalties:
    """The cost is reconstruction error + `sparsity_weight` x sparsity + `l2_weight` x L2."""

    sparsity_target: float = 0.5
    sparsity_weight: float = 0.4
    l2_weight: float = 5e-5


@dataclass(frozen=True)
class Autoencoder:
    """Layers of (weight, bias), logistic but for the decoder's last.

    With a `linear_path`, which is (size,), the features are the leading inputs plus that multiple of the encoder's
    output about one half, and the decoder corrects the linear reconstruction.
    """

    encoder: tuple[tuple[Floats, Floats], ...]
    decoder: tuple[tuple[Floats, Floats], ...]
    linear_path: Floats | None

    @property
    def size(self) -> int:
        return len(self.encoder[-1][1])

    def encode(self, inputs: Floats) -> Floats:
        """Features (n, size) of inputs (n, inputs)."""
        return array(_encode(_on_device(self.encoder), self._path(), tensor(inputs)))

    def decode(self, features: Floats) -> Floats:
        """The inputs (n, inputs) that features (n, size) stand for."""
        return array(_decode(_on_device(self.decoder), self._path(), tensor(features)))

    def _path(self) -> torch.Tensor | None:
        return None if self.linear_path is None else tensor(self.linear_path)


def sparsity(activations: torch.Tensor, target: float) -> torch.Tensor:
    """The Kullback-Leibler divergence of each unit's mean activation from the target, summed over the units."""
    mean = activations.mean(0).clamp(1e-6, 1 - 1e-6)
    return (target * torch.log(target / mean) + (1 - target) * torch.log((1 - target) / (1 - mean))).sum()


def train_autoencoder(
    inputs: Floats,
    validation: Floats,
    widths: tuple[int, ...],
    penalties: Penalties,
    rng: np.random.Generator,
    *,
    linear_path: bool,
    noise: float,
    steps: int,
) -> tuple[Autoencoder, dict[str, list[float]]]:
    """Pre-train a sparse autoencoder for each of `widths`, stack them and fine-tune the stack for `steps` steps.

    `inputs` (n, inputs) get Gaussian `noise` on the way in. The weights that do best on `validation` are kept. With a
    `linear_path` the stack starts as the linear solution, so that it cannot do worse there. Also returns the losses.
    """
    clean = tensor(inputs, torch.float32)
    encoder: list[Layer] = []
    decoder: list[Layer] = []
    losses = {}
    seen = clean
    for number, width in enumerate(widths, start=1):
        down, up, losses[f"pretraining_{number}"] = _pretrain(seen, width, number == 1, penalties, rng, steps // 6)
        encoder, decoder = [*encoder, down], [up, *decoder]
        seen = _through([down], seen).detach()
    path = None
    if linear_path:
        path = 0.2 * clean[:, : widths[-1]].std(0, correction=0)
        with torch.no_grad():
            for part in (*encoder[-1], *decoder[-1]):
                part.zero_()
            decoder[0][0].copy_(_layer(widths[-1], len(decoder[0][1]), rng)[0])

    def error(given: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        return (_decode(decoder, path, _encode(encoder, path, given)) - wanted).square().sum(1).mean()

    def cost(batch: torch.Tensor) -> torch.Tensor:
        return error(batch + noise * tensor(rng.standard_normal(batch.shape), torch.float32), batch).log()

    held = tensor(validation, torch.float32)
    rate = 3e-3 if linear_path else 1e-2
    losses["fine_tuning"] = _descend(encoder + decoder, cost, clean, rng, steps, rate, lambda: error(held, held))
    frozen = (tuple((array(weight), array(bias)) for weight, bias in part) for part in (encoder, decoder))
    return Autoencoder(next(frozen), next(frozen), None if path is None else array(path)), losses


def _on_device(layers: tuple[tuple[Floats, Floats], ...]) -> list[Layer]:
    return [(tensor(weight), tensor(bias)) for weight, bias in layers]


def _layer(fan_in: int, fan_out: int, rng: np.random.Generator) -> Layer:
    weight = tensor(rng.standard_normal((fan_in, fan_out)) / np.sqrt(fan_in), torch.float32)
    return weight.requires_grad_(), torch.zeros(fan_out, requires_grad=True)


def _through(layers: list[Layer], values: torch.Tensor) -> torch.Tensor:
    """Logistic layers. Activations are handed on about one half and at unit slope, which conditions the descent."""
    for weight, bias in layers:
        values = 4 * torch.sigmoid(torch.addmm(bias, values, weight)) - 2
    return values


def _encode(encoder: list[Layer], path: torch.Tensor | None, inputs: torch.Tensor) -> torch.Tensor:
    code = _through(encoder, inputs)
    return code / 4 + 0.5 if path is None else inputs[:, : len(path)] + path * code


def _decode(decoder: list[Layer], path: torch.Tensor | None, features: torch.Tensor) -> torch.Tensor:
    weight, bias = decoder[-1]
    if path is None:
        return torch.addmm(bias, _through(decoder[:-1], 4 * features - 2), weight)
    correction = torch.addmm(bias, _through(decoder[:-1], features / (5 * path + 1e-12)), weight)
    return torch.nn.functional.pad(features, (0, len(bias) - len(path))) + path.min() * correction


def _pretrain(
    inputs: torch.Tensor, width: int, outermost: bool, penalties: Penalties, rng: np.random.Generator, steps: int
) -> tuple[Layer, Layer, list[float]]:
    down, up = _layer(inputs.shape[1], width, rng), _layer(width, inputs.shape[1], rng)

    def cost(batch: torch.Tensor) -> torch.Tensor:
        code = _through([down], batch)
        rebuilt = torch.addmm(up[1], code, up[0]) if outermost else _through([up], code)
        return (
            (rebuilt - batch).square().sum(1).mean()
            + penalties.sparsity_weight * sparsity(code / 4 + 0.5, penalties.sparsity_target)
            + penalties.l2_weight * (down[0].square().sum() + up[0].square().sum()) / 2
        )

    return down, up, _descend([down, up], cost, inputs, rng, steps, 1e-2)


def _descend(
    layers: list[Layer],
    cost: Callable[[torch.Tensor], torch.Tensor],
    inputs: torch.Tensor,
    rng: np.random.Generator,
    steps: int,
    rate: float,
    validation: Callable[[], torch.Tensor] | None = None,
) -> list[float]:
    """Run Adam on the layers in place, and leave them where `validation`, if given, was least."""
    parts = list(itertools.chain(*layers))
    rates = [rate * min(1.0, 30 / len(weight)) for weight, _ in layers]
    groups = [{"params": layer} for layer in layers]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps)
    losses: list[float] = []
    best = parts
    for step in range(steps + 1):
        loss = cost(
            inputs if len(inputs) <= BATCH else inputs[tensor(rng.integers(len(inputs), size=BATCH), torch.long)]
        )
        if step % max(steps // 20, 1) == 0 or step == steps:
            with torch.no_grad():
                losses.append(float(validation() if validation else loss))
                if validation and losses[-1] <= min(losses):
                    best = [part.clone() for part in parts]
        if step < steps:
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        for part, kept in zip(parts, best, strict=True):
            part.copy_(kept)
    return losses
