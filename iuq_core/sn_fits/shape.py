"""Choose the distribution's shape by cross-validation, and fit a distribution of that shape."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import kurtosis, skew

from iuq_core.arrays import Floats
from iuq_core.sn_fits.deconvolution import Estimates, Gaussians, fit_gaussians, noise_matters
from iuq_core.sn_fits.likelihood import Likelihood
from iuq_core.sn_fits.mixture import Mixture
from iuq_core.sn_fits.sliced_normal import SlicedNormal, monomials

FOLDS = 5
MOST_COMPONENTS = 5
SHRINKAGES = (0.02, 1.0, 4.0, 16.0)
STRENGTHS = (1.5, 3.0)
MOST_MONOMIALS = 45
"""Higher degrees are tried only up to this many monomials, and with two specimens for each."""
MOST_SPECIMENS = 1000
"""More would hardly change the choice."""
MOST_ON_BOUNDS = 0.2
"""With a greater share of specimens on a bound, the likelihood of a higher degree has no maximum."""


@dataclass(frozen=True)
class Shape:
    """All that is chosen once, at the best point."""

    shares: Floats
    """Each specimen's share (components, n) in each component, from which the fit at every point starts."""
    shrinkage: float
    degrees: tuple[int, ...]
    strengths: tuple[float, ...]


def choose_shape(estimates: Estimates, degree: int | None, rng: np.random.Generator) -> Shape:
    """Add components, then raise each one's degree, for as long as that predicts held-out specimens clearly better.

    A given `degree` makes it a single sliced normal.
    """
    count, inputs = estimates.values.shape
    # An order that does not depend on how the specimens were listed.
    some = np.lexsort(estimates.values.T.round(4))[rng.permutation(count)[:MOST_SPECIMENS]]
    sample = estimates[some]
    held = np.arange(len(some)) % min(FOLDS, count) == np.arange(min(FOLDS, count))[:, None]
    shrinkage, scores = _best_shrinkage(sample, held)
    fit = fit_gaussians(sample, np.ones((1, 1, len(some))), shrinkage)
    for components in range(2, 1 if degree else min(MOST_COMPONENTS, count // max(12, 3 * inputs)) + 1):
        rival, rival_scores = _mixture(sample, held, components, shrinkage)
        if not _clearly_better(rival_scores, scores):
            break
        fit, scores = rival, rival_scores
    degrees, strengths = [], []
    for frame, (points, weights) in zip(_frames(fit), _likely_inputs(fit, sample, rng), strict=True):
        tried = [degree] if degree else [1, *(() if noise_matters(sample) else _degrees(inputs, weights.sum()))]
        found = _best_degree(frame, points, weights, np.tile(held, len(points) // len(some)), tried, rng)
        degrees.append(found[0])
        strengths.append(found[1])
    return Shape(fit.explain(estimates)[1][0], shrinkage, tuple(degrees), tuple(strengths))


def fit_shape(estimates: Estimates, shape: Shape, rng: np.random.Generator) -> Mixture:
    """The distribution of that shape, whose every component has the moments that are left once noise is taken out."""
    fit, components = fit_gaussians(estimates, shape.shares[None], shape.shrinkage), []
    for number, (frame, (points, weights)) in enumerate(
        zip(_frames(fit), _likely_inputs(fit, estimates, rng), strict=True)
    ):
        component, degree = frame, shape.degrees[number]
        piled = weights @ np.any((points <= 0) | (points >= 1), axis=1) > MOST_ON_BOUNDS * weights.sum()
        if degree > 1 and weights.sum() > 3 and not piled:
            likelihood = Likelihood(frame, degree, points, rng)
            starts = likelihood.starts(far=len(shape.degrees) == 1)
            best = min(
                (likelihood.fit(weights, shape.strengths[number], start) for start in starts), key=lambda f: f[1]
            )
            component = likelihood.sliced_normal(best[0])
        sd = np.sqrt(np.diag(fit.covariances[0, number]))
        components.append(component.matched(fit.means[0, number], sd, rng).normalised(rng))
    return Mixture(fit.weights[0], tuple(components))


def _clearly_better(scores: Floats, others: Floats, errors: float = 1.0) -> bool:
    gains = scores - others
    return bool(gains.mean() > errors * gains.std() / np.sqrt(len(gains)))


def _best_shrinkage(sample: Estimates, held: Floats) -> tuple[float, Floats]:
    if len(sample) < 4:
        return SHRINKAGES[-1], np.zeros(len(sample))
    shares = np.tile(~held, (len(SHRINKAGES), 1))[:, None].astype(float)
    densities = fit_gaussians(sample, shares, np.repeat(SHRINKAGES, len(held)), 30).explain(sample)[0]
    scores = np.sum(densities.reshape(len(SHRINKAGES), *held.shape) * held, axis=1)
    return SHRINKAGES[scores.sum(axis=1).argmax()], scores[scores.sum(axis=1).argmax()]


def _mixture(sample: Estimates, held: Floats, components: int, shrinkage: float) -> tuple[Gaussians, Floats]:
    """The best of several starts on all specimens, and each specimen's log density under the best without its fold."""
    values = np.clip(sample.values, 0.0, 1.0)
    standard = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
    views = np.hstack([standard, standard @ np.linalg.svd(standard, full_matrices=False)[2][:2].T])
    views = views + 1e-9 * np.cos(np.arange(len(views)))[:, None]
    views = views[:, np.argsort(kurtosis(views) - skew(views) ** 2)[:3]]
    slices = np.argsort(np.argsort(views.T), axis=1) * components // len(values)
    starts = slices[:, None] == np.arange(components)[:, None]
    taken = np.vstack([~held, np.ones(len(values))])
    fits = fit_gaussians(sample, (taken[:, None, None] * starts).reshape(-1, *starts.shape[1:]), shrinkage, 30)
    densities = fits.explain(sample)[0].reshape(len(taken), len(starts), -1)
    best = np.argmax(np.sum(densities * taken[:, None], axis=-1), axis=1)
    last = [(len(taken) - 1) * len(starts) + best[-1]]
    scores = np.sum(densities[np.arange(len(held)), best[:-1]] * held, axis=0)
    return Gaussians(fits.weights[last], fits.means[last], fits.covariances[last]), scores


def _degrees(inputs: int, specimens: float) -> list[int]:
    return [
        degree
        for degree in (2, 3)
        if len(monomials(inputs, degree)) <= min(MOST_MONOMIALS, specimens / 2, specimens - 25)
    ]


def _best_degree(
    frame: SlicedNormal, points: Floats, weights: Floats, held: Floats, degrees: list[int], rng: np.random.Generator
) -> tuple[int, float]:
    best, best_scores = (degrees[0], STRENGTHS[-1]), None
    for degree in degrees if degrees != [1] else ():
        likelihood = Likelihood(frame, degree, points, rng)
        start = likelihood.starts(far=False)[0]
        for strength in STRENGTHS[::-1] if degree > 1 else STRENGTHS[:1]:
            fits = (likelihood.fit(weights * ~fold, strength, start)[0] for fold in held)
            scores = weights * np.sum([likelihood.log_densities(each) for each in fits] * held, axis=0)
            if best_scores is None or _clearly_better(scores, best_scores, 0.3):
                best, best_scores = (degree, strength), scores
        if best[0] != degree:
            break
    return best


def _frames(fit: Gaussians) -> list[SlicedNormal]:
    return [
        SlicedNormal.gaussian(mean.clip(0, 1), each)
        for mean, each in zip(fit.means[0], fit.covariances[0], strict=True)
    ]


def _likely_inputs(fit: Gaussians, estimates: Estimates, rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
    """For each component, points that stand for the specimens' true inputs, and their weights."""
    _, shares, inverse, solved = (part[0] for part in fit.explain(estimates))
    if not noise_matters(estimates):
        return [(estimates.values.clip(0, 1), each) for each in shares]
    covariances = fit.covariances[0]
    values, axes = np.linalg.eigh(covariances[:, None] - covariances[:, None] @ inverse @ covariances[:, None])
    scatter = (axes @ (np.sqrt(values.clip(0)) * rng.standard_normal(solved.shape))[..., None])[..., 0]
    centres = fit.means[0][:, None] + solved @ covariances
    points = np.concatenate([centres + scatter, centres - scatter], axis=1).clip(0, 1)
    return list(zip(points, np.tile(shares, 2) / 2, strict=True))
