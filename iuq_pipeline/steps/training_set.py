"""The `training_set` step: run each simulator over its design, and learn where it fails."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np

from iuq_core import failure_region, training_set
from iuq_core.arrays import Flags
from iuq_core.check import Check
from iuq_core.errors import InputError
from iuq_core.inputs import Box
from iuq_core.runs import RunBatch
from iuq_core.training_set import Design, TrainingSet
from iuq_pipeline.campaign import Campaign, open_campaign
from iuq_pipeline.campaign.probe import Probe, first_error, probe, title
from iuq_pipeline.step import Context, Record
from iuq_pipeline.study.calibration import SOLE_SIMULATOR, CalibrationStudy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HARMLESS_SHARE = 0.02
"""Failures that follow no pattern bias nothing, and up to this share of them is not worth a warning."""
_PLOTTED_RUNS = 2000


def compute(context: Context[CalibrationStudy]) -> TrainingSet:
    study = context.study
    with ExitStack() as stack:
        campaigns = [
            stack.enter_context(open_campaign(study, name, context.home, context.progress))
            for name in study.all_simulators
        ]
        probes = [probe(study, campaign) for campaign in campaigns]
        pairs = zip(campaigns, probes, strict=True)
        return TrainingSet({campaign.name: _design(campaign, found, study.seed) for campaign, found in pairs})


def record(context: Context[CalibrationStudy], result: TrainingSet) -> Record:
    import pandas as pd

    box = context.study.space.all
    table = pd.DataFrame([{"simulator": name, **_counts(design)} for name, design in result.designs.items()])
    metrics: dict[str, float] = {}
    parameters: dict[str, int] = {}
    checks = []
    for name, design in result.designs.items():
        prefix = "" if name == SOLE_SIMULATOR else f"{name}/"
        metrics |= {prefix + key: float(count) for key, count in _counts(design).items()}
        metrics[f"{prefix}repeat_scatter"] = max(design.repeat_scatter.values())
        parameters |= {f"{prefix}budget": design.budget, f"{prefix}refinement_runs": design.refinement_runs}
        checks.append(_failures(name, design, box))
    check = Check("simulator_failures", all(passed for passed, _ in checks), " ".join(words for _, words in checks))
    return Record(parameters, metrics, checks=(check,), table=table, figure=_figure(result, box))


def _design(campaign: Campaign, found: Probe, seed: int) -> Design:
    plan = found.plan
    short: list[Flags] = []

    def noting_early_ends() -> Iterator[RunBatch]:
        for batch in campaign.simulate(plan.rows):
            short.append(np.any([np.isnan(curves[:, -1]) for curves in batch.curves.values()], axis=0))
            yield batch

    ends = training_set.extremes(noting_early_ends())
    limits = {channel: training_set.divergence_limits(each) for channel, each in ends.items()}
    usable, part = training_set.usable_runs(ends, limits), training_set.split(len(plan.rows), seed)
    if set(part[usable]) != set(part) or np.count_nonzero(usable) < 10:
        raise InputError(
            f"{title(campaign.name)} gave only {usable.sum()} usable runs of {len(usable)}, too few to train and test "
            f"a surrogate. Make more runs, or narrow the inputs' bounds. {first_error(campaign, plan.rows)}".strip()
        )
    return Design(
        rows=plan.rows,
        part=part,
        usable=usable,
        times=campaign.times,
        channels=campaign.channels,
        budget=plan.budget,
        refinement_runs=plan.refinement_runs,
        checking_runs=max(0, plan.checking_runs - found.repeated_runs),
        repeat_scatter=found.scatter,
        failure_region=failure_region.learn(plan.rows, ~usable),
        limits=limits,
        repeated_runs=found.repeated_runs,
        diverged_runs=int(np.sum(~usable & ~np.isnan(ends[campaign.channels[0]][:, 0]))),
        short_runs=int(np.sum(np.concatenate(short) & usable)),
        first_error=first_error(campaign, plan.rows),
    )


def _counts(design: Design) -> dict[str, int]:
    sizes = np.bincount(design.part[design.usable], minlength=3).tolist()
    return {
        "design_runs": len(design.rows),
        **dict(zip(("training_runs", "validation_runs", "test_runs"), sizes, strict=True)),
        "failed_runs": int(np.sum(~design.usable)) - design.diverged_runs,
        "diverged_runs": design.diverged_runs,
        "short_runs": design.short_runs,
    }


def _failures(name: str, design: Design, box: Box) -> tuple[bool, str]:
    runs, lost = len(design.rows), int(np.sum(~design.usable))
    short = f" In {design.short_runs:,} a curve ends early, and is used as far as it goes." * bool(design.short_runs)
    if not lost:
        return True, f"{title(name)} succeeded in all {runs:,} runs of its design.{short}"
    diverged = f", {design.diverged_runs:,} of them by diverging" if design.diverged_runs else ""
    opening = f"{title(name)} failed in {lost:,} of {runs:,} runs ({lost / runs:.1%}){diverged}.{short}"
    if design.failure_region.cells:
        finding = f"It fails where {design.failure_region.describe(box)}, and the surrogate is not trusted there."
        advice = "Mend the simulator there, or narrow the bounds if no specimen can lie there."
    else:
        finding = "Those runs are set aside. They follow no pattern in the inputs."
        advice = "If the cause was a passing one, raise `retries` or `timeout` to try them again."
    passed = not design.failure_region.cells and lost <= _HARMLESS_SHARE * runs
    return passed, " ".join(filter(None, [opening, finding, design.first_error, "" if passed else advice]))


def _figure(result: TrainingSet, box: Box) -> "Figure":
    """Each design in the two inputs on which failure depends most."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * len(result.designs), 4), layout="constrained")
    panels = figure.subplots(1, len(result.designs), squeeze=False)[0]
    for axes, (name, design) in zip(panels, result.designs.items(), strict=True):
        weight = sum((np.abs(cell.normals).sum(axis=0) for cell in design.failure_region.cells), np.zeros(len(box)))
        across, up = np.resize(np.argsort(-weight, kind="stable"), 2)
        values, usable = box.from_unit(design.rows[:_PLOTTED_RUNS]), design.usable[:_PLOTTED_RUNS]
        axes.plot(values[usable, across], values[usable, up], ".", color="0.55", markersize=3, label="usable")
        if not usable.all():
            axes.plot(values[~usable, across], values[~usable, up], "x", color="C3", markersize=4, label="failed")
            axes.legend(loc="upper left")
        axes.set(xscale="log" if box.log[across] else "linear", yscale="log" if box.log[up] else "linear")
        axes.set_xlabel(box.names[across], parse_math=False)
        axes.set_ylabel(box.names[up], parse_math=False)
        axes.set_title(f"Design of {name}" if name != SOLE_SIMULATOR else "Design", parse_math=False)
    return figure
