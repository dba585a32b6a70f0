"""What a simulator's first runs show, and what the rest will cost, in words for `iuq check`."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.filesize import decimal

from iuq_core.dataset import Dataset
from iuq_pipeline.campaign.campaign import Campaign
from iuq_pipeline.campaign.pools import worker_count
from iuq_pipeline.campaign.probe import Probe, budget_request, first_error, seconds_a_run, title
from iuq_pipeline.campaign.scheduler import batch_size, takes_batches
from iuq_pipeline.wording import counted, listed

_STORED_BYTES_A_SECOND = 1.5e8
_SECONDS_TO_STORE_A_CALL = 0.003
_COPIES_IN_FLIGHT = 4
"""A call's curves are held as returned, as packed, as sent and as written."""


@dataclass(frozen=True)
class Forecast:
    """The cost of the runs that are still to make, if the whole budget is spent."""

    budget: int
    runs: int
    workers: int
    seconds: float
    memory_bytes: float
    disk_bytes: float


def forecast(campaign: Campaign, found: Probe) -> Forecast:
    plan, settings = found.plan, campaign.settings
    runs = campaign.count_missing(plan.rows) + plan.refinement_runs + plan.checking_runs - found.repeated_runs
    disk = runs * campaign.bytes_a_run()
    if not campaign.can_run:
        return Forecast(plan.budget, 0, 0, disk / _STORED_BYTES_A_SECOND, 0, disk)
    workers = campaign.workers()
    together = min(batch_size(settings, len(plan.rows)), len(plan.rows)) if takes_batches(settings) else 1
    storing = min(_SECONDS_TO_STORE_A_CALL / together, seconds_a_run(campaign))
    seconds = runs * (seconds_a_run(campaign) / workers + storing) + disk / _STORED_BYTES_A_SECOND
    in_flight = _COPIES_IN_FLIGHT * 8 * together * len(campaign.times) * len(campaign.returned_channels)
    here = workers if settings.cluster is None or settings.cluster.is_local else 0
    return Forecast(
        plan.budget,
        runs,
        workers,
        seconds,
        here * campaign.pace.most_bytes + min(workers, worker_count(settings)) * in_flight,
        disk,
    )


def describe_trial(campaign: Campaign, found: Probe) -> list[str]:
    """What the simulator gave, a line each."""
    plan, times = found.plan, campaign.times
    grid = f"{counted(len(times), 'time')} from {times[0]:g} to {times[-1]:g}"
    if campaign.can_run:
        lines = [f"{title(campaign.name)} works, in {duration(seconds_a_run(campaign))} a run, at {grid}."]
    else:
        lines = [f"{title(campaign.name)} has {counted(len(plan.rows), 'run')} made elsewhere, read at {grid}."]
        lines += [f"  {note}" for note in campaign.finished.notes]
    for channel, curves in found.curves.items():
        good = curves[~np.isnan(curves[:, 0])]
        short = int(np.isnan(good[:, -1]).sum())
        lines.append(
            f"  `{channel}`: values from {np.nanmin(good):.4g} to {np.nanmax(good):.4g} in the first "
            f"{counted(len(good), 'run')}{f', of which {short} end early' * bool(short)}."
        )
    if spare := sorted(set(campaign.returned_channels) - set(campaign.channels)):
        lines.append(f"  It also gives {listed(spare)}, which the study does not use.")
    if failed := sum(map(bool, campaign.errors(plan.rows))):
        made = len(plan.rows) - campaign.count_missing(plan.rows)
        lines.append(f"  {failed:,} of {counted(made, 'run')} so far failed. {first_error(campaign, plan.rows)}")
    if found.repeated_runs:
        scatter = max(found.scatter.values())
        lines.append(
            f"  A repeated run {f'differed by {scatter:.2%} of the spread' if scatter else 'came out the same'}."
        )
    return lines


def mismatches(campaign: Campaign, found: Probe, dataset: Dataset) -> list[str]:
    """A sentence for each channel whose measurements lie apart from the trial runs, or span 300 times more or less."""
    lines = []
    for experiment in (each for each in dataset.experiments if each.simulator == campaign.name):
        for channel, measured in experiment.channels.items():
            low, high = np.nanmin(found.curves[channel]), np.nanmax(found.curves[channel])
            first, last = np.quantile(measured.values, [0.01, 0.99])
            narrow, wide = sorted([high - low, last - first])
            if max(low - last, first - high) > wide / 10 or 0 < 300 * narrow < wide:
                lines.append(
                    f"Look at `{channel}` in `{experiment.name}`: it is measured from {first:.4g} to {last:.4g}, and "
                    f"the first runs give {low:.4g} to {high:.4g}. Are the units, the sign and the bounds right?"
                )
    return lines


def describe_cost(campaign: Campaign, found: Probe, cost: Forecast) -> list[str]:
    if not campaign.can_run:
        return []
    plan = found.plan
    lines = [
        f"  Budget: {counted(plan.budget, 'run')}, of which {plan.refinement_runs:,} for refinement if it is needed, "
        f"and {plan.checking_runs:,} more for checks.",
        f"  Up to {counted(cost.runs, 'run')} to make: {duration(cost.seconds)} on {counted(cost.workers, 'worker')}.",
    ]
    return lines + [
        f"  `iuq run` will stop to ask: {request}" for request in [budget_request(campaign, plan)] if request
    ]


def describe_totals(costs: list[Forecast], dataset: Dataset, calibrations: int, home: Path) -> list[str]:
    """The whole study's cost. That of the steps after the simulator is a rule of thumb from the twin on two cores."""
    channels = [curves for experiment in dataset.experiments for curves in experiment.channels.values()]
    budget = sum(cost.budget for cost in costs)
    seconds = calibrations * (15 + 0.12 * sum(map(len, channels))) + 0.002 * budget
    memory = 6.5e8 + 2e4 * budget + 60 * sum(len(curves.values) for curves in channels)
    memory += sum(cost.memory_bytes for cost in costs)
    simulating = duration(sum(cost.seconds for cost in costs))
    return [
        f"Time: about {simulating} for the simulator, and roughly {duration(seconds)} on two cores for the rest.",
        f"Memory: roughly {memory / 1e9:.1f} GB.",
        _describe_disk(sum(cost.disk_bytes for cost in costs), home),
    ]


def _describe_disk(needed: float, home: Path) -> str:
    free = shutil.disk_usage(home).free
    advice = " That is too little: make room, or set IUQ_HOME to a folder on another disk." if needed > free else ""
    return f"Disk: about {decimal(int(needed))} more for runs in {home}, which has {decimal(free)} free.{advice}"


def duration(seconds: float) -> str:
    """A time in two or three digits of a fitting unit."""
    for least, length, unit in ((172_800, 86_400, "days"), (5400, 3600, "h"), (90, 60, "min"), (1, 1, "s")):
        if seconds >= least:
            return f"{seconds / length:,.{int(seconds < 10 * length)}f} {unit}"
    return f"{1000 * seconds:.{3 if seconds >= 0.1 else 2}g} ms"
