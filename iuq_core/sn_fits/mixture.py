"""The distribution of the aleatory inputs at one epistemic point."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from iuq_core.arrays import Floats
from iuq_core.sn_fits.sliced_normal import SlicedNormal


@dataclass(frozen=True)
class Mixture:
    """Normalised sliced normals on the unit cube, and their weights."""

    weights: Floats
    components: tuple[SlicedNormal, ...]

    def logpdf(self, points: Floats) -> Floats:
        """The log density at points (n, inputs)."""
        logs = [
            np.log(weight) + part.logpdf(points) for weight, part in zip(self.weights, self.components, strict=True)
        ]
        return np.logaddexp.reduce(logs, axis=0)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws (count, inputs)."""
        counts = rng.multinomial(count, self.weights)
        return rng.permutation(
            np.vstack([part.sample(n, rng) for n, part in zip(counts, self.components, strict=True)])
        )

    def quadrature(self, rng: np.random.Generator, count: int = 2**13) -> tuple[Floats, Floats]:
        """Points and weights that add to one, which give moments far more exactly than as many draws."""
        parts = [part.quadrature(count, rng) for part in self.components]
        weights = np.concatenate([share * softmax(logs) for share, (_, logs) in zip(self.weights, parts, strict=True)])
        return np.vstack([points for points, _ in parts])[weights > 0], weights[weights > 0]

    def region_levels(self, confidences: Floats, rng: np.random.Generator) -> Floats:
        """The log densities that bound the nested regions which hold these shares of the distribution."""
        points, weights = self.quadrature(rng)
        return np.quantile(self.logpdf(points), 1 - np.asarray(confidences), weights=weights, method="inverted_cdf")

    def describe(self) -> str:
        degrees = [str(part.degree) for part in self.components]
        if len(degrees) == 1:
            return "a normal distribution" if degrees == ["1"] else f"a sliced normal of degree {degrees[0]}"
        return f"a mixture of {len(degrees)} sliced normals, of degrees {', '.join(degrees[:-1])} and {degrees[-1]}"
