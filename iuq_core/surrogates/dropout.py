"""A surrogate whose uncertainty is that of MC dropout (Gal and Ghahramani, 2016)."""

from dataclasses import replace

import numpy as np

from iuq_core.arrays import Flags, Floats
from iuq_core.progress import Progress, silent
from iuq_core.surrogates.emulator import ChannelSurrogate
from iuq_core.surrogates.network import Networks, dropping, train_networks
from iuq_core.tensors import array, tensor

WIDTHS = (96, 96)
RATE = 0.002
"""A simulator has no noise to guard against, and the usual tenth would cost accuracy and overstate the error."""
STEPS = 1500
PASSES = 50
_MOST_ROWS = 200


def dropout_surrogate(
    blank: ChannelSurrogate,
    rows: Floats,
    coordinates: Floats,
    held: Flags,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> tuple[ChannelSurrogate, Floats, list[float]]:
    """Train a net with dropout on the runs that are not `held`. Returns it, a sample of its errors, and its losses.

    The errors are the thinned nets' departures at the held rows. Dropout knows nothing of the simulator, so they are
    scaled up wherever the held runs show more.
    """
    scale = np.sqrt(np.maximum(blank.basis.spread, 1e-3))
    steps, targets = int(np.clip(len(rows) // 4, STEPS, 15_000)), coordinates[~held] / scale
    net, losses = train_networks(rows[~held], targets[None], WIDTHS, steps, rng, progress, dropout=RATE)
    net = net.followed_by(np.diag(scale), np.zeros(len(scale)))
    surrogate, errors = replace(blank, network=net, process=None), departures(net, rows[held][:_MOST_ROWS], rng)
    seen = np.mean((coordinates[held] - surrogate.coordinates(rows[held])) ** 2)
    return surrogate, np.vstack(list(errors)) * np.sqrt(max(1.0, seen / (np.mean(errors**2) + 1e-300))), losses


def departures(net: Networks, rows: Floats, rng: np.random.Generator) -> Floats:
    """How far passes with dropped units lie from the whole net (passes, n, outputs)."""
    passes = net.predict(tensor(np.tile(rows, (PASSES, 1))), dropping(RATE, rng)).unflatten(0, (PASSES, -1))
    return array(passes - net.predict(tensor(rows)))
