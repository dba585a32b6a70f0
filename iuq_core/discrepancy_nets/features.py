"""A net for each feature's residual at each epistemic point, sized by cross-validation, with bootstrap spread."""

from dataclasses import dataclass

import numpy as np
import torch

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.discrepancy_nets import nets
from iuq_core.discrepancy_nets.dropout import WIDTH as DROPOUT_WIDTH
from iuq_core.discrepancy_nets.dropout import dropout_members
from iuq_core.nrmse import nrmse
from iuq_core.tensors import array, tensor

WIDTHS = (1, 3, 6)
MEMBERS = 10
"""Each is trained on a bootstrap sample without one tenth of the specimens, on which it is then tested."""
MOST_FOLDS = 100
DROPOUT_RATE = 0.2


@dataclass(frozen=True)
class FeatureNets:
    """The discrepancy of one channel's features, given rows (n, inputs) of aleatory inputs and conditions."""

    centre: Floats
    spread: Floats
    """With `centre`, standardises the rows at each point (points, inputs)."""
    members: Floats
    """(points, members, features, parameters)."""
    scale: Floats
    """Of the nets' outputs (points, features). It is zero for a net that does not beat zero out of sample."""
    widths: Integers
    nrmse: Floats
    """At point 0, out of sample, over the range of the measured feature."""
    left: float
    """At point 0, the RMS residual out of sample over that before."""

    def predict(self, point: int, rows: Floats, member: int | None = None) -> Floats:
        """The features' discrepancy (n, features) by one member, or the mean of all."""
        found, used = np.zeros((len(rows), self.scale.shape[1])), self.scale[point] > 0
        if used.any():
            members = self.members[point] if member is None else self.members[point, [member % MEMBERS]]
            inputs = nets.with_one((rows - self.centre[point]) / self.spread[point])[None]
            each = [nets.outputs(tensor(member[used], torch.float32), inputs) for member in members]
            found[:, used] = array(torch.stack(each).mean(0)).T * self.scale[point, used]
        return found


def fit_feature_nets(
    rows: Floats, measured: Floats, modelled: Floats, rng: np.random.Generator, *, paper: bool, dropout: bool = False
) -> tuple[FeatureNets, Floats]:
    """Fit features' residuals (points, n, features) at rows (points, n, inputs). Also returns them out of sample.

    Widths are chosen at point 0, by the `paper`'s leave-one-out or by five folds, and each point starts from point 0.
    Outside the `paper`, a net is kept only if it beats zero by two standard errors. With `dropout`, the members are
    thinned copies of one wide net.
    """
    count = measured.shape[1]
    centre, spread = rows.mean(axis=1), rows.std(axis=1) + 1e-3
    inputs, residuals = nets.with_one((rows - centre[:, None]) / spread[:, None]), measured - modelled
    scale = np.sqrt(np.mean(residuals**2, axis=1)) + 1e-300
    targets = tensor((residuals / scale[:, None]).swapaxes(1, 2), torch.float32)
    # Folds and bootstrap weights follow the specimens' inputs, so the order in which they were listed has no say.
    order = rng.permutation(count)[np.argsort(np.lexsort(rows[0].T.round(4)))]
    if dropout:
        members, unseen = dropout_members(inputs, targets, order, MEMBERS, DROPOUT_RATE, rng)
        widths = np.full(scale.shape[1], DROPOUT_WIDTH)
    else:
        members, unseen, widths = _bootstrap_members(inputs, targets, order, MOST_FOLDS if paper else 5, rng)
    unseen = unseen.swapaxes(1, 2) * scale[:, None]
    gains = residuals**2 - (residuals - unseen) ** 2
    kept = paper | ((gains.mean(axis=1) > 2 * gains.std(axis=1) / np.sqrt(count)) & (count >= 5))
    unseen *= kept[:, None]
    left = np.sqrt(np.sum((residuals - unseen)[0] ** 2) / (np.sum(residuals[0] ** 2) + 1e-300))
    errors = nrmse(measured[0], modelled[0] + unseen[0], axis=0)
    return FeatureNets(centre, spread, array(members), scale * kept, widths, errors, float(left)), unseen


def _bootstrap_members(
    inputs: torch.Tensor, targets: torch.Tensor, order: Integers, folds: int, rng: np.random.Generator
) -> tuple[torch.Tensor, Floats, Integers]:
    """The members, the targets (points, features, n) as they predict them out of sample, and the nets' widths."""
    first, widths = _choose_widths(inputs[:1], targets[0], order % min(len(order), folds), rng)
    held = order % MEMBERS == np.arange(MEMBERS)[:, None]
    weights = tensor(rng.exponential(size=held.shape)[:, order] * ~held, torch.float32)
    members, unseen = [], []
    for point in range(len(inputs)):
        here = inputs[point : point + 1]
        whole, decay = nets.train(first, here, targets[point], torch.ones(1, len(order)), 12 if point else 4)
        members.append(_retrained(whole, decay, here, targets[point], weights))
        unseen.append(_out_of_sample(members[-1], here, held))
    return torch.stack(members), np.array(unseen, dtype=float), widths


def _choose_widths(
    inputs: torch.Tensor, targets: torch.Tensor, folds: Integers, rng: np.random.Generator
) -> tuple[torch.Tensor, Integers]:
    """For each feature the net that cross-validates best, where a wider one must be 5% better, and its width."""
    (size, count), columns = targets.shape, inputs.shape[-1]
    held = folds == np.unique(folds)[:, None]
    tried = np.array([width for width in WIDTHS if width == WIDTHS[0] or width * (columns + 1) < 0.7 * count])
    candidates, errors = [], []
    for width in tried:
        start = nets.random_nets(columns - 1, np.full(size, width), rng)
        whole, decay = nets.train(start, inputs, targets, torch.ones(1, count), 28)
        members = _retrained(whole, decay, inputs, targets, tensor(~held, torch.float32))
        errors.append(np.mean((_out_of_sample(members, inputs, held) - array(targets)) ** 2, axis=1))
        candidates.append(whole)
    picks = np.argmin(np.array(errors) * 1.05 ** np.arange(len(tried))[:, None], axis=0)
    widest = int(tried[picks].max())
    chosen = [_widened(candidates[pick][feature], columns, widest) for feature, pick in enumerate(picks)]
    return torch.stack(chosen), tried[picks]


def _widened(net: torch.Tensor, columns: int, widest: int) -> torch.Tensor:
    layers = net[:-1].unflatten(0, (columns + 1, -1))
    return torch.cat([torch.nn.functional.pad(layers, (0, widest - layers.shape[1])).flatten(), net[-1:]])


def _retrained(
    whole: torch.Tensor, decay: torch.Tensor, inputs: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """The nets (weightings, features, parameters) under each weighting (weightings, n) of the specimens."""
    copies, each = len(weights), weights.repeat_interleave(len(whole), dim=0)
    trained, _ = nets.train(whole.repeat(copies, 1), inputs, targets.repeat(copies, 1), each, 6, decay.repeat(copies))
    return trained.unflatten(0, (copies, -1))


def _out_of_sample(members: torch.Tensor, inputs: torch.Tensor, held: Flags) -> Floats:
    """Each specimen's outputs (features, n) from the member that did not see it."""
    values = array(nets.outputs(members.flatten(0, 1), inputs)).reshape(*members.shape[:2], -1)
    return np.sum(values * held[:, None], axis=0)
