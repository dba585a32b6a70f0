"""The last step of an assessment: its page, its summary and its closing lines."""

from typing import Any

from iuq_core.check import Check
from iuq_pipeline.assessment import figures
from iuq_pipeline.assessment.evidence import CombinedEvidence
from iuq_pipeline.assessment.summary import Assessed, summary_of, tables_of
from iuq_pipeline.assessment.true_value import stated
from iuq_pipeline.assessment.verdicts import verdict
from iuq_pipeline.report.page import number, percent, render
from iuq_pipeline.step import Context, Deliverable, Record
from iuq_pipeline.study.assessment import AssessmentStudy

_RAREST = 1e-4
"""Below this, a probability says more of the assumed shape of the tails than of the tests."""


def compute(context: Context[AssessmentStudy], evidence: CombinedEvidence | None = None, **steps: Any) -> Deliverable:
    study, models = context.study, Assessed(**steps) if steps else None
    summary = summary_of(study, models, evidence)
    headline = _headline(study, summary, models)
    page = render(
        "assessment.html",
        "iuq_pipeline.assessment",
        title=study.name,
        subtitle=f"An assessment of model uncertainty for {study.quantity}",
        headline=headline,
        checks=(*context.checks, *_checks(summary)),
        study=study,
        summary=summary,
        assessed=models,
        evidence=evidence,
        plots=_plots(study, models, evidence),
        spread=_spread,
        chance=_chance,
    )
    return Deliverable(summary, tables_of(models, evidence), headline, page)


def record(context: Context[AssessmentStudy], result: Deliverable, **_: object) -> Record:
    return Record(metrics=result.summary["quantity"], checks=_checks(result.summary))


def _checks(summary: dict[str, Any]) -> tuple[Check, ...]:
    if "models" not in summary or "evidence" not in summary:
        return ()
    models, evidence = summary["quantity"], summary["evidence"]
    apart = models["q95"] < evidence["q05"] or evidence["q95"] < models["q05"]
    fault = f"The models give {_spread(models)} and the interval estimates {_spread(evidence)}, which do not meet."
    advice = "Find out which is wrong before using either."
    return (verdict("evidence agrees", [fault] * apart, advice, "The models and the interval estimates overlap."),)


def _texts(points: dict[str, float], digits: int = 4) -> list[str]:
    """The median and the two percentiles, with enough digits to show the distance between them."""
    size, width = abs(points["median"]), points["q95"] - points["q05"]
    while 0 < width < size * 10.0 ** (2 - digits) and digits < 15:
        digits += 1
    return [number(points[key], digits) for key in ("median", "q05", "q95")]


def _spread(points: dict[str, float] | None, digits: int = 4) -> str:
    return "{} ({} to {})".format(*_texts(points, digits)) if points else number(None)


def _chance(probability: float) -> str:
    if probability > 0.999:
        return "above 99.9%"
    return f"below {percent(_RAREST)}" if probability < _RAREST else percent(probability)


def _headline(study: AssessmentStudy, summary: dict[str, Any], models: Assessed | None) -> tuple[str, ...]:
    unit, lines = f" {study.unit}".rstrip(), []
    subject = (
        study.quantity[:1].upper() + study.quantity[1:] if study.quantity.partition(" ")[0] == "the" else study.quantity
    )
    if models:
        median, lower, upper = _texts(summary["quantity"])
        lines.append(f"{subject}: median {median}{unit}, and between {lower} and {upper}{unit} with probability 90%.")
        lines += [
            f"Probability of exceeding {each['value']:.12g}{unit}: {_chance(each['probability'])}."
            for each in summary["thresholds"]
        ]
        if not study.code and len(study.models) > 1:
            lines.append(models.true_value.parts[None].explanation)
        elif not study.code:
            model = study.models[0]
            tests = summary["models"][model.name]["tests"]
            basis = f"its record in {tests:,} tests" if tests else "the stated factor"
            lines.append(f"From the estimate of {model.estimate:.12g}{unit} by `{model.name}`, and {basis}.")
        notes = summary["notes"]
        lines += notes if len(notes) <= 2 else [notes[0], f"The report has {len(notes) - 1} more notes on the data."]
    if evidence := summary.get("evidence"):
        _, lower, upper = _texts(evidence)
        lines.append(
            f"{'By the interval estimates' if models else subject}: between {lower} and {upper}{unit} with a belief of "
            f"at least 90%. The sources' conflict is {number(evidence['conflict'], 3)}."
        )
        lines += [
            f"Exceeding {each['value']:.12g}{unit} has belief {percent(each['belief'])} and plausibility "
            f"{percent(each['plausibility'])}."
            for each in evidence["thresholds"]
        ]
    return tuple(lines)


def _plots(study: AssessmentStudy, models: Assessed | None, evidence: CombinedEvidence | None) -> dict[str, Any]:
    label = study.quantity + (f" ({study.unit})" if study.unit else "")
    plots: dict[str, Any] = {}
    if evidence and study.evidence:
        plots["evidence"] = figures.evidence_figure(evidence.sources, evidence.combined, study.evidence.range, label)
    if models is None:
        return plots
    answer, data = models.true_value, models.performance_data
    others = {"without upset events": answer.without_upsets} if study.upset else {}
    others |= {"prior": stated(study.prior).tabulated()} if study.prior else {}
    bins = 48 if study.code else 160  # a code's answer is sampled
    plots["distribution"] = figures.distribution_figure(answer.distribution, others, study.thresholds, label, bins)
    plots["intervals"] = {
        part: figures.intervals_figure(
            {model.name: (model.estimate, answer.models[model.name]) for model in rivals},
            answer.parts[part].distribution,
            part or label,
        )
        for part, rivals in study.parts.items()
        if len(rivals) > 1
    }
    if tested := [model for model in study.models if model.file][: figures.MOST_PANELS]:
        estimates = {model.name: model.estimate for model in tested}
        plots["records"] = figures.records_figure(data, models.model_errors, estimates)
    return plots
