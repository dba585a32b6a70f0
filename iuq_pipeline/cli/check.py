"""`iuq check`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from iuq_pipeline.cli.options import Settings, StudyFile, overrides_of

if TYPE_CHECKING:
    from iuq_pipeline.study.calibration import CalibrationStudy


def check(study: StudyFile, settings: Settings = None) -> None:
    """Read the data, try the simulator and estimate the cost."""
    from iuq_pipeline.study.calibration import CalibrationStudy
    from iuq_pipeline.study.load import load_study
    from iuq_pipeline.study.rival_study import RivalStudy

    loaded = load_study(study, overrides_of(settings))
    doubts: list[str] = []
    if isinstance(loaded, CalibrationStudy):
        lines = _calibrations({"": loaded}, doubts)
    elif isinstance(loaded, RivalStudy):
        lines = _calibrations(loaded.calibrations, doubts)
    else:
        from iuq_pipeline.assessment import describe

        lines = iter(describe(loaded))
    for line in lines:
        typer.echo(line)
    typer.echo("\n" + ("\n".join(doubts) or f"No fault was found. Next: iuq run {study}"))


def _calibrations(rivals: "dict[str, CalibrationStudy]", doubts: list[str]) -> Iterator[str]:
    """Each line comes as soon as it is known, and what looks wrong is added to `doubts`.

    The trial runs are the design's first, and are kept for `iuq run`.
    """
    from iuq_pipeline.campaign import forecast, open_campaign
    from iuq_pipeline.campaign.probe import probe
    from iuq_pipeline.home import iuq_home, require_writable
    from iuq_pipeline.readers import read_dataset
    from iuq_pipeline.steps.dataset import describe

    dataset, home, costs = read_dataset(next(iter(rivals.values()))), iuq_home(), []
    yield from describe(dataset)
    require_writable(home, "Set IUQ_HOME to another.")
    for rival, study, name in ((*each, name) for each in rivals.items() for name in each[1].all_simulators):
        yield f"\nRival `{rival}`:" if rival else ""
        with open_campaign(study, name, home) as campaign:
            found = probe(study, campaign, refuse_long=False)
            costs.append(forecast.forecast(campaign, found))
            yield from forecast.describe_trial(campaign, found)
            doubts += forecast.mismatches(campaign, found, dataset)
            yield from forecast.describe_cost(campaign, found, costs[-1])
    yield ""
    yield from forecast.describe_totals(costs, dataset, len(rivals), home)
