"""Make one distribution from the models of one quantity: by mixing their answers, or by joining their likelihoods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.assessment import joint, screening
from iuq_core.assessment.copulas import FrankCopula, GaussianCopula
from iuq_core.assessment.distribution import Distribution, Stated, mixture
from iuq_core.assessment.error_law import ErrorLaw, to_error_scale
from iuq_core.assessment.homogeneous import FEWEST_TESTS
from iuq_core.assessment.posterior import Likelihood, posterior
from iuq_core.assessment.weights import averaging_weights, stacking_weights
from iuq_core.errors import InputError
from iuq_pipeline.assessment.model_errors import ModelError, numbered_groups
from iuq_pipeline.assessment.performance_data import Tests
from iuq_pipeline.assessment.shared_tests import shared_rows
from iuq_pipeline.assessment.verdicts import concerning
from iuq_pipeline.study.assessment import CombinationSettings, ModelSettings
from iuq_pipeline.wording import listed


@dataclass(frozen=True)
class Rival:
    """All that is known of one model."""

    settings: ModelSettings
    error: ModelError
    tests: Tests | None

    @property
    def estimate(self) -> float:
        return float(to_error_scale(self.settings.estimate, self.settings.multiplicative))

    @property
    def likelihood(self) -> Likelihood:
        return Likelihood.of(self.estimate, self.error.law)

    def answer(self, prior: Stated | None) -> Distribution:
        with concerning(f"Model `{self.settings.name}`"):
            return posterior(self.likelihood.to_power(self.settings.applicability), self.settings.multiplicative, prior)

    def repeats(self, other: "Rival") -> bool:
        """Whether it says just what the other says, as a copy or a rescaled copy does."""
        own, others = self.likelihood, other.likelihood
        distance = abs(own.centre - others.centre) + abs(own.width - others.width)
        return self.settings.error == other.settings.error and own.decay == others.decay and distance < 1e-8 * own.width


@dataclass(frozen=True)
class Combined:
    """The distribution of one quantity from all its models, and how it was found."""

    distribution: Distribution
    explanation: str
    weights: dict[str, float | None]
    """For each model. None where the likelihoods are joined."""
    faults: list[str] = field(default_factory=list)
    shared_tests: int = 0
    tau: float | None = None
    widening: float = 1.0
    correlation: Floats | None = None
    """(M, M) of the errors in the shared tests, for the models in `distinct`."""
    distinct: list[str] = field(default_factory=list)


def combine(
    everyone: Sequence[Rival], answers: Mapping[str, Distribution], settings: CombinationSettings, prior: Stated | None
) -> Combined:
    """`answers` holds each model's own distribution, by name. A copy of a model is left out."""
    names = [each.settings.name for each in everyone]
    first = [next(at for at, other in enumerate(everyone) if other is each or each.repeats(other)) for each in everyone]
    kept = sorted(set(first))
    copies = [f"`{names[at]}` repeats `{names[own]}` and adds nothing." for at, own in enumerate(first) if at != own]
    rivals, distinct = [everyone[at] for at in kept], [names[at] for at in kept]
    none: dict[str, float | None] = dict.fromkeys(names, 0.0 if settings.mixes or len(kept) == 1 else None)
    if len(kept) == 1:
        return Combined(answers[names[0]], " ".join([f"`{names[0]}` stands alone.", *copies]), none | {names[0]: 1.0})

    records = {name: each.tests for name, each in zip(distinct, rivals, strict=True) if each.tests}
    rows = shared_rows(records) if len(records) == len(rivals) else np.empty((0, len(rivals)), int)
    errors = correlation = None
    if len(rows) >= FEWEST_TESTS:
        errors = np.column_stack([tests.errors[own] for tests, own in zip(records.values(), rows.T, strict=True)])
        correlation = np.corrcoef(errors.T) if np.ptp(errors, axis=0).all() else None
    seen: dict[str, Any] = {"shared_tests": len(rows), "correlation": correlation, "distinct": distinct}

    if settings.mixes:
        weights, explanation, faults = _weighed(rivals, rows, settings.method)
        distribution = mixture([answers[name] for name in distinct], weights)
        shares = none | dict(zip(distinct, weights.tolist(), strict=True))
        return Combined(distribution, " ".join([explanation, *copies]), shares, faults, **seen)

    with concerning(f"Models {listed(distinct)}"):
        if settings.method == "independent" or settings.tau is not None or settings.correlation is not None:
            found, explanation, faults = _with_stated_dependence(rivals, errors, settings, kept)
        else:
            (found, explanation), faults = _with_fitted_dependence(rivals, rows, errors, settings.method), []
        likelihood = found.likelihood
        if settings.method != "independent":
            likelihood = likelihood.to_power(min(each.settings.applicability for each in rivals))
        distribution = posterior(likelihood, rivals[0].settings.multiplicative, prior)
    explanation = " ".join([explanation, *copies])
    return Combined(distribution, explanation, none, faults, tau=found.tau, widening=found.widening, **seen)


def _why_unshared(rivals: Sequence[Rival]) -> str:
    if stated := [each.settings.name for each in rivals if each.tests is None]:
        return f"there are no tests of {listed(stated)}"
    return f"the models share fewer than {FEWEST_TESTS} tests"


def _weighed(rivals: Sequence[Rival], rows: Integers, method: str) -> tuple[Floats, str, list[str]]:
    prior = np.array([each.settings.weight for each in rivals])
    if len(rows) < FEWEST_TESTS:
        if method == "stacking":
            raise InputError(
                f'Stacking needs tests of all models, and {_why_unshared(rivals)}. Use `method = "average"`.'
            )
        explanation = f"The models are averaged with their prior weights, because {_why_unshared(rivals)}."
        return prior / prior.sum(), explanation, [explanation] if all(each.tests for each in rivals) else []
    logs, worths = [], []
    for each, own in zip(rivals, rows.T, strict=True):
        assert each.tests and each.error.fit
        jacobian = np.log(each.tests.measured[own]) if each.settings.multiplicative else 0  # to the measurement's units
        logs.append(each.error.fit.held_out.log_density[own] - jacobian)
        worths.append(each.error.fit.held_out.worth[own])
    densities, worth = np.column_stack(logs), np.min(worths, axis=0)
    basis = f"how they predict {len(rows):,} shared tests, each held out in turn"
    if method == "stacking":
        return stacking_weights(densities, worth), f"The models are stacked by {basis}.", []
    return averaging_weights(densities, prior, worth), f"The models are averaged, weighted by {basis}.", []


def _with_stated_dependence(
    rivals: Sequence[Rival], errors: Floats | None, settings: CombinationSettings, kept: list[int]
) -> tuple[joint.Joint, str, list[str]]:
    copula: joint.Copula
    if settings.correlation is not None:
        copula, how = GaussianCopula(np.array(settings.correlation)[np.ix_(kept, kept)]), "the stated correlations"
    else:
        kind = FrankCopula if settings.method == "frank" else GaussianCopula
        copula, how = kind.with_tau(settings.tau or 0.0, len(rivals)), f"the stated tau of {settings.tau or 0:g}"
    if settings.method == "independent":
        likelihood = joint.independent([each.likelihood.to_power(each.settings.applicability) for each in rivals])
        explanation = "The models' likelihoods are multiplied, as if their errors were independent."
    else:
        likelihood = joint.through_copula(_estimates(rivals), [each.error.law for each in rivals], copula)
        name = "Frank's" if settings.method == "frank" else "a Gaussian"
        explanation = f"The models are joined by {name} copula with {how}."
    faults = []
    if errors is not None and np.ptp(errors, axis=0).all():
        inside = joint.held_out_misses(errors, copula, _grouped(rivals)) <= 1
        if not screening.covers(inside.mean(), len(inside)):
            faults.append(f"With the stated dependence, 90% intervals hold only {inside.mean():.0%} of held-out tests.")
    return joint.Joint(likelihood, settings.tau), explanation, faults


def _with_fitted_dependence(
    rivals: Sequence[Rival], rows: Integers, errors: Floats | None, method: str
) -> tuple[joint.Joint, str]:
    if errors is None:
        raise InputError(f"Their dependence cannot be fitted, because {_why_unshared(rivals)}. State `tau`.")
    basis = f"fitted to {len(rows):,} shared tests"
    if method == "frank":
        found = joint.fitted_frank(_estimates(rivals), [each.error.law for each in rivals], errors, _grouped(rivals))
        wider = f" Held-out tests call for an answer {found.widening:.2f} times as wide." if found.widening > 1 else ""
        return found, f"The models are joined by Frank's copula, with a tau of {found.tau:.2f} {basis}.{wider}"
    labels = member = None
    for each, own in zip(rivals, rows.T, strict=True):
        if labels is None and each.tests and each.tests.groups:
            labels, member = numbered_groups(each.settings, [each.tests.groups[row] for row in own])
    experimental = min(each.settings.experimental_error for each in rivals)
    found = joint.fitted_gaussian(_estimates(rivals), errors, experimental, labels, member)
    return found, f"The models are joined by a Gaussian copula, with correlations {basis}."


def _grouped(rivals: Sequence[Rival]) -> dict[int, ErrorLaw]:
    return {at: each.error.law for at, each in enumerate(rivals) if each.settings.group is not None}


def _estimates(rivals: Sequence[Rival]) -> Floats:
    return np.array([each.estimate for each in rivals])
