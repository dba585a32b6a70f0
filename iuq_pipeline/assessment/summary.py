"""An assessment's results for programs: `summary.json` and the tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from iuq_core.assessment.error_law import LEVELS
from iuq_pipeline.assessment.combination import Combined
from iuq_pipeline.assessment.evidence import CombinedEvidence
from iuq_pipeline.assessment.model_errors import ModelErrors, figures_of, points
from iuq_pipeline.assessment.performance_data import PerformanceData
from iuq_pipeline.assessment.true_value import TrueValue
from iuq_pipeline.study.assessment import AssessmentStudy


@dataclass(frozen=True)
class Assessed:
    """The results of the three steps that deal with models."""

    performance_data: PerformanceData
    model_errors: ModelErrors
    true_value: TrueValue


def summary_of(study: AssessmentStudy, models: Assessed | None, evidence: CombinedEvidence | None) -> dict[str, Any]:
    """`quantity` comes from the models, or from the evidence if there are none."""
    summary: dict[str, Any] = {"name": study.name, "kind": study.kind}
    if evidence:
        summary["quantity"] = evidence.points
        summary["evidence"] = evidence.points | {
            "conflict": evidence.conflict,
            "thresholds": [
                dict(
                    zip(("value", "belief", "plausibility"), (value, *evidence.combined.exceedance(value)), strict=True)
                )
                for value in study.thresholds
            ],
        }
    return summary | (_of_models(study, models) if models else {})


def _of_models(study: AssessmentStudy, assessed: Assessed) -> dict[str, Any]:
    answer, tests = assessed.true_value, assessed.performance_data.tests
    summary: dict[str, Any] = {
        "quantity": points(answer.distribution.quantile(LEVELS)),
        "thresholds": [
            {"value": value, "probability": float(1 - answer.distribution.cdf(value))} for value in study.thresholds
        ],
        "notes": assessed.performance_data.notes,
        "models": {
            model.name: {
                "estimate": model.estimate,
                "error": model.error,
                "tests": len(tests.get(model.name, ())),
                "weight": answer.parts[model.part].weights[model.name],
                "quantity": points(answer.models[model.name].quantile(LEVELS)),
                **figures_of(model, assessed.model_errors.models[model.name]),
            }
            for model in study.models
        },
    }
    if study.upset:
        summary["without_upsets"] = points(answer.without_upsets.quantile(LEVELS))
    if not study.code:
        return summary | {"combination": _of_combination(study, answer.parts[None])}
    parts = {
        name: points(part.distribution.quantile(LEVELS))
        | {"share": answer.shares[str(name)]}
        | _of_combination(study, part)
        for name, part in answer.parts.items()
    }
    return summary | {"parts": parts}


def _of_combination(study: AssessmentStudy, part: Combined) -> dict[str, Any]:
    return {
        "method": study.combination.method,
        "shared_tests": part.shared_tests,
        "tau": part.tau,
        "widening": part.widening,
    }


def tables_of(models: Assessed | None, evidence: CombinedEvidence | None) -> dict[str, pd.DataFrame]:
    tables = {"evidence": evidence.table} if evidence else {}
    if models is None:
        return tables
    levels = np.arange(1, 1000) / 1000
    tables["quantity"] = pd.DataFrame({"probability": levels, "value": models.true_value.distribution.quantile(levels)})
    records = []
    for name, tests in models.performance_data.tests.items():
        fit = models.model_errors.models[name].fit
        assert fit
        columns = {
            "line": tests.lines,
            "group": tests.groups or "",
            "measured": tests.measured,
            "predicted": tests.predicted,
        }
        records.append(pd.DataFrame({"model": name, **columns, "held_out_level": fit.held_out.level}))
    return tables | ({"tests": pd.concat(records, ignore_index=True)} if records else {})
