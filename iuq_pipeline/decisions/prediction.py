"""Carry a saved calibration through new conditions or another simulator."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from iuq_core.errors import InputError
from iuq_core.prediction.prediction import ChannelPrediction, Prediction, predict
from iuq_core.prediction.runner import Runner
from iuq_core.progress import Progress
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.decisions import checks
from iuq_pipeline.decisions.chapters import MOST_LINES, PACKAGE, failure_chapter
from iuq_pipeline.decisions.plots import bands_plot, probability_boxes
from iuq_pipeline.decisions.saved import Saved
from iuq_pipeline.decisions.scenario import Scenario
from iuq_pipeline.decisions.setup import requirements_of
from iuq_pipeline.home import iuq_home, require_writable
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.page import interval, number, percent, render
from iuq_pipeline.report.tables import bounds_table
from iuq_pipeline.results import Result
from iuq_pipeline.steps.numerics import computing, label
from iuq_pipeline.study.requirements import FEWEST_OWN_RUNS, MOST_OWN_RUNS
from iuq_pipeline.wording import counted

_OTHER = "other:"
"""Before the name of a simulator that is not the calibrated one, so that no discrepancy is taken for its own."""


def run_prediction(
    saved: Saved, path: Path, at: Mapping[str, float], channels: Sequence[str], runs: int, out: Path, progress: Progress
) -> Result:
    if not FEWEST_OWN_RUNS <= runs <= MOST_OWN_RUNS:
        raise InputError(
            f"A prediction takes from {FEWEST_OWN_RUNS} to {MOST_OWN_RUNS:,} runs, and was given {runs:,}."
        )
    scenario, model = Scenario.of(saved, path, at, channels), saved.model
    require_writable(iuq_home(), "Set IUQ_HOME to another.")
    study = scenario.study
    keys = {
        name: name if scenario.is_calibrated(name) else _OTHER + name
        for name in study.all_simulators
        if study.channels_of(name)
    }
    requirements = [replace(each, simulator=keys[each.simulator]) for each in requirements_of(study)]
    with ExitStack() as stack, computing(study, "prediction") as rng:
        runners = {}
        for name, key in keys.items():
            campaign = stack.enter_context(open_campaign(study, name, iuq_home(), progress))
            if campaign.can_run:
                runners[key] = Runner(scenario.simulate(campaign), campaign.times, runs)
            elif (
                key != name
                or study.space != model.space
                or not set(campaign.channels) <= set(model.emulators[key].channels)
            ):
                raise InputError(
                    "A simulator that runs elsewhere can predict only the calibration's channels, within its bounds. "
                    "For more, give a simulator that iuq can run."
                )
        fixed = {name: value for name, value in at.items() if name in model.space.conditions.names}
        wanted = {key: study.channels_of(name) for name, key in keys.items()}
        found = predict(model, wanted, fixed, requirements, runners, rng, progress)
    verdicts = [
        checks.discrepancy_carries_over(found),
        checks.surrogates_tested(found, {key: each.made for key, each in runners.items()}),
    ]
    chapters = [_chapter(found, scenario, runners)]
    if found.failure:
        verdicts += [
            checks.limits_confirmed(found.failure, checks.more_runs(study, "Raise --runs.")),
            checks.requirements_measured(found.failure),
        ]
        chapters.append(failure_chapter(found.failure, model.confidence, probability_boxes(found.failure)))
    files = [path, *(file for name in keys for file in study.all_simulators[name].source_files())]
    return saved.write("prediction", chapters, verdicts, files, out)


def _name(found: ChannelPrediction) -> str:
    return label(found.simulator.removeprefix(_OTHER), found.band.channel)


def _chapter(found: Prediction, scenario: Scenario, runners: Mapping[str, Runner]) -> Chapter:
    confidence, made = scenario.saved.model.confidence, sum(each.made for each in runners.values())
    bands = [replace(each.band, channel=_name(each)) for each in found.channels]
    other = any(each.simulator.startswith(_OTHER) for each in found.channels)
    held = ", ".join(f"`{name}` = {number(value, 8)}" for name, value in scenario.fixed.items())
    opening = f"At {held}" if held else "Under the tested conditions"
    opening += ", by a simulator whose settings or files are not the calibrated one's" * other
    lines = [f"{opening}, from {counted(made, 'simulator run')}, at {percent(confidence)} confidence:"]
    for band in bands[:MOST_LINES]:
        at = int(abs(band.mean - band.mean[0]).argmax())
        low, high = interval(band.lower[at], band.upper[at])
        lines.append(
            f"`{band.channel}` moves farthest from its start at time {number(band.times[at])}, "
            f"to between {low} and {high}."
        )
    summary = {
        "conditions": scenario.fixed,
        "simulator_runs": made,
        "failed_runs": sum(each.failed for each in runners.values()),
        "channels": {
            _name(each): {
                "discrepancy_carries_over": not each.caveat,
                "unseen_error": each.unseen_error if each.caveat else 0.0,
                "surrogate_rms_error": each.surrogate_error,
                "failing_share": each.band.failing_share,
            }
            for each in found.channels
        },
        "requirements": {},
    }
    rows = [
        (
            _name(each),
            f"does not carry over: {each.caveat}" if each.caveat else "holds",
            *(
                number(value, 2)
                for value in (each.unseen_error if each.caveat else None, each.surrogate_error, each.scatter)
            ),
        )
        for each in found.channels
    ]
    html = render("prediction.html", PACKAGE, confidence=confidence, plot=bands_plot(bands), rows=rows)
    table = bounds_table(bands).assign(mean=[value for band in bands for value in band.mean])
    return Chapter("The prediction", html, tuple(lines), summary, {"bounds": table})
