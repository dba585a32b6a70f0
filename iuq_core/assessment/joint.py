"""One likelihood from M models that may share their faults.

`estimates` (M,) are on the scale of the errors, and `errors` (n, M) are those in the tests that the models share.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special
from scipy.integrate import cumulative_trapezoid

from iuq_core.arrays import Floats, Integers
from iuq_core.assessment.copulas import STRONGEST_TAU, FrankCopula, GaussianCopula
from iuq_core.assessment.error_law import LEVELS, ErrorLaw, require_scatter
from iuq_core.assessment.groups import fit_groups
from iuq_core.assessment.homogeneous import predictive_law, without_each
from iuq_core.assessment.posterior import Likelihood, posterior
from iuq_core.errors import InputError

Copula = GaussianCopula | FrankCopula

FEWEST_FOR_FRANK = 9
"""Tests, of which the worst is then the edge of a 90% interval."""
_MOST_HELD_OUT = 200


@dataclass(frozen=True)
class Joint:
    """The joint likelihood, and what finding it showed."""

    likelihood: Likelihood
    tau: float | None = None
    """Kendall's tau, where one was fitted for all pairs."""
    widening: float = 1.0


def independent(likelihoods: Sequence[Likelihood]) -> Likelihood:
    widths = np.array([each.width for each in likelihoods])
    centre = np.average([each.centre for each in likelihoods], weights=(widths.min() / widths) ** 2)
    decay = sum(each.decay for each in likelihoods)
    return Likelihood(
        lambda truth: np.sum([each.log(truth) for each in likelihoods], axis=0), centre, widths.min(), decay
    )


def through_copula(estimates: Floats, laws: Sequence[ErrorLaw], copula: Copula) -> Likelihood:
    """The product of the models' likelihoods and the copula's density."""
    product = independent([Likelihood.of(*each) for each in zip(estimates, laws, strict=True)])

    def log(truth: Floats) -> Floats:
        scores = [law.normal_scores(estimate - truth) for estimate, law in zip(estimates, laws, strict=True)]
        return product.log(truth) + copula.log_density(np.stack(scores, axis=-1))

    return Likelihood(log, product.centre, product.width, min(law.tail for law in laws) + 1)


def fitted_gaussian(
    estimates: Floats,
    errors: Floats,
    experimental: float = 0.0,
    labels: Integers | None = None,
    member: int | None = None,
) -> Joint:
    """Normal errors under a Gaussian copula, with their biases, scatters and correlations all integrated out.

    The models' differences from one another are known without the true value. Regressing their mean error on those
    differences gives Student's t on n - M degrees of freedom, whose intervals cover exactly. With groups (`labels` and
    `member` as in `fit_groups`), the regression's errors in groups that it has not seen are the record instead.
    """
    count, size = errors.shape
    if count < size + 2:
        raise _too_few(count, size + 2, size)
    mean_error, mean_estimate = errors.mean(axis=1), estimates.mean()
    differences, new = errors - mean_error[:, None], estimates - mean_estimate
    noise = 1e-7 * errors.std(axis=0).min()
    fit = _Regression.of(differences, mean_error, noise)
    if fit.distance_from_span(new) > 0.1 * errors.std(axis=0).min():
        raise InputError(
            "Some of the models move together exactly in every test, yet their estimates do not, so the tests do not "
            'speak for this case. Use `method = "average"`.'
        )
    require_scatter(fit.sd * 1e-3, errors, "A blend of the models matches every test exactly")
    if labels is None:
        law = predictive_law(float(fit.predict(new)), fit.sd, fit.degrees, fit.leverage(new), experimental)
        return Joint(Likelihood.of(mean_estimate, law))
    unseen = np.empty(count)
    for group in range(labels.max() + 1):
        rest = labels != group
        if rest.sum() < size + 2:
            raise _too_few(int(rest.sum()), size + 2, size, " outside one of the groups")
        without = _Regression.of(differences[rest], mean_error[rest], noise)
        unseen[~rest] = mean_error[~rest] - without.predict(differences[~rest])
    if member is not None:  # a known group's bias is that under the very blend which is used
        unseen = mean_error - fit.predict(differences)
    law = fit_groups(unseen, labels, experimental, member).law
    likelihood = Likelihood.of(mean_estimate - float(fit.predict(new)), law)
    overfit = 1.0 if member is None else (count - 1) / fit.degrees
    widening = float(np.sqrt(overfit * (1 + fit.leverage(new))))
    return Joint(likelihood.widened(widening, likelihood.centre), widening=widening)


def fitted_frank(
    estimates: Floats, laws: Sequence[ErrorLaw], errors: Floats, grouped: Mapping[int, ErrorLaw] | None = None
) -> Joint:
    """Frank's copula at the mean Kendall's tau of the pairs, widened until it covers the held-out tests.

    Frank's dependence fades in the tails, so even near copies narrow its likelihood. Real models' need not fade, and
    the tests decide: the widening is the least with which a new test lies in its 90% interval nine times in ten.
    `grouped` is as in `held_out_misses`.
    """
    from scipy.stats import kendalltau

    count, size = errors.shape
    if count < FEWEST_FOR_FRANK:
        raise _too_few(count, FEWEST_FOR_FRANK, size)
    taus = np.nan_to_num([kendalltau(one, other).statistic for one, other in combinations(errors.T, 2)])
    tau = float(np.clip(taus.mean(), -STRONGEST_TAU if size == 2 else 0, STRONGEST_TAU))
    copula = FrankCopula.with_tau(tau, size)
    misses = np.sort(held_out_misses(errors, copula, grouped))
    widening = max(1.0, float(misses[int(np.ceil(0.9 * (len(misses) + 1) - 1e-9)) - 1]))
    likelihood = through_copula(estimates, laws, copula)
    return Joint(likelihood.widened(widening, float(posterior(likelihood).quantile(0.5))), tau, widening)


def held_out_misses(errors: Floats, copula: Copula, grouped: Mapping[int, ErrorLaw] | None = None) -> Floats:
    """How far each test lies from the median that the others give it, where 1 is the edge of the 90% interval.

    Each model's law is fitted again without the test, except those from groups of tests, which `grouped` gives by the
    model's index. Of a long record, an evenly spaced part is used.
    """
    count, size = errors.shape
    tests = np.unique(np.linspace(0, count - 1, _MOST_HELD_OUT).astype(int))
    laws, (shifts, scales) = [], np.empty((2, size, len(tests)))
    for model, own in enumerate(errors.T):
        if grouped and model in grouped:
            laws.append(grouped[model])
            shifts[model], scales[model] = own[tests], 1.0
        else:
            location, scale, _ = without_each(own, np.ones(count))
            laws.append(ErrorLaw.student(0, 1, count - 2))
            shifts[model], scales[model] = (own - location)[tests], scale[tests]
    centres = shifts - np.array([[law.centre] for law in laws])
    widths = scales * np.array([[law.width] for law in laws])
    middle = np.average(centres, axis=0, weights=(widths.min() / widths) ** 2)
    offsets = middle[:, None] + 0.3 * widths.min(axis=0)[:, None] * np.sinh(np.linspace(-7, 7, 281))
    logs, scores = np.zeros_like(offsets), []
    for law, shift, scale in zip(laws, shifts, scales, strict=True):
        nodes, at = law.nodes, (shift[:, None] - offsets) / scale[:, None]
        logs += np.interp(at, nodes, law.log_density(nodes))
        scores.append(np.interp(at, nodes, law.normal_scores(nodes)))
    density = special.softmax(logs + copula.log_density(np.stack(scores, axis=-1)), axis=1)
    cumulative = cumulative_trapezoid(density, offsets, initial=0)
    lower, median, upper = np.transpose(
        [np.interp(LEVELS * row[-1], row, own) for row, own in zip(cumulative, offsets, strict=True)]
    )
    return median / (median - np.where(median > 0, lower, upper))


def _too_few(count: int, needed: int, size: int, where: str = "") -> InputError:
    return InputError(
        f"Too few pairs to fit the dependence: the {size} models share {count} tests{where}, and {needed} are needed. "
        'State `tau`, or use `method = "average"`.'
    )


@dataclass(frozen=True)
class _Regression:
    """Least squares with an intercept, on those directions of the regressors in which they vary."""

    count: int
    centre: Floats
    directions: Floats
    lengths: Floats
    intercept: float
    slopes: Floats
    sd: float

    @classmethod
    def of(cls, regressors: Floats, targets: Floats, noise: float) -> "_Regression":
        count, centre, intercept = len(targets), regressors.mean(axis=0), targets.mean()
        left, lengths, directions = np.linalg.svd(regressors - centre, full_matrices=False)
        kept = lengths > noise * np.sqrt(count)
        left, lengths, directions = left[:, kept], lengths[kept], directions[kept]
        projected = left.T @ (targets - intercept)
        sd = np.linalg.norm(targets - intercept - left @ projected) / np.sqrt(count - 1 - len(lengths))
        return cls(count, centre, directions, lengths, intercept, (projected / lengths) @ directions, sd)

    @property
    def degrees(self) -> int:
        return self.count - 1 - len(self.lengths)

    def predict(self, regressors: Floats) -> Floats:
        return self.intercept + (regressors - self.centre) @ self.slopes

    def leverage(self, new: Floats) -> float:
        return float(1 / self.count + np.sum((self.directions @ (new - self.centre) / self.lengths) ** 2))

    def distance_from_span(self, new: Floats) -> float:
        offset = new - self.centre
        return float(np.linalg.norm(offset - (self.directions @ offset) @ self.directions))
