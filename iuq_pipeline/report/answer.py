"""The first chapter: the epistemic box, the aleatory distribution, the model's error and the bands."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from iuq_core.dataset import Dataset
from iuq_core.inputs import Box
from iuq_core.propagation_bounds.bands import Band
from iuq_core.propagation_bounds.coverage import coverage
from iuq_pipeline.checks.answer import UNIDENTIFIED
from iuq_pipeline.plots.canvas import in_order
from iuq_pipeline.plots.channels import MOST_PANELS, Channel
from iuq_pipeline.plots.curves import MOST_CURVES
from iuq_pipeline.plots.overview import spreads
from iuq_pipeline.report import tables
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.page import interval, number, percent, render
from iuq_pipeline.report.summary import summary_of
from iuq_pipeline.wording import counted

MOST_LINES = 6
"""Of each kind of input, in the headline."""
MOST_CHANNELS = 3
UNREACHED = "The model does not match the data. Read the check `curves_reached` before you rely on any figure here."


def answer(found: Findings) -> Chapter:
    summary, space, bounds = summary_of(found), found.study.space, found.propagation_bounds
    constants, varying = _constants(found, summary), _varying(found, summary)
    channels = [Prediction.of(*each, found.dataset) for each in zip(found.channels, bounds.bands, strict=True)]
    lines = (
        *(UNREACHED for check in found.checks if check.name == "curves_reached" and not check.passed),
        *_opening(found, summary["simulator_runs"]),
        *_cut([_constant_line(each) for each in constants], "epistemic input"),
        *_cut([_varying_line(each) for each in varying], "aleatory input"),
        _error_line(found.channels, found.study.method),
        _band_line(channels),
    )
    html = render(
        "answer.html",
        study=found.study,
        constants=constants,
        varying=varying,
        shape=found.sn_fits.distributions[0].describe(),
        points=len(bounds.samples),
        channels=channels,
        plot=found.plots.get("propagation_bounds"),
        most_panels=MOST_PANELS,
        most_curves=MOST_CURVES if any(each.curves > MOST_CURVES for each in channels) else None,
    )
    written = {
        "epistemic_points": tables.epistemic_points(found.plausibility_grid, space.epistemic),
        "retrievals": tables.retrieved_inputs(found.retrievals, space.aleatory),
        "aleatory_samples": tables.aleatory_samples(bounds.samples, space.aleatory),
        "bounds": tables.bounds_table(bounds.bands),
    }
    return Chapter("The answer", html, lines, summary, written)


@dataclass(frozen=True)
class Prediction:
    """A channel's bands against the measurements that are not outliers. Widths are means over their times."""

    name: str
    width: float
    curve_width: float
    samples: int
    samples_inside: int
    curves: int
    curves_inside: int

    @classmethod
    def of(cls, channel: Channel, band: Band, dataset: Dataset) -> Self:
        curves, sound = channel.curves(dataset), channel.sound
        inside, samples = coverage(band, curves), np.diff(curves.starts)[sound]
        width, curve_width = (
            float(np.interp(curves.times, band.times, each).mean())
            for each in (band.upper - band.lower, band.curve_upper - band.curve_lower)
        )
        counts = samples.sum(), np.round(inside.pointwise[sound] @ samples), sound.sum(), inside.whole[sound].sum()
        return cls(channel.name, width, curve_width, *map(int, counts))


def _constants(found: Findings, summary: dict[str, Any]) -> list[dict[str, Any]]:
    box, plausible, rows = found.study.space.epistemic, found.plausibility_grid, []
    for column in in_order(box.names):
        each = summary["epistemic"][box.names[column]]
        lower, upper, best = interval(each["lower"], each["upper"], each["best"])
        bar = plausible.lower[column], plausible.upper[column], plausible.points[0, column]
        rows.append(_input(box, column) | {"lower": lower, "upper": upper, "best": best, "bar": bar})
    return rows


def _varying(found: Findings, summary: dict[str, Any]) -> list[dict[str, Any]]:
    box, bars, rows = found.study.space.aleatory, spreads(found.propagation_bounds.samples), []
    for column in in_order(box.names):
        each = summary["aleatory"][box.names[column]]
        mean, sd = (
            interval(each[f"{key}_interval"][0], each[f"{key}_interval"][1], each[key]) for key in ("mean", "sd")
        )
        rows.append(_input(box, column) | {"mean": mean, "sd": sd, "bar": bars[column]})
    return rows


def _input(box: Box, column: int) -> dict[str, Any]:
    bounds = number(box.lower[column], 8), number(box.upper[column], 8)
    return {"name": box.names[column], "bounds": bounds, "log": box.log[column]}


def _opening(found: Findings, runs: int) -> list[str]:
    aside, level = int(found.retrievals.outliers.sum()), percent(found.study.confidence)
    basis = counted(found.sn_fits.specimens, "specimen") + f" ({aside:,} more set aside)" * bool(aside)
    basis += f" and {counted(runs, 'simulator run')}"
    if found.study.method != "paper":
        return [f"From {basis}, at {level} confidence:"]
    return [
        f"From {basis}, by the paper's method:",
        f"The level of {level} is nominal. This method's coverage has not been measured, and its distribution tends "
        "to be too narrow. Base decisions on the default method.",
    ]


def _constant_line(each: dict[str, Any]) -> str:
    side = each["bar"][1] - each["bar"][0]
    if side > 0.995:
        return f"`{each['name']}` is not narrowed by the data: it may lie anywhere from {' to '.join(each['bounds'])}."
    doubt = f", which is still {percent(side, 2)} of its range" * bool(side > UNIDENTIFIED)
    return f"`{each['name']}` lies between {each['lower']} and {each['upper']}{doubt}, and fits best at {each['best']}."


def _varying_line(each: dict[str, Any]) -> str:
    mean, sd = (f"{value} ({low} to {high})" for low, high, value in (each["mean"], each["sd"]))
    return f"`{each['name']}` varies by specimen: mean {mean}, standard deviation {sd}."


def _cut(lines: list[str], noun: str) -> list[str]:
    if len(lines) <= MOST_LINES + 1:
        return lines
    return [*lines[:MOST_LINES], f"The report's tables give {counted(len(lines) - MOST_LINES, f'more {noun}')}."]


def _error_line(channels: list[Channel], method: str) -> str:
    erring = sorted((each for each in channels if each.discrepancy.misfit), key=lambda each: -each.discrepancy.misfit)
    if not erring:
        return "No model error can be told apart from the noise."
    sizes = [
        f"{number(each.discrepancy.misfit * each.discrepancy.scale, 2)} in `{each.name}` "
        f"({percent(each.discrepancy.misfit, 2)} of its scale)"
        for each in erring[:MOST_CHANNELS]
    ]
    rest = [f"a smaller share in {counted(len(channels) - len(sizes), 'other channel')}"] * (len(channels) > len(sizes))
    subject = "The RMS error of the model and its features" if method == "paper" else "The model's RMS error"
    return f"{subject}, noise aside, is {_joined(sizes + rest)}."


def _band_line(channels: list[Prediction]) -> str:
    share = sum(each.samples_inside for each in channels) / sum(each.samples for each in channels)
    widths = [f"{number(each.width, 2)} wide in `{each.name}`" for each in channels]
    size = f"is on average {_joined(widths)}, and " * (len(channels) <= MOST_CHANNELS)
    return f"The band for a new measurement {size}holds {percent(share)} of the measured samples."


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
