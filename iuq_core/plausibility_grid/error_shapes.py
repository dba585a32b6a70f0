"""A dictionary of the shapes that model error commonly takes, set against the residuals of the best fit.

A term is a carrier (an offset, a gain, a curved response, a delay, or a change of one input) times a cosine along the
curve, in one block. Terms are ordered by block, then carrier, then cosine.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from iuq_core.arrays import Floats
from iuq_core.comparison.block import Block
from iuq_core.plausibility_grid.influence import Influence, Patch

WAVES = 6
PLAIN_CARRIERS = 4
"""Those that come before the inputs' own."""


@dataclass(frozen=True)
class ErrorShapes:
    """What each term would do to the fit, and what the residuals show of it. All norms are weighted."""

    squares: Floats
    """Each term's square norm (blocks, carriers, waves)."""
    unit: Floats
    """For each block, the square norm of an error as large as the channel's scale."""
    left: Floats
    """The inner products (terms, terms) of what is left of the terms once a and e have taken up all they can."""
    scores: Floats
    """Each specimen's inner products (n, terms) of its residual with those remainders."""
    moves: Floats
    """How far each term moves each of the influence's quantities (terms, quantities)."""


@dataclass(frozen=True)
class _Dictionary:
    gram: Floats
    across: Floats
    """For each specimen, the products (n, unknowns + 1, terms) of its slopes and its residual with the terms."""
    unit: Floats


def error_shapes(influence: Influence) -> ErrorShapes:
    blocks = [block for block in influence.comparison.blocks if block.informative]
    dictionary, own = _dictionary(influence, blocks), influence.comparison.aleatory
    across, gradient = dictionary.across[:, :-1], influence.state.gradient
    as_a = influence.own_inverse @ across[:, :own]
    as_e = np.sum(influence.joint.mT @ across, axis=0)
    left = dictionary.gram - np.tensordot(across[:, :own], as_a, ([0, 1], [0, 1])) - as_e.T @ influence.inverse @ as_e
    taken = (gradient[:, None, :own] @ as_a)[:, 0] + (gradient[:, None] @ influence.joint)[
        :, 0
    ] @ influence.inverse @ as_e
    return ErrorShapes(
        np.diag(dictionary.gram).reshape(len(blocks), -1, WAVES),
        dictionary.unit,
        left,
        taken - dictionary.across[:, -1],
        np.tensordot(across, influence.directions, ([0, 1], [0, 1])),
    )


def _dictionary(influence: Influence, blocks: list[Block]) -> _Dictionary:
    count, unknowns = influence.state.rows.shape
    terms = (PLAIN_CARRIERS + unknowns) * WAVES
    grams, unit = np.zeros((len(blocks), terms, terms)), np.full(len(blocks), 1e-300)
    across = np.zeros((count, unknowns + 1, len(blocks), terms))
    for number, block in enumerate(blocks):
        measured = np.sort(block.bins.times[block.bins.counts > 0])
        for patch in influence.patches(block) if len(measured) else ():
            roots = patch.roots[..., None]
            rank = np.searchsorted(measured, block.bins.of(block.bins.times, patch.own)) / len(measured)
            waves = np.cos(np.pi * rank[..., None] * np.arange(WAVES))
            columns = ((roots * _carriers(patch))[..., None] * waves[:, :, None]).reshape(*roots.shape[:2], terms)
            residuals = patch.modelled - block.bins.values[patch.own]
            across[patch.places, :, number] = (roots * np.dstack([patch.slopes, residuals])).mT @ columns
            grams[number] += columns.reshape(-1, terms).T @ columns.reshape(-1, terms)
            unit[number] += np.sum(roots**2) * block.scale**2
    return _Dictionary(block_diag(*grams), across.reshape(count, unknowns + 1, -1), unit)


def _carriers(patch: Patch) -> Floats:
    """(n, bins, carriers): a constant, the curve, its square, its rate of change, and its slope by each input."""
    bins, scale = patch.block.bins, patch.block.scale
    level = np.average(bins.basis.mean)
    centred = patch.modelled - (level if abs(level) > 3 * scale else 0.0)
    used = bins.of(bins.counts, patch.own) > 0
    steps = np.diff(bins.of(bins.times, patch.own), axis=1) * used[:, 1:]
    rises, steps = (np.pad(each, [(0, 0), (1, 1)]) for each in (np.diff(centred, axis=1) * (steps > 0), steps))
    rate = (rises[:, 1:] + rises[:, :-1]) / np.maximum(steps[:, 1:] + steps[:, :-1], 1e-300)
    return np.dstack([np.full_like(centred, scale), centred, centred**2 / scale, rate, patch.slopes])
