"""The decisions as entries of `summary.json` and as tables, in the user's units and names."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from iuq_core.failure_probability.bounds import FailureProbabilities, Violation
from iuq_core.next_steps import NextSteps
from iuq_core.sensitivity.analysis import Sensitivity
from iuq_core.sensitivity.shapley import Indices
from iuq_pipeline.steps.numerics import label

INDICES = ("shapley", "first_order", "total")


def failure_summary(found: FailureProbabilities) -> dict[str, Any]:
    return {
        "requirements": {each.requirement.name: _violation(each) for each in found.violations},
        "any_requirement": asdict(found.any),
    }


def probability_metrics(found: FailureProbabilities) -> dict[str, float]:
    every = {f"requirements/{each.requirement.name}": each.probability for each in found.violations}
    return {
        f"{name}/{key}": value
        for name, each in (every | {"any": found.any}).items()
        for key, value in asdict(each).items()
    }


def requirements_table(found: FailureProbabilities) -> pd.DataFrame:
    return pd.DataFrame({"requirement": each.requirement.name, **_violation(each)} for each in found.violations)


def probability_boxes_table(found: FailureProbabilities) -> pd.DataFrame:
    columns = ("value", "lower", "best", "upper")
    parts = (
        pd.DataFrame({"requirement": each.requirement.name, **dict(zip(columns, each.box, strict=True))})
        for each in found.violations
    )
    return pd.concat(parts, ignore_index=True)


def overall_indices(found: Sensitivity, names: Sequence[str]) -> pd.DataFrame:
    """A row for each input with each requirement, and with each channel over all its times."""
    parts = [
        *(_indices("requirement", name, each, names, [np.nan]) for name, each in found.requirements.items()),
        *(
            _indices("channel", label(each.simulator, each.channel), each.overall, names, [np.nan])
            for each in found.channels
        ),
    ]
    return pd.concat(parts, ignore_index=True)


def indices_table(found: Sensitivity, names: Sequence[str]) -> pd.DataFrame:
    """The overall rows, which have no time, and then a row for each input and time."""
    in_time = (
        _indices("channel", label(each.simulator, each.channel), each.indices, names, each.times)
        for each in found.channels
    )
    return pd.concat([overall_indices(found, names), *in_time], ignore_index=True)


def sensitivity_summary(found: Sensitivity, names: Sequence[str]) -> dict[str, Any]:
    summary: dict[str, Any] = {"requirements": {}, "channels": {}}
    for row in overall_indices(found, names).to_dict("records"):
        summary[f"{row['kind']}s"].setdefault(row["output"], {})[row["input"]] = {key: row[key] for key in INDICES}
    return summary


def gains_table(found: NextSteps) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, found.gains))


def _violation(found: Violation) -> dict[str, Any]:
    runs = found.confirmation
    return asdict(found.probability) | {
        "severity": found.severity[0],
        "severity_upper": found.severity[1],
        "tail_share": found.tail_share,
        "violating_specimens": found.violating_specimens,
        "effective_specimens": found.exceedance.specimens,
        "undecided_share": min(found.exceedance.undecided, 1.0),
        "confirming_runs": len(runs.errors),
        "surrogate_error": float(max(runs.down, runs.up)),
        "discrepancy_carries_over": not found.caveat,
    }


def _indices(kind: str, output: str, found: Indices, names: Sequence[str], times: Any) -> pd.DataFrame:
    keys = {"kind": kind, "output": output, "input": np.repeat(names, len(times)), "time": np.tile(times, len(names))}
    return pd.DataFrame(keys | {key: getattr(found, key).ravel() for key in INDICES})
