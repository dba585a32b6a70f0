"""The step that finds each model's bias, scatter and uncertainty factor, and checks its record."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from iuq_core.arrays import Floats, Integers
from iuq_core.assessment import screening
from iuq_core.assessment.error_law import LEVELS, ErrorFit, ErrorLaw, from_error_scale, to_error_scale
from iuq_core.assessment.groups import fit_groups
from iuq_core.assessment.homogeneous import FEWEST_TESTS, NistStatistics, bin_weights, fit_homogeneous, nist_statistics
from iuq_core.check import Check
from iuq_core.errors import InputError
from iuq_pipeline.assessment.graph import RECORD_CHECKS
from iuq_pipeline.assessment.performance_data import PerformanceData, Tests
from iuq_pipeline.assessment.verdicts import concerning, verdict
from iuq_pipeline.readers.names import fold
from iuq_pipeline.step import Context, Record
from iuq_pipeline.study.assessment import AssessmentStudy, FactorSettings, ModelSettings
from iuq_pipeline.wording import counted, offer


@dataclass(frozen=True)
class ModelError:
    """How one model errs."""

    law: ErrorLaw
    factor: Floats
    """(3,) the 5%, 50% and 95% points of the estimate over, or minus, the true value."""
    fit: ErrorFit | None = None
    """None where the factor is stated."""
    nist: NistStatistics | None = None


@dataclass(frozen=True)
class ModelErrors:
    models: dict[str, ModelError]


def compute(context: Context[AssessmentStudy], performance_data: PerformanceData) -> ModelErrors:
    return fit_all(context.study, performance_data)


def record(context: Context[AssessmentStudy], result: ModelErrors, performance_data: PerformanceData) -> Record:
    figures = {model.name: figures_of(model, result.models[model.name]) for model in context.study.models}
    table = pd.json_normalize([{"model": name, **each} for name, each in figures.items()], sep="_")
    return Record(
        metrics={
            f"{row['model']}/{key}": value
            for row in table.to_dict("records")
            for key, value in row.items()
            if key != "model" and not np.isnan(value)
        },
        checks=checks_of(context.study, performance_data, result),
        table=table,
    )


def fit_all(study: AssessmentStudy, data: PerformanceData) -> ModelErrors:
    return ModelErrors(
        {
            model.name: _stated(model.factor, model.multiplicative)
            if model.factor
            else _fitted(model, data.tests[model.name])
            for model in study.models
        }
    )


def points(values: Floats) -> dict[str, float]:
    """The 5%, 50% and 95% points under their names in the summary."""
    return {"median": float(values[1]), "q05": float(values[0]), "q95": float(values[2])}


def figures_of(model: ModelSettings, error: ModelError) -> dict[str, object]:
    """A model's error in numbers, as the summary holds them."""
    figures: dict[str, object] = {"factor": points(error.factor)}
    if fit := error.fit:
        figures["bias"] = points(from_error_scale(fit.bias, model.multiplicative))
        figures["scatter"] = points(fit.scatter)
        figures["held_out_coverage"] = fit.held_out.coverage
    return figures | ({"nist": vars(error.nist)} if error.nist else {})


def numbered_groups(model: ModelSettings, groups: list[str]) -> tuple[Integers, int | None]:
    """The number of each test's group, and of the estimate's."""
    names, labels = np.unique([fold(group) for group in groups], return_inverse=True)
    if model.estimate_group is None:
        return labels, None
    own = str(model.estimate_group)
    if fold(own) not in names:
        raise InputError(f"`estimate_group` is `{own}`, and no test is in that group. {offer(own, groups)}")
    return labels, names.tolist().index(fold(own))


def _stated(factor: FactorSettings, multiplicative: bool) -> ModelError:
    if factor.median is not None and factor.scatter is not None:
        law = ErrorLaw.student(float(to_error_scale(factor.median, multiplicative)), factor.scatter)
    else:
        law = ErrorLaw.between(*to_error_scale(np.array([factor.q05, factor.q95]), multiplicative))
    return ModelError(law, from_error_scale(law.quantile(LEVELS), multiplicative))


def _fitted(model: ModelSettings, tests: Tests) -> ModelError:
    weights = bin_weights(tests.measured) if model.weighting == "bins" else None
    with concerning(f"Model `{model.name}`, {tests.file}"):
        if tests.groups:
            labels, member = numbered_groups(model, list(tests.groups))
            fit = fit_groups(tests.errors, labels, model.experimental_error, member)
        else:
            fit = fit_homogeneous(tests.errors, model.experimental_error, weights)
    nist = nist_statistics(tests.errors, model.experimental_error, weights) if model.multiplicative else None
    return ModelError(fit.law, from_error_scale(fit.law.quantile(LEVELS), model.multiplicative), fit, nist)


_ADVICE_AND_PASS = (
    (
        "The errors are not as assumed, and the answer may be too narrow. Sort the tests with `group`, "
        "or try the other kind of `error`.",
        "Held-out tests fall inside their 90% intervals as often as they should.",
    ),
    (
        "Check the values. If they are wrong, list them under `exclude`.",
        "No test, or group of tests, stands apart from the others.",
    ),
    (
        "The record may not hold there. Add tests nearer the estimate, or lower `applicability`.",
        "No model is taken as fully applicable outside the range of its tests.",
    ),
    (
        "One bias does not serve the whole range. Keep the tests near the estimate, sort them with `group`, "
        "or try the other kind of `error`.",
        "No trend in the errors moves the answer.",
    ),
    (
        "If they are points along a curve, or series of like tests, the answer may be too narrow. Give each curve or "
        "series a name of its own in a `group` column.",
        "Neighbouring rows do not err so alike as to leave too few independent tests.",
    ),
)


def checks_of(study: AssessmentStudy, data: PerformanceData, errors: ModelErrors) -> tuple[Check, ...]:
    faults: dict[str, list[str]] = {name: [] for name in RECORD_CHECKS}
    for model in study.models:
        if fit := errors.models[model.name].fit:
            for name, fault in _faults(model, data.tests[model.name], fit):
                faults[name].append(f"Model `{model.name}`: {fault}.")
    worded = zip(RECORD_CHECKS, _ADVICE_AND_PASS, strict=True)
    return tuple(verdict(name, faults[name], *words) for name, words in worded if data.tests)


def _faults(model: ModelSettings, tests: Tests, fit: ErrorFit) -> Iterator[tuple[str, str]]:
    """Each failed check's name, and what was found."""
    if not screening.covers(fit.held_out.coverage, fit.held_out.worth.sum()):
        yield "held-out coverage", f"its 90% intervals hold only {fit.held_out.coverage:.0%} of the held-out tests"
    predicted = to_error_scale(tests.predicted, model.multiplicative)
    estimate = float(to_error_scale(model.estimate, model.multiplicative))
    if model.applicability == 1 and abs(estimate - (predicted.min() + predicted.max()) / 2) > 0.6 * np.ptp(predicted):
        reach = f"{tests.predicted.min():.4g} to {tests.predicted.max():.4g}"
        yield "tested range", f"its estimate of {model.estimate:g} lies outside its values in the tests, {reach}"
    size = np.abs(tests.measured)
    if (tiny := (size > 0) & (size < 1e-9 * np.minimum(np.median(size), np.abs(tests.predicted)))).any():
        yield "typical tests", f"in {tests.where(tiny)} the measured value looks like a placeholder for zero"
    cases, errors, predicted = _alike_cases(model, tests, predicted)
    if len(errors) < FEWEST_TESTS or not np.ptp(errors):
        return
    if (apart := screening.outliers(errors)).any():
        yield (
            "typical tests",
            f"its error in {tests.where(np.isin(cases, np.flatnonzero(apart)))} is far from its others",
        )
    if abs(shift := screening.trend(errors, predicted, estimate)) > 0.5:
        yield "steady error", f"its error drifts with its value, by {shift:+.1f} standard deviations at the estimate"
    if (worth := screening.independent_tests(errors)) < min(10, len(errors) / 2):
        yield (
            "independent tests",
            f"neighbouring rows err alike, so its record is worth about {counted(round(worth), 'test')}",
        )


def _alike_cases(model: ModelSettings, tests: Tests, predicted: Floats) -> tuple[Integers, Floats, Floats]:
    """The cases that the estimate is taken to resemble: the tests, those of its own group, or the groups' means.

    Gives each test's case (-1 for none), and the cases' errors and predicted values in the order of the file.
    """
    cases = np.arange(len(tests))
    if tests.groups:
        labels, member = numbered_groups(model, list(tests.groups))
        in_file_order = np.argsort(np.argsort(np.unique(labels, return_index=True)[1]))
        cases = (
            in_file_order[labels] if member is None else np.where(labels == member, np.cumsum(labels == member) - 1, -1)
        )
    used = cases >= 0
    errors, predicted = (
        np.bincount(cases[used], each[used]) / np.bincount(cases[used]) for each in (tests.errors, predicted)
    )
    return cases, errors, predicted
