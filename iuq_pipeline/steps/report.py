"""The `report` step: the summary, the result tables and the page."""

from collections.abc import Callable
from typing import Any

from iuq_pipeline.plots.overview import overview_plot
from iuq_pipeline.report import evidence
from iuq_pipeline.report.answer import answer
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.page import render
from iuq_pipeline.report.specimens import specimens
from iuq_pipeline.step import Context, Deliverable, Record
from iuq_pipeline.study.calibration import CalibrationStudy

CHAPTERS: tuple[Callable[[Findings], Chapter | None], ...] = (
    answer,
    # What follows from the answer comes next, and the evidence for it last.
    evidence.assumptions,
    evidence.epistemic_box,
    evidence.distribution,
    evidence.model_error,
    specimens,
    evidence.accuracy,
)


def compute(context: Context[CalibrationStudy], **results: Any) -> Deliverable:
    found = Findings(context.study, context.checks, plots=context.plots, **results)
    chapters = [chapter for write in CHAPTERS if (chapter := write(found))]
    lines = tuple(line for each in chapters for line in each.headline)
    page = render(
        "calibration.html",
        title=context.study.name,
        subtitle=f"Calibration of a simulator to measured curves, by the {context.study.method} method",
        headline=lines,
        checks=context.checks,
        chapters=[each for each in chapters if each.html],
    )
    summary = {key: value for each in chapters for key, value in each.summary.items()}
    tables = {name: table for each in chapters for name, table in each.tables.items()}
    return Deliverable(summary, tables, lines, page, found.propagation_bounds.model)


def record(context: Context[CalibrationStudy], result: Deliverable, **results: Any) -> Record:
    return Record(
        metrics={key: float(result.summary[key]) for key in ("simulator_runs", "failed_runs")},
        figure=overview_plot(context.study.space, results["plausibility_grid"], results["propagation_bounds"].samples),
    )
