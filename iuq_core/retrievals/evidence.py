"""What each curve says about its specimen's inputs: an estimate, and the covariance that noise gives it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.comparison.block import Block
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.least_squares import descend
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

    def at(self, unknowns: Floats) -> Estimates:
        """The estimates at one epistemic point, from the best-fitting unknowns (specimens, unknowns).

        Where noise matters, the best fit of one curve can lie far from its specimen, where the model's slopes are
        others. The slopes are then taken at the inputs that are likeliest given the whole population.
        """
        estimates, own = self._linearised(unknowns), self.comparison.aleatory
        for _ in range(2 if noise_matters(estimates[self.sound]) else 0):
            population = fit_gaussians(estimates[self.sound], np.ones((1, 1, self.sound.sum())))
            mean, precision = population.means[0, 0], np.linalg.inv(population.covariances[0, 0])

            def posterior(
                specimens: Integers, rows: Floats, mean: Floats = mean, precision: Floats = precision
            ) -> tuple[Floats, Floats, Floats]:
                cost, gradient, curvature = self.comparison.linearise(specimens, rows)
                weight = self._noise_share[specimens]
                pull = weight[:, None] * (rows[:, :own] - mean) @ precision
                cost = cost + np.sum(pull * (rows[:, :own] - mean), axis=1)
                return cost, gradient[:, :own] + pull, curvature[:, :own, :own] + weight[:, None, None] * precision

            unknowns = descend(posterior, np.arange(len(unknowns)), unknowns, own, 12).rows
            estimates = self._linearised(unknowns)
        return estimates

    @cached_property
    def _noise_share(self) -> Floats:
        """For each specimen, the part of the variance that its weights assume which is noise."""
        blocks = self.comparison.blocks
        noise = self.comparison.by_specimen([np.sum(_noise_weight(each) * (each.roots > 0), 1) for each in blocks])
        return noise / self.comparison.by_specimen([np.sum(each.roots > 0, axis=1) for each in blocks]).clip(1) + 1e-12

    def _linearised(self, unknowns: Floats) -> Estimates:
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
        return Estimates(0.5 + (seen @ (a - 0.5)[..., None])[..., 0], errors + unseen / _IGNORANCE)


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
