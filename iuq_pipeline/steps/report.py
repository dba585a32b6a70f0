"""The `report` step: the summary, the result tables and the page."""

from collections.abc import Callable, Sequence
from typing import Any

from iuq_core.check import Check
from iuq_core.prediction.support import SupportedModel
from iuq_pipeline.decisions import chapters as decisions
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
    decisions.requirements,
    decisions.design,
    decisions.sensitivity,
    decisions.next_steps,
    evidence.assumptions,
    evidence.checks,
    evidence.epistemic_box,
    evidence.distribution,
    evidence.model_error,
    evidence.accuracy,
    specimens,
)


def compute(context: Context[CalibrationStudy], **results: Any) -> Deliverable:
    found = Findings(context.study, context.checks, plots=context.plots, **results)
    chapters = chapters_of(found)
    whole, subtitle = merged(chapters), "Calibration of a simulator to measured curves"
    page = page_of(context.study.name, subtitle, whole.headline, context.checks, chapters)
    return Deliverable(whole.summary, whole.tables, whole.headline, page, model_of(found))


def record(context: Context[CalibrationStudy], result: Deliverable, **results: Any) -> Record:
    return Record(
        metrics={key: float(result.summary[key]) for key in ("simulator_runs", "failed_runs")},
        figure=overview_plot(context.study.space, results["plausibility_grid"], results["propagation_bounds"].samples),
    )


def chapters_of(found: Findings) -> list[Chapter]:
    return [chapter for write in CHAPTERS if (chapter := write(found))]


def model_of(found: Findings) -> Any:
    """What is saved for later predictions."""
    return SupportedModel.of(found.propagation_bounds.model, found.retrievals)


def merged(chapters: Sequence[Chapter]) -> Chapter:
    """All that the chapters give besides their sections of the page."""
    return Chapter(
        headline=tuple(line for each in chapters for line in each.headline),
        summary={key: value for each in chapters for key, value in each.summary.items()},
        tables={name: table for each in chapters for name, table in each.tables.items()},
    )


def page_of(
    title: str, subtitle: str, headline: Sequence[str], checks: Sequence[Check], chapters: Sequence[Chapter]
) -> str:
    shown = [each for each in chapters if each.html]
    return render("calibration.html", title=title, subtitle=subtitle, headline=headline, checks=checks, chapters=shown)
