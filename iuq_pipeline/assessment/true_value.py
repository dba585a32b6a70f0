"""The step that gives the distribution of the true value."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from iuq_core.assessment.distribution import Distribution, Stated, with_upsets
from iuq_core.assessment.error_law import LEVELS
from iuq_core.assessment.posterior import posterior
from iuq_core.assessment.submodels import draw_parts, part_shares
from iuq_core.check import Check
from iuq_core.errors import InputError
from iuq_pipeline.assessment.code import run_code
from iuq_pipeline.assessment.combination import Combined, Rival, combine
from iuq_pipeline.assessment.model_errors import ModelErrors, points
from iuq_pipeline.assessment.performance_data import PerformanceData
from iuq_pipeline.assessment.verdicts import verdict
from iuq_pipeline.step import Context, Record
from iuq_pipeline.study.assessment import AssessmentStudy, CodeSettings, StatedDistribution

_MOST_FAILING = 0.01
"""The share of a code's evaluations that may give no number."""


@dataclass(frozen=True)
class TrueValue:
    """The answer, and the distributions that it is made of."""

    distribution: Distribution
    without_upsets: Distribution
    models: dict[str, Distribution]
    parts: dict[str | None, Combined]
    """As the study's `parts`."""
    shares: dict[str, float]
    """Of the variance of the rank of a code's output, by part."""
    checks: tuple[Check, ...]


def compute(
    context: Context[AssessmentStudy], performance_data: PerformanceData, model_errors: ModelErrors
) -> TrueValue:
    return assess(context.study, performance_data, model_errors)


def record(context: Context[AssessmentStudy], result: TrueValue, **_: object) -> Record:
    weights = {name: weight for part in result.parts.values() for name, weight in part.weights.items()}
    rows = [
        {"model": name, "weight": weights[name], **points(each.quantile(LEVELS))}
        for name, each in result.models.items()
    ]
    return Record(
        metrics=points(result.distribution.quantile(LEVELS))
        | {f"{name}/weight": weight for name, weight in weights.items() if weight is not None},
        checks=result.checks,
        table=pd.DataFrame(rows),
    )


def stated(settings: StatedDistribution) -> Stated:
    return Stated(settings.distribution, *settings.parameters)


def assess(study: AssessmentStudy, data: PerformanceData, errors: ModelErrors) -> TrueValue:
    prior = stated(study.prior) if study.prior else None
    rivals = {model.name: Rival(model, errors.models[model.name], data.tests.get(model.name)) for model in study.models}
    answers = {name: rival.answer(prior) for name, rival in rivals.items()}
    parts = {
        part: combine([rivals[model.name] for model in models], answers, study.combination, prior)
        for part, models in study.parts.items()
    }
    checks = [*_combination_checks(parts, answers)] if len(rivals) > len(parts) else []
    if prior:
        checks.append(_prior_check(prior, rivals, parts[None]))
    shares: dict[str, float] = {}
    if study.code:
        usual, shares, check = _through_code(study.code, {str(part): each for part, each in parts.items()}, study.seed)
        checks.append(check)
    else:
        usual = parts[None].distribution
    answer = with_upsets(usual, stated(study.upset).tabulated(), study.upset.weight) if study.upset else usual
    return TrueValue(answer, usual, answers, parts, shares, tuple(checks))


def _through_code(
    code: CodeSettings, parts: Mapping[str, Combined], seed: int
) -> tuple[Distribution, dict[str, float], Check]:
    draws = draw_parts([each.distribution for each in parts.values()], code.samples, np.random.default_rng(seed))
    outputs = run_code(code, list(parts), draws)
    failed = ~np.isfinite(outputs)
    faults = []
    if failed.any():
        first = ", ".join(f"{part} = {value:.4g}" for part, value in zip(parts, draws[failed.argmax()], strict=True))
        faults = [
            f"The code {code.python} gives no number in {failed.sum():,} of {len(failed):,} cases, as at {first}."
        ]
    advice = "Make it handle all values that the parts can take, which under additive error include negative ones."
    if failed.mean() > _MOST_FAILING:
        raise InputError(f"{faults[0]} {advice}")
    shares = part_shares(draws[~failed], outputs[~failed])
    check = verdict("code runs", faults, f"They are left out. {advice}", f"The code ran in all {len(failed):,} cases.")
    return Distribution.of_samples(outputs[~failed]), dict(zip(parts, shares.tolist(), strict=True)), check


def _counting(part: Combined) -> list[str]:
    """The models that have a say in the answer."""
    return [name for name, weight in part.weights.items() if weight is None or weight > 0.01]


def _far_apart(one: Distribution, other: Distribution) -> bool:
    return abs(one.probability_below(other) - 0.5) > 0.495


def _combination_checks(parts: Mapping[str | None, Combined], answers: Mapping[str, Distribution]) -> Iterator[Check]:
    yield verdict(
        "combination",
        (fault for part in parts.values() for fault in part.faults),
        "Give all models the same tests, named in a `test` column, and leave weights and dependence to be fitted.",
        "Nothing in the tests speaks against the way in which the models are combined.",
    )
    yield verdict(
        "models agree",
        (
            f"`{one}` and `{other}` lie further apart than their errors allow."
            for part in parts.values()
            for one, other in combinations(_counting(part), 2)
            if _far_apart(answers[one], answers[other])
        ),
        "At least one is outside its record here. Check the estimates and their units, or lower `applicability`.",
        "The models that count agree within their errors.",
    )


def _prior_check(prior: Stated, rivals: Mapping[str, Rival], combined: Combined) -> Check:
    before = prior.tabulated()

    def conflicts(rival: Rival) -> bool:
        alone = posterior(rival.likelihood, rival.settings.multiplicative)
        allowed = np.ptp(alone.cdf(before.quantile([1e-4, 1 - 1e-4])))  # near the edge of a wide prior is no conflict
        return _far_apart(alone, before) and allowed < 0.5

    return verdict(
        "prior agrees",
        (
            f"The prior and `{name}` all but exclude each other."
            for name in _counting(combined)
            if conflicts(rivals[name])
        ),
        "The answer is a compromise that neither supports. Check the prior and its units.",
        "The prior agrees with the models.",
    )
