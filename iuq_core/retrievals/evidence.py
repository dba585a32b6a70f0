"""What each curve says about its specimen's inputs: an estimate, and the covariance that noise gives it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.comparison.block import Block
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.least_squares import descend
from iuq_core.sampling import sobol
from iuq_core.sn_fits.deconvolution import Estimates, fit_gaussians, noise_matters
from iuq_core.tensors import array, tensor

_IGNORANCE = 1e-3
"""The precision of an estimate about which the curve says nothing."""
_VOID = 4.0
"""A direction is void if crossing the whole range changes the curves by less than this times the surrogates' error."""


@dataclass(frozen=True, eq=False)
class Evidence:
    comparison: Comparison
    sound: Flags
    judged: bool
    """False where the curves have no samples to spare, so that their noise is unknown and none is taken out."""

    def at(self, unknowns: Floats, rng: np.random.Generator) -> Estimates:
        """The estimates at one epistemic point, from the best-fitting unknowns (specimens, unknowns).

        Where all the curves are blind to some combination of the inputs, the specimens are scattered over the whole
        ridge on which they fit. Otherwise, where noise matters, the best fit of one curve can lie far from its
        specimen, where the model's slopes are others. They are then taken at the likeliest inputs in the population.
        """
        (estimates, ridge), own = self._linearised(unknowns), self.comparison.aleatory
        everyone = np.arange(len(unknowns))
        if ridge.any():
            unknowns = unknowns.copy()
            steps = ridge @ (sobol(len(unknowns), own, rng) - unknowns[:, :own])[..., None]
            unknowns[:, :own] = np.clip(unknowns[:, :own] + steps[..., 0], 0.0, 1.0)
            scattered = self._linearised(descend(self.comparison.linearise, everyone, unknowns, own, 12).rows)[0]
            return replace(scattered, blind=estimates.blind)
        for _ in range(2 if noise_matters(estimates[self.sound]) else 0):
            population = fit_gaussians(estimates[self.sound], np.ones((1, 1, self.sound.sum())))
            posterior = partial(self._posterior, population.means[0, 0], np.linalg.inv(population.covariances[0, 0]))
            unknowns = descend(posterior, everyone, unknowns, own, 12).rows
            estimates = self._linearised(unknowns)[0]
        return estimates

    def _posterior(
        self, mean: Floats, precision: Floats, specimens: Integers, rows: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The cost with a Gaussian population's added, in proportion to the noise in the cost's weights."""
        (cost, gradient, curvature), own = self.comparison.linearise(specimens, rows), len(mean)
        weight = self._noise_share[specimens]
        pull = weight[:, None] * (rows[:, :own] - mean) @ precision
        cost = cost + np.sum(pull * (rows[:, :own] - mean), axis=1)
        return cost, gradient[:, :own] + pull, curvature[:, :own, :own] + weight[:, None, None] * precision

    def _ridge(self, unseen: Floats) -> Floats:
        """Of each specimen's void directions, as projections (n, a, a), those that every experiment has in common."""
        values, axes = np.linalg.eigh(unseen[self.sound].mean(axis=0))
        for number in np.unique(self.comparison.experiment_of[self.sound]):
            own = unseen[self.sound & (self.comparison.experiment_of == number)].mean(axis=0)
            values = np.minimum(values, np.sum(axes * (own @ axes), axis=0))
        along = unseen @ axes[:, values > 0.6]
        return along @ np.linalg.solve(along.mT @ along + 1e-9 * np.eye(along.shape[-1]), along.mT)

    @cached_property
    def _noise_share(self) -> Floats:
        """For each specimen, the part of the variance that its weights assume which is noise."""
        blocks = self.comparison.blocks
        noise = self.comparison.by_specimen([np.sum(_noise_weight(each) * (each.roots > 0), 1) for each in blocks])
        return noise / self.comparison.by_specimen([np.sum(each.roots > 0, axis=1) for each in blocks]).clip(1) + 1e-12

    def _linearised(self, unknowns: Floats) -> tuple[Estimates, Floats]:
        comparison, own = self.comparison, self.comparison.aleatory
        parts = [
            _moments(block, comparison.inputs(block.specimens, unknowns[block.specimens]), own)
            for block in comparison.blocks
        ]
        curvature, spread, change, gradient = (comparison.by_specimen(each) for each in zip(*parts, strict=True))
        values, axes = np.linalg.eigh(change)
        seen = (axes * (values > _VOID**2)[:, None]) @ axes.mT
        unseen = np.eye(own) - seen
        size = np.trace(curvature, axis1=1, axis2=2)[:, None, None] + 1e-30
        inverse = seen @ np.linalg.inv(seen @ curvature @ seen + size * (unseen + 1e-13 * np.eye(own))) @ seen
        errors = inverse @ spread @ inverse * self.judged
        step = -(inverse @ gradient[..., None])[..., 0]
        # A bound that holds a fit back by more than noise can explain is the model's doing, and stands.
        strain = -np.sum(step * gradient, axis=1) / self._noise_share
        a = unknowns[:, :own] + step * np.minimum(1.0, 3 / np.sqrt(strain.clip(1e-12)))[:, None] * self.judged
        ridge = self._ridge(unseen)
        values = 0.5 + ((seen + ridge) @ (a - 0.5)[..., None])[..., 0]
        missing = unseen - ridge
        return Estimates(
            values, errors + missing @ missing / _IGNORANCE, np.diag(ridge[self.sound].mean(axis=0))
        ), ridge


def _noise_weight(block: Block) -> Floats:
    """The variance that noise gives each weighted bin."""
    return block.roots**2 * block.noise_variance / block.bins.counts.clip(1)


def _moments(block: Block, rows: Floats, own: int) -> tuple[Floats, Floats, Floats, Floats]:
    """For each specimen: its curvature, the covariance of its gradient under noise, the mean square change of its
    curve over that of the surrogate's error, and its gradient."""
    values, slopes = (array(part) for part in block.surrogate.linearise(tensor(rows)))
    slopes = block.bins.spanned(slopes[..., :own])
    weighted, residuals = (
        block.roots[..., None] * slopes,
        block.roots * (block.bins.modelled(values) - block.bins.values),
    )
    shares = (
        block.bins.counts / block.bins.samples.clip(1)[:, None] / (block.surrogate.rms_error + 1e-9 * block.scale) ** 2
    )
    return (
        weighted.mT @ weighted,
        weighted.mT @ (_noise_weight(block)[..., None] * weighted),
        slopes.mT @ (shares[..., None] * slopes),
        (residuals[:, None] @ weighted)[:, 0],
    )
