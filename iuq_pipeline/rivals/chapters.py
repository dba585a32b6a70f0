"""The chapters that open the report of a study with rivals."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from iuq_core.rivals.combination import SOURCES, split_spread, united_bands
from iuq_core.rivals.weighing import MOST_SAY, Weighing
from iuq_pipeline.plots.curves import bands_plot
from iuq_pipeline.report.answer import MOST_LINES
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.page import interval, percent, render
from iuq_pipeline.report.tables import along_time, bounds_table
from iuq_pipeline.rivals.plots import spread_plot
from iuq_pipeline.rivals.results import Summary, scores_table
from iuq_pipeline.rivals.verdicts import REASONS
from iuq_pipeline.wording import counted, listed

_PACKAGE = "iuq_pipeline.rivals"


def united_answer(credible: Mapping[str, Findings], summary: Summary) -> Chapter:
    leader = next(iter(credible.values()))
    bands = united_bands([each.propagation_bounds for each in credible.values()])

    def rows(table: str) -> list[dict[str, Any]]:
        return [
            {"name": name, "owners": [rival for rival in credible if name in summary["rivals"][rival][table]]} | each
            for name, each in summary[table].items()
        ]

    constants = [each | {"ends": interval(each["lower"], each["upper"], each["best"])} for each in rows("epistemic")]
    varying = [
        each | {key: interval(*[*each[f"{key}_interval"], each[key]]) for key in ("mean", "sd")}
        for each in rows("aleatory")
    ]
    requirements = [each | {"ends": interval(each["lower"], each["upper"])} for each in rows("requirements")]

    def subject(each: dict[str, Any]) -> str:
        return f"`{each['name']}`" + f" (of {listed(each['owners'])})" * (len(each["owners"]) < len(credible))

    lines = [
        f"Over all that remain credible, at {percent(leader.study.confidence)} confidence:",
        *("{} lies between {} and {}.".format(subject(each), *each["ends"]) for each in constants[:MOST_LINES]),
        *(
            "{} varies between specimens, with a mean of {} to {} and a standard deviation of {} to {}.".format(
                subject(each), *each["mean"][:2], *each["sd"][:2]
            )
            for each in varying[:MOST_LINES]
        ),
        *(
            "{} is violated with a probability of {} to {}.".format(subject(each), *each["ends"])
            for each in requirements
        ),
    ]
    if max(len(constants), len(varying)) > MOST_LINES:
        lines.append("The report's tables give the other inputs.")
    html = render(
        "united_answer.html",
        _PACKAGE,
        credible=listed(credible, len(credible)),
        confidence=leader.study.confidence,
        constants=constants,
        varying=varying,
        requirements=requirements,
        plot=bands_plot(leader.channels, bands, leader.dataset),
    )
    return Chapter("The answer over all credible rivals", html, tuple(lines), tables={"bounds": bounds_table(bands)})


def weights(weighing: Weighing, leader: Findings, plot: Path | None) -> Chapter:
    standings, count = weighing.standings, counted(len(weighing.specimens), "held-out specimen")
    (first, best), dropped = (
        next(iter(standings.items())),
        [name for name in standings if name not in weighing.credible],
    )
    line = f"`{first}` is first of {len(standings)} rivals, with a weight of {percent(best.weight)} from {count}."
    if best.verdict == "unjudged":
        line = f"The {len(standings)} rivals cannot be weighed on {count}."
    line += " Even it needs a correction, so none is right." * weighing.none_is_right
    line += f" Still credible: {listed(weighing.credible[1:])}." * (len(weighing.credible) > 1)
    line += f" Ruled out: {listed(dropped)}." * bool(dropped)
    html = render("weights.html", _PACKAGE, weighing=weighing, reasons=REASONS, plot=plot, most_say=MOST_SAY)
    return Chapter(
        "The rivals' weights", html, (line,), tables={"rival_scores": scores_table(weighing, leader.retrievals)}
    )


def spread(credible: Mapping[str, Findings]) -> Chapter:
    channels = next(iter(credible.values())).channels
    spreads = split_spread([each.propagation_bounds for each in credible.values()])
    rows = [
        [channel.name, float(each.total.mean() ** 0.5), *(percent(each.shares[source], 2) for source in SOURCES)]
        for channel, each in zip(channels, spreads, strict=True)
    ]
    html = render("spread.html", _PACKAGE, rows=rows, plot=spread_plot(channels, spreads))
    shares = {channel.name: each.shares for channel, each in zip(channels, spreads, strict=True)}
    return Chapter("What the spread is made of", html, (), {"spread": shares}, {"spread": along_time(spreads, SOURCES)})
