"""The discrepancy's members by MC dropout (Gal and Ghahramani, 2016): one wide net, with units dropped at random."""

import numpy as np
import torch

from iuq_core.arrays import Floats, Integers
from iuq_core.discrepancy_nets import nets
from iuq_core.tensors import array, tensor

WIDTH = 16
DECAYS = (0.02, 0.2, 2.0)
"""On the squared parameters, beside the sum of the specimens' squared errors. Each feature takes the best of them."""
FOLDS = 5
_BATCH = 128


def dropout_members(
    inputs: torch.Tensor, targets: torch.Tensor, order: Integers, members: int, rate: float, rng: np.random.Generator
) -> tuple[torch.Tensor, Floats]:
    """Fit targets (points, features, n) at inputs (points, n, inputs + 1), with folds taken in turn along `order`.

    Returns the thinned nets (points, members, features, parameters), and each target as a net predicts it that did not
    see it. Every point starts from the nets of point 0.
    """
    features, count = targets.shape[1:]
    held = np.vstack([order % FOLDS == np.arange(FOLDS)[:, None], np.zeros(count, dtype=bool)])
    by_order = tensor(np.argsort(order), torch.long)

    def trained(start: torch.Tensor, point: int, decay: torch.Tensor, steps: int) -> tuple[torch.Tensor, Floats]:
        """Nets (folds + 1, features, parameters), of which the last sees all, and their outputs out of sample."""
        weights = tensor(~held, torch.float32)[:, None, by_order]
        found = _train(start, inputs[point, by_order], targets[point][:, by_order], weights, decay, steps, rate, rng)
        values = array(nets.outputs(found.flatten(0, 1), inputs[[point]])).reshape(len(held), features, count)
        return found, np.sum(values * held[:, None], axis=0)

    start = nets.random_nets(inputs.shape[-1] - 1, np.full(features, WIDTH), rng).repeat(len(held), 1, 1)
    tried = [trained(start, 0, torch.full((features,), decay), 200) for decay in DECAYS]
    picks = np.argmin([np.mean((unseen - array(targets[0])) ** 2, axis=1) for _, unseen in tried], axis=0)
    first = torch.stack([tried[pick][0][:, feature] for feature, pick in enumerate(picks)], dim=1)
    decay = tensor(np.take(DECAYS, picks), torch.float32)
    fits = [trained(first, point, decay, 80) for point in range(len(inputs))]
    # Every unit is dropped from as many members, so that their mean is the whole net.
    kept = rng.permuted(np.tile(np.arange(members), (features, WIDTH, 1)), axis=-1) >= round(rate * members)
    masks = tensor(np.moveaxis(kept / kept.mean(), -1, 0), torch.float32)
    thinned = torch.stack([found[-1] for found, _ in fits])[:, None].repeat(1, members, 1, 1)
    thinned[..., -WIDTH - 1 : -1] *= masks
    return thinned, np.stack([unseen for _, unseen in fits]).astype(float)


def _train(
    start: torch.Tensor,
    rows: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor,
    decay: torch.Tensor,
    steps: int,
    rate: float,
    rng: np.random.Generator,
) -> torch.Tensor:
    """Adam, with fresh units dropped for each specimen at each step."""
    found, count = start.clone().requires_grad_(), len(rows)
    optimiser = torch.optim.Adam([found], fused=True)
    for step in range(steps):
        batch = tensor(rng.permutation(count)[:_BATCH], torch.long)
        mask = tensor((rng.random((WIDTH, len(batch))) >= rate) / (1 - rate), torch.float32)
        values = nets.outputs(found.flatten(0, 1), rows[None, batch], mask).unflatten(0, found.shape[:2])
        squares = (weights[..., batch] * (values - targets[:, batch]) ** 2).sum() * count / len(batch)
        optimiser.zero_grad()
        (squares + (decay[:, None] * found**2).sum()).backward()
        optimiser.param_groups[0]["lr"] = 0.06 * (1 - step / steps)
        optimiser.step()
    return found.detach()
