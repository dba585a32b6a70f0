"""How far model error may have moved the answer, judged by the part of it that shows as misfit.

Model error has three parts: one that each specimen's own inputs take up, one that looks like a change of e, and one
that is left in the residuals. Only the last is seen, but its shape tells of the others. Each hypothesis says that the
error is mostly one carrier, waxing and waning smoothly along the curve, in all channels or in one, over a background of
all carriers. The hypotheses are Gaussian, so each has a closed-form likelihood and posterior, and these are averaged.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from iuq_core.arrays import Floats
from iuq_core.plausibility_grid.error_shapes import PLAIN_CARRIERS, WAVES, ErrorShapes

DECAY = 1.5
"""The k-th cosine's amplitude falls as 1 + k to this power."""
BACKGROUNDS = (0.3, 1.0)
"""The background's size beside the main carrier's."""
LARGEST = 0.1
"""Amplitudes, over a channel's scale, are equally likely in each decade up to this or three times the misfit."""
RESOLUTION = 0.1
"""No real error is exactly of these shapes, so each component of the misfit is read only to this share of its norm."""
TEMPER = 0.5
"""For the same reason, the likelihood counts to this power."""
LEAST_SPECIMENS = 4


@dataclass(frozen=True)
class ModelError:
    """A Gaussian mixture for the shift of each quantity: `weights` (k,), `means` and `sds` (k, quantities)."""

    visible: float
    """The weighted norm of the misfit that the specimens have in common."""
    certain: float
    """The same, less what noise could have made of nothing."""
    faintest: float
    """The norm below which a common misfit would be lost in the noise."""
    weights: Floats
    means: Floats
    sds: Floats

    def quantile(self, level: float) -> Floats:
        """Of each quantity's shift."""
        low, high = (self.means - 8 * self.sds).min(axis=0), (self.means + 8 * self.sds).max(axis=0)
        for _ in range(40):
            middle = (low + high) / 2
            under = self.weights @ ndtr((middle - self.means) / self.sds) < level
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return (low + high) / 2


def model_error(shapes: ErrorShapes) -> ModelError:
    mains, background, chances = _priors(shapes)
    readout, seen, noise, visible = _visible_part(shapes)
    faintest = float(np.sqrt(2 * noise * np.sqrt(2 * len(seen))))
    certain = float(np.sqrt(max(visible**2 - faintest**2, 0.0)))
    noise += (RESOLUTION * visible) ** 2
    spectrum, turn = np.linalg.eigh(readout @ background @ readout.T)
    readout, seen, spectrum = turn.T @ readout, turn.T @ seen, spectrum.clip(0)
    shown, moved = readout @ mains, shapes.moves.T @ mains
    across = shapes.moves.T @ background @ readout.T
    hidden = np.sum(shapes.moves * (background @ shapes.moves), axis=0)
    whole = np.sqrt(shapes.unit.sum())
    top = max(LARGEST, 3 * certain / whole)
    logs, means, variances = [], [], []
    for size in top * 0.5 ** np.arange(max(np.log2(top * whole / np.sqrt(noise)) + 3, 4)):
        for share in BACKGROUNDS:
            behind = (share * size) ** 2
            variance = behind * spectrum + noise
            scaled = size * shown / variance[:, None]
            precision = np.eye(WAVES) + size * shown.mT @ scaled
            pull = seen @ scaled
            inverse = np.linalg.inv(precision)
            waves = (inverse @ pull[..., None])[..., 0]
            effect = size * moved - behind * across @ scaled
            fit = (
                np.sum(np.log(variance) + seen**2 / variance)
                + np.linalg.slogdet(precision)[1]
                - np.sum(pull * waves, 1)
            )
            logs.append(np.log(chances) - TEMPER * fit / 2)
            means.append((effect @ waves[..., None])[..., 0] + behind * across @ (seen / variance))
            rest = (behind * hidden - behind**2 * across**2 @ (1 / variance)).clip(0)
            variances.append(np.sum((effect @ inverse) * effect, axis=-1) + rest)
    weights = softmax(np.concatenate(logs))
    kept = weights > 1e-6
    return ModelError(
        visible, certain, faintest, weights[kept], np.vstack(means)[kept], np.sqrt(np.vstack(variances)[kept]) + 1e-300
    )


def _priors(shapes: ErrorShapes) -> tuple[Floats, Floats, Floats]:
    """Factors (hypotheses, terms, waves) of the main carriers, the background's covariance, and the chances.

    Each has the size of the channels' scale. A fault in the physics acts on all channels alike, and a sensor's on one.
    """
    blocks, carriers, _ = shapes.squares.shape
    odds = np.where(np.arange(carriers) < PLAIN_CARRIERS, 1 / PLAIN_CARRIERS, 1 / (carriers - PLAIN_CARRIERS))
    scopes = np.vstack([np.ones(blocks), np.eye(blocks)]) if blocks > 1 else np.ones((1, 1))
    waves, mains, chances = (1.0 + np.arange(WAVES)) ** -DECAY, [], []
    for number, scope in enumerate(scopes):
        squares = scope @ shapes.squares[:, :, 0]
        for carrier in np.flatnonzero(squares > 1e-14 * (scope @ shapes.unit)):
            factor = np.zeros((blocks, carriers, WAVES, WAVES))
            factor[:, carrier] = scope[:, None, None] * np.diag(waves / np.linalg.norm(waves))
            mains.append(factor.reshape(-1, WAVES) * np.sqrt(scope @ shapes.unit / squares[carrier]))
            chances.append(odds[carrier] / (blocks if number else 1))
    factors, shares = np.array(mains), np.array(chances) / np.sum(chances)
    return factors, np.tensordot(factors * shares[:, None, None], factors, ([0, 2], [0, 2])), shares


def _visible_part(shapes: ErrorShapes) -> tuple[Floats, Floats, float, float]:
    """The residuals' common part, on orthonormal axes of what the dictionary can show.

    Returns the matrix that takes the terms' coefficients there, the part seen, its noise's variance on one axis, and
    its norm. The norm comes from products between different specimens, to which noise adds nothing, however it is
    correlated along a curve.
    """
    scaling = 1 / np.sqrt(shapes.squares.ravel() + 1e-18 * shapes.unit.sum())
    values, axes = np.linalg.eigh(shapes.left * np.outer(scaling, scaling))
    kept = values > min(1e-6, values.max() / 2)
    roots, axes = np.sqrt(values[kept].clip(1e-12)), axes[:, kept]
    each = (shapes.scores * scaling) @ axes / roots
    seen, count = each.sum(axis=0), len(each)
    readout = roots[:, None] * axes.T / scaling
    if count < LEAST_SPECIMENS:
        return readout, seen, 1.0, float(np.sqrt(max(seen @ seen - len(seen), 0.0)))
    scatter = np.sum((each - each.mean(axis=0)) ** 2) * count / (count - 1)
    return readout, seen, max(scatter / max(len(seen), 1), 0.2), float(np.sqrt(max(seen @ seen - scatter, 0.0)))
