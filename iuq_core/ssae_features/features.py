"""One channel's features: a linear projection, and an autoencoder behind it."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.basis import Basis
from iuq_core.nrmse import nrmse
from iuq_core.ssae_features.autoencoder import Autoencoder, Penalties, train_autoencoder

HIDDEN_WIDTHS = (500, 50)
MOST_FEATURES = 20
"""The cap on a size that is chosen on validation curves."""
TRAINING_NOISE = 1e-3
"""Added to each coordinate of a simulated curve in training, as a share of the curves' variation."""


@dataclass(frozen=True)
class Recipe:
    """What the user asks of one channel's features."""

    size: int | None = None
    linear: bool = False
    penalties: Penalties = field(default_factory=Penalties)


@dataclass(frozen=True)
class ChannelFeatures:
    """Turns coordinates on `basis` into `size` features and back. Without an autoencoder they are the leading ones."""

    basis: Basis
    size: int
    autoencoder: Autoencoder | None = None
    reconstruction_nrmse: float = 0.0
    linear_nrmse: float = 0.0
    """That of as many principal components, on the same curves."""

    def encode(self, coordinates: Floats) -> Floats:
        """Features (..., size) of coordinates (..., components)."""
        if self.autoencoder is None:
            return coordinates[..., : self.size]
        features = self.autoencoder.encode(coordinates.reshape(-1, len(self.basis)))
        return features.reshape(*coordinates.shape[:-1], self.size)

    def decode(self, features: Floats) -> Floats:
        """The coordinates (n, components) that features (n, size) stand for."""
        if self.autoencoder is None:
            return np.pad(features, [(0, 0), (0, len(self.basis) - self.size)])
        return self.autoencoder.decode(features)

    def scored_on(self, curves: Floats) -> Self:
        """The same features with their reconstruction errors on curves (n, times)."""
        coordinates = self.basis.project(curves)
        rebuilt = self.basis.curves(self.decode(self.encode(coordinates)))
        linear = self.basis.leading(self.size).curves(coordinates[:, : self.size])
        return replace(
            self, reconstruction_nrmse=float(nrmse(curves, rebuilt)), linear_nrmse=float(nrmse(curves, linear))
        )


def choose_size(training: Floats, validation: Floats) -> int:
    """The fewest principal components that leave 1% of the validation rows' variation, or little more than any do."""
    axes = np.linalg.svd(training[:2000], full_matrices=False)[2][:MOST_FEATURES]
    whole = np.sum(validation**2)
    left = whole - np.cumsum(np.sum((validation @ axes.T) ** 2, axis=0))
    return 1 + int(np.argmax(left <= max(1e-4 * whole, 1.2 * left[-1])))


def learn_features(
    basis: Basis, training: Floats, validation: Floats, recipe: Recipe, rng: np.random.Generator, *, measured: bool
) -> tuple[ChannelFeatures, dict[str, list[float]]]:
    """Learn features from rows of coordinates on the basis. Also returns the autoencoder's loss curves.

    `measured` curves are few, so that all of them train the autoencoder once its size is chosen, and it has no linear
    path. Simulated curves get noise, and the autoencoder starts from the linear solution.
    """
    size = min(recipe.size or choose_size(training, validation), len(basis))
    if recipe.linear or not basis.spread.any() or (size == len(basis) and not measured):
        return ChannelFeatures(basis, size), {}
    widths = (*(max(min(width, len(basis.times)), size) for width in HIDDEN_WIDTHS), size)
    if measured:
        training = validation = np.vstack([training, validation])
    autoencoder, losses = train_autoencoder(
        training,
        validation[:2000],
        widths,
        recipe.penalties,
        rng,
        linear_path=not measured,
        noise=0.0 if measured else TRAINING_NOISE,
        steps=1500 if measured else int(np.clip(len(training) // 4, 240, 1500)),
    )
    return ChannelFeatures(basis, size, autoencoder), losses
