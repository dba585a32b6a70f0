"""The `report` step of a study with rivals: the answer over all that are credible, and then each one's own."""

from dataclasses import asdict, replace
from typing import Any, TypeVar

from iuq_core.rivals.combination import RivalModels
from iuq_core.rivals.weighing import Weighing
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.summary import summary_of
from iuq_pipeline.rivals import chapters
from iuq_pipeline.rivals.graph import SHARED
from iuq_pipeline.rivals.results import united_summary, united_tables
from iuq_pipeline.step import Context, Deliverable, Record, Scope
from iuq_pipeline.steps import report
from iuq_pipeline.study.rival_study import RivalStudy

T = TypeVar("T")


def compute(context: Context[RivalStudy], rival_weights: Weighing, **results: Any) -> Deliverable:
    study, found = context.study, {name: _findings(context, name, results) for name in rival_weights.standings}
    credible = {name: found[name] for name in rival_weights.credible}
    own = {name: report.chapters_of(each) for name, each in credible.items()}
    whole = {name: report.merged(each) for name, each in own.items()}
    summary = united_summary(
        rival_weights, {name: whole[name].summary if name in whole else summary_of(found[name]) for name in found}
    )
    weights = chapters.weights(rival_weights, next(iter(credible.values())), context.plots.get("rival_weights"))
    opening = [weights, chapters.united_answer(credible, summary), chapters.spread(credible)]
    united = report.merged(opening)
    ruled_out = tuple(Scope(name).said("") for name in found if name not in credible)
    checks = [check for check in context.checks if not check.message.startswith(ruled_out)]
    for name, each in found.items():
        summary["rivals"][name]["checks"] = [asdict(check) for check in each.checks]
    page = report.page_of(
        study.name,
        f"Calibration of {len(found)} rival simulators to the same measured curves",
        united.headline,
        checks,
        [*opening, *(replace(each, title=f"{name}: {each.title}") for name in own for each in own[name])],
    )
    tables = united_tables({name: each.tables for name, each in whole.items()})
    return Deliverable(
        summary | united.summary | {"checks": [asdict(check) for check in checks]},
        tables | {"rival_bounds": tables["bounds"]} | united.tables,
        united.headline,
        page,
        RivalModels({name: report.model_of(each) for name, each in credible.items()}),
    )


def record(context: Context[RivalStudy], result: Deliverable, **_: object) -> Record:
    metrics = {key: float(result.summary[key]) for key in ("simulator_runs", "failed_runs")}
    for channel, shares in result.summary["spread"].items():
        metrics |= {f"{channel}/{source}_share": share for source, share in shares.items()}
    return Record(metrics=metrics)


def _findings(context: Context[RivalStudy], rival: str, results: dict[str, Any]) -> Findings:
    """What the rival's own report would have been given."""
    prefix = Scope(rival).said("")
    checks = tuple(
        replace(each, message=each.message.removeprefix(prefix))
        for each in context.checks
        if each.message.startswith(prefix)
    )
    return Findings(
        context.study.calibrations[rival], checks, plots=_own(rival, dict(context.plots)), **_own(rival, results)
    )


def _own(rival: str, by_step: dict[str, T]) -> dict[str, T]:
    split = ((name, name.rpartition("__")[2], value) for name, value in by_step.items())
    return {plain: value for name, plain, value in split if name in SHARED or name == Scope.joined(rival, plain)}
