"""A design's first few runs, which show most faults before the rest are spent."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from iuq_core import training_set
from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_core.runs import RunBatch
from iuq_pipeline.campaign.campaign import Campaign
from iuq_pipeline.campaign.plan import Plan, plan_runs
from iuq_pipeline.campaign.scheduler import takes_batches
from iuq_pipeline.study.calibration import SOLE_SIMULATOR, CalibrationStudy
from iuq_pipeline.wording import counted

MOST_SCATTER = 0.03
"""The RMS difference between repeated runs, over a channel's spread, that is refused. It is 2% of noise on each."""
_STAGES = (4, 12, 48)
_TIMED_RUNS = 36
_REPEATS = 2
_HOUR = 3600
_FOR_SCALARS = re.compile("scalar|truth value of an array|with a sequence|(one|1)-dimensional")
_CALLED_OTHERWISE = re.compile("positional argument|KeyError")


@dataclass(frozen=True)
class Probe:
    """The plan, and what its first runs showed."""

    plan: Plan
    curves: dict[str, Floats]
    scatter: dict[str, float]
    repeated_runs: int


def probe(study: CalibrationStudy, campaign: Campaign, refuse_long: bool = True) -> Probe:
    """Make the first runs, and repeat two. Raise `InputError` if the rest would be wasted, or long and unasked for."""
    plan = plan_runs(study, campaign.name) if campaign.can_run else Plan(campaign.finished.unit_rows)
    rows, curves = _first_runs(campaign, plan.rows)
    _require_whole_curve(campaign, plan.rows, curves)
    if campaign.can_run and takes_batches(campaign.settings):
        # A call has a cost of its own, which a larger one shows. It is made if it is quick, or decides a refusal.
        seconds = campaign.pace.longest_call
        if seconds < 1 or (seconds < 60 and budget_request(campaign, plan)):
            campaign.make(plan.rows[:_TIMED_RUNS])
    if refuse_long and (request := budget_request(campaign, plan)):
        raise InputError(request)
    repeated = _rows_to_repeat(campaign, plan, rows)
    scatter = dict.fromkeys(campaign.channels, 0.0)
    if len(repeated):
        first, again = _gathered(campaign.read(repeated)), _gathered(campaign.repeat(repeated))
        scatter = {name: training_set.repeat_scatter(first[name], again[name], each) for name, each in curves.items()}
    worst = max(scatter, key=scatter.__getitem__)
    if scatter[worst] > MOST_SCATTER:
        campaign.discard(plan.rows[: max(_TIMED_RUNS, len(rows))])
        raise InputError(
            f"{title(campaign.name)} gives two answers for one input: when a run was repeated, `{worst}` differed by "
            f"{min(scatter[worst], 1e4):.0%} of its spread, and {MOST_SCATTER:.0%} is the most that can pass as noise. "
            "Its randomness would be mistaken for differences between specimens. Give each run the same fixed seed, "
            "or average over enough seeds. If runs share a file or another resource, set `workers = 1`."
        )
    return Probe(plan, curves, scatter, len(repeated))


def seconds_a_run(campaign: Campaign) -> float:
    """A batch's cost is shared by its runs, and the probe's batch is the smallest, so the best rate is the guide."""
    pace = campaign.pace
    return pace.fastest_run if takes_batches(campaign.settings) else pace.seconds / pace.runs


def budget_request(campaign: Campaign, plan: Plan) -> str | None:
    """The request for `runs`, if the default budget would take over an hour on the workers that the study names."""
    if campaign.settings.runs or not campaign.can_run:
        return None
    named = campaign.settings.workers or campaign.settings.cluster
    seconds = seconds_a_run(campaign) * plan.budget / (campaign.workers() if named else 1)
    if seconds <= _HOUR:
        return None
    return (
        f"{title(campaign.name)} takes {seconds_a_run(campaign):.3g} s a run, so the default budget of "
        f"{plan.budget:,} runs would take about {seconds / _HOUR:.1f} hours. Set `runs` in the simulator's table to "
        "what you can afford. It can be raised later, and the runs made so far are kept."
    )


def title(simulator_name: str) -> str:
    return "The simulator" if simulator_name == SOLE_SIMULATOR else f"The simulator `{simulator_name}`"


def first_error(campaign: Campaign, unit_rows: Floats) -> str:
    """A sentence with the first failed row's inputs and error."""
    for row, error in zip(campaign.box.from_unit(unit_rows), campaign.errors(unit_rows), strict=True):
        if error:
            inputs = ", ".join(f"{name} = {value:.6g}" for name, value in zip(campaign.box.names, row, strict=True))
            return f"The first error, at {inputs}: {error}{'' if error[-1] in '.?' else '.'}"
    return ""


def _first_runs(campaign: Campaign, design: Floats) -> tuple[Floats, dict[str, Floats]]:
    """Run ever more rows until two succeed. A misdescribed output or too short a time limit stops at once."""
    for count in _STAGES if campaign.can_run else (*_STAGES, len(design)):
        rows = design[: count + (count == len(campaign.times))]  # a square result would hide a transposed one
        campaign.make(rows)
        statuses = [failure.status if failure else "ok" for failure in campaign.failures(rows)]
        if statuses.count("ok") > 1 or (
            campaign.can_run and set(statuses) <= {"unreadable", "no_channel", "timed_out"}
        ):
            break
    if "ok" not in statuses:
        cure = " If a run takes longer than that, raise `timeout`." if "timed_out" in statuses else ""
        if (
            campaign.settings.python
            and campaign.settings.vectorized
            and _FOR_SCALARS.search(str(campaign.errors(rows)))
        ):
            cure = " If it takes floats, set `vectorized = false`."
        elif campaign.settings.python and _CALLED_OTHERWISE.search(str(campaign.errors(rows))):
            cure = " It is called with `(x, t)`: a mapping from the study's input names to values, and the times."
        raise InputError(
            f"{title(campaign.name)} gave no usable run in {counted(len(rows), 'attempt')}. "
            f"{first_error(campaign, rows)}{cure}"
        )
    rows = rows if campaign.can_run else rows[np.equal(statuses, "ok")][: _STAGES[0]]
    return rows, _gathered(campaign.read(rows))


def _require_whole_curve(campaign: Campaign, design: Floats, curves: dict[str, Floats]) -> None:
    """Too few values without their times are a curve that ends early only if another run fills the grid.

    Otherwise the solver's step may not be the grid's, and every value would stand at a wrong time.
    """
    for channel, first in curves.items():
        output = campaign.settings.outputs.get(channel)
        if output is None or output.time or output.time_file or not np.isnan(first[:, -1]).all():
            continue
        more = _gathered(campaign.simulate(design[: _STAGES[1]]))[channel]
        if np.isnan(more[:, -1]).all():
            raise InputError(
                f"{title(campaign.name)} gave at most {np.sum(~np.isnan(more), axis=1).max():,} values of `{channel}` "
                f"in {len(more)} runs, and the grid has {len(campaign.times):,} times. Make `time` the solver's own "
                "grid, or name the solver's times in `outputs`."
            )


def _rows_to_repeat(campaign: Campaign, plan: Plan, first_rows: Floats) -> Floats:
    """Good rows, in another order than at first, should a run depend on its place in a batch."""
    rows = first_rows if campaign.can_run else campaign.finished.repeated_rows
    good = rows[[failure is None for failure in campaign.failures(rows)]]
    return good[: min(_REPEATS, plan.checking_runs) if campaign.can_run else _REPEATS][::-1]


def _gathered(batches: Iterable[RunBatch]) -> dict[str, Floats]:
    kept = list(batches)
    return {channel: np.concatenate([batch.curves[channel] for batch in kept]) for channel in kept[0].curves}
