"""The `report` step: the summary, the result tables and the page."""

from typing import Any

from iuq_pipeline.report import tables
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.page import render
from iuq_pipeline.report.summary import headline, summary_of
from iuq_pipeline.step import Context, Deliverable, Record
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(context: Context[CalibrationStudy], **results: Any) -> Deliverable:
    found, space = Findings(context.study, context.checks, **results), context.study.space
    summary = summary_of(found)
    lines = headline(summary, context.study.confidence)
    written = {
        "epistemic_points": tables.epistemic_points(found.plausibility_grid, space.epistemic),
        "retrievals": tables.retrieved_inputs(found.retrievals, space.aleatory),
        "aleatory_samples": tables.aleatory_samples(found.propagation_bounds.samples, space.aleatory),
        "bounds": tables.bounds_table(found.propagation_bounds.bands),
    }
    page = render("base.html", title=context.study.name, subtitle="", headline=lines, checks=context.checks)
    return Deliverable(summary, written, lines, page, found.propagation_bounds.model)


def record(context: Context[CalibrationStudy], result: Deliverable, **_: object) -> Record:
    return Record(metrics={key: float(result.summary[key]) for key in ("simulator_runs", "failed_runs")})
