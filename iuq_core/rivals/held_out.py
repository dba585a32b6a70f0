"""The density that a rival gives to the curves of specimens that it was not fitted to.

The prediction is the simulator's alone, since a learned discrepancy would mend a wrong one. What the simulator misses
is taken as random, with a variance in each band of the spectrum. Those variances, the population and the epistemic
inputs come from the other specimens, and the specimen's own inputs are integrated out by Laplace's method.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.rivals.spectra import Spectra
from iuq_core.sn_fits.deconvolution import UNIFORM_VARIANCE, Estimates, fit_gaussians

_SCALES = 2.0 ** np.array([-1, 0, 1, 2, 4, 6, 8, 11, 14])
_SCALE_ODDS = np.array([10, 70, 10, 4, 2, 1, 1, 1, 1]) / 100
"""One specimen's variances may be these multiples of the others', so that a corrupt one is merely unlikely."""
_PRIOR_TERMS = 2.0
"""A band's variance is drawn toward that of the noise with the weight of this many terms."""


@dataclass(frozen=True)
class HeldOut:
    """Log densities (n,) lack a constant for each specimen, which is the same for all rivals."""

    log_densities: Floats
    variances: Floats
    """Of a term of each band (bands,), from all the specimens."""


def held_out(spectra: Spectra, unknowns: Floats, aleatory: int, folds: Integers, sound: Flags) -> HeldOut:
    """Score each fold by a fit to the `sound` specimens of the others. `unknowns` (n, unknowns) is the best fit."""
    a, e = unknowns[:, :aleatory], unknowns[0, aleatory:]
    logs, whole = np.empty(len(folds)), _variances(spectra, aleatory, sound)
    for fold in np.unique(folds):
        held = folds == fold
        known = sound & ~held if np.sum(sound & ~held) > 1 else ~held
        variances = _variances(spectra, aleatory, known)
        gram = np.einsum("nbij,b->nij", spectra.gram, 1 / variances)
        unpulled = _epistemic_step(gram[known], aleatory) - _epistemic_step(gram[sound | known], aleatory)
        gram = _moved(gram, aleatory, (np.clip(e + unpulled, 0.0, 1.0) - e) * (np.abs(e - 0.5) < 0.5))
        spread = spectra.terms[held] @ np.log(variances)
        mean, covariance = _population(gram[known], a[known])
        logs[held] = _log_density(gram[held], spectra.terms[held].sum(axis=1), mean - a[held], covariance) - spread / 2
    return HeldOut(logs, whole)


def _own_inverse(gram: Floats, aleatory: int) -> Floats:
    """The covariance of each specimen's inputs, with their bounds as a weak prior."""
    return np.linalg.inv(gram[:, :aleatory, :aleatory] + np.eye(aleatory) / UNIFORM_VARIANCE)


def _variances(spectra: Spectra, aleatory: int, known: Flags) -> Floats:
    """Restricted maximum likelihood: each band's squares, over the terms that the specimens' inputs leave free."""
    kept = [*range(aleatory), -1]
    gram, terms = spectra.gram[known][..., kept, :][..., kept], spectra.terms[known].sum(axis=0)
    variances = np.ones(len(terms))
    for _ in range(5):
        total = np.einsum("nbij,b->nij", gram, 1 / variances)
        inverse = _own_inverse(total, aleatory)
        left = np.pad(-(inverse @ total[:, :-1, -1:])[..., 0], [(0, 0), (0, 1)], constant_values=1.0)
        squares = np.einsum("nbij,nij->b", gram, left[:, :, None] * left[:, None]).clip(0)
        spent = np.einsum("nbij,nij->b", gram[..., :-1, :-1], inverse) / variances
        variances = (squares + _PRIOR_TERMS) / ((terms - spent).clip(0) + _PRIOR_TERMS)
    return variances


def _epistemic_step(gram: Floats, aleatory: int) -> Floats:
    """The Gauss-Newton step of the epistemic inputs for these specimens, with their own inputs following."""
    across = gram[:, :aleatory, aleatory:]
    reduced = np.sum(gram[:, aleatory:, aleatory:] - across.mT @ _own_inverse(gram, aleatory) @ across, axis=0)
    return np.linalg.solve(reduced[:-1, :-1] + np.eye(len(reduced) - 1) / UNIFORM_VARIANCE, reduced[:-1, -1])


def _moved(gram: Floats, aleatory: int, step: Floats) -> Floats:
    """The products of the aleatory slopes and the residual, once the epistemic inputs have taken a step."""
    columns = np.eye(gram.shape[-1])[:, [*range(aleatory), -1]]
    columns[aleatory:-1, -1] = -step
    return columns.T @ gram @ columns


def _population(gram: Floats, best: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of a normal population, with the uncertainty of that mean added."""
    count, inputs = best.shape
    errors = np.linalg.inv(gram[:, :-1, :-1] + np.eye(inputs) * (1e-3 + 1e-13 * np.abs(gram).max()))
    estimates = Estimates(best + (errors @ gram[:, :-1, -1:])[..., 0], errors)
    fit = fit_gaussians(estimates, np.ones((1, 1, count)), float(inputs), 30)
    return fit.means[0, 0].clip(0, 1), fit.covariances[0, 0] * (1 + 1 / count)


def _log_density(gram: Floats, terms: Floats, to_mean: Floats, covariance: Floats) -> Floats:
    """Integrate over each specimen's inputs, whose best fit is `to_mean` (n, aleatory) short of the population's."""
    precision, scaled = np.linalg.inv(covariance), gram / _SCALES[:, None, None, None]
    curvature, offset = scaled[..., :-1, :-1] + precision, to_mean[..., None]
    step = np.linalg.solve(curvature, scaled[..., :-1, -1:] + precision @ offset)
    left = np.pad(-step, [(0, 0), (0, 0), (0, 1), (0, 0)], constant_values=1.0)
    cost = (left.mT @ scaled @ left + (step - offset).mT @ precision @ (step - offset))[..., 0, 0]
    volume = np.linalg.slogdet(curvature)[1] + np.linalg.slogdet(covariance)[1] + np.outer(np.log(_SCALES), terms)
    return logsumexp(np.log(_SCALE_ODDS)[:, None] - (cost + volume) / 2, axis=0)
