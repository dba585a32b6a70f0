"""The decisions' figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from iuq_core.best_design import BestDesign
from iuq_core.dataset import Curves
from iuq_core.failure_probability.bounds import FailureProbabilities
from iuq_core.propagation_bounds.bands import Band
from iuq_core.sensitivity.analysis import Sensitivity
from iuq_pipeline.plots.canvas import GREY, LIGHT, MEASURED, MODEL, OUTLIER, PALE, scale_of, sheet, shortened
from iuq_pipeline.report.page import COLOURS
from iuq_pipeline.steps.numerics import label
from iuq_pipeline.study.calibration import CalibrationStudy

MOST_PANELS, MOST_CURVES = 9, 60
_MOST_SAMPLES = 600


def probability_boxes(found: FailureProbabilities) -> Figure:
    with sheet(len(shown := found.violations[:MOST_PANELS])) as page:
        for number, each in enumerate(shown):
            requirement, (values, lower, best, upper) = each.requirement, each.box
            axes = page.panel(
                number, requirement.name, f"{requirement.statistic} of {requirement.channel}", "share at or below"
            )
            axes.fill_between(values, lower, upper, color=LIGHT, linewidth=0)
            axes.plot(values, best, color=MODEL)
            if values[0] - np.ptp(values) < requirement.limit < values[-1] + np.ptp(values):
                axes.axvline(requirement.limit, color=OUTLIER, linestyle="--", linewidth=1)
        page.line("best estimate", MODEL)
        page.area("probability box", LIGHT)
        page.line("limit", OUTLIER, linestyle="--")
    return page.figure


def effects_in_time(found: Sensitivity, study: CalibrationStudy) -> Figure:
    """Stacked Shapley effects. Beyond the six greatest, inputs are drawn together."""
    names, shown = study.space.aleatory.names, found.channels[:MOST_PANELS]
    named = np.sort(np.argsort(-np.sum([each.overall.shapley[:, 0] for each in shown], axis=0))[: len(COLOURS) - 1])
    with sheet(len(shown)) as page:
        for number, each in enumerate(shown):
            axes, effects = (
                page.panel(number, label(each.simulator, each.channel), "time", "share of variance"),
                each.indices.shapley,
            )
            layers = [*effects[named], np.delete(effects, named, axis=0).sum(axis=0)]
            axes.stackplot(each.times, layers, colors=[*COLOURS[: len(named)], GREY], linewidth=0)
            axes.set(xscale=study.all_simulators[each.simulator].time.scale, ylim=(0, 1))
            axes.margins(x=0)
        for column, colour in zip(named, COLOURS, strict=False):
            page.area(shortened(names[column], 14), colour)
        if len(named) < len(names):
            page.area("others", GREY)
    return page.figure


def design_profiles(found: BestDesign) -> Figure:
    box = found.variables
    with sheet(min(len(box), MOST_PANELS)) as page:
        for column, profile in enumerate(found.profiles[:MOST_PANELS]):
            axes = page.panel(column, "", box.names[column], "upper probability")
            axes.plot(profile[:, 0], profile[:, 1].clip(found.failure.any.upper / 100), color=MODEL)
            axes.plot(found.values[column], found.failure.any.upper, "o", color=OUTLIER)
            axes.set(xscale=scale_of(box.log[column]), yscale="log")
        page.line("as the search saw it", MODEL)
        page.dot("best design, confirmed", OUTLIER, "o")
    return page.figure


def bands_plot(bands: Sequence[Band], measured: Sequence[Curves] = ()) -> Figure:
    """Each band, with the measured curves if there are any."""
    with sheet(len(shown := bands[:MOST_PANELS]), 2, 2.7) as page:
        for number, band in enumerate(shown):
            axes, some = (
                page.panel(number, band.experiment * bool(measured), "time", band.channel),
                _thinned(len(band.times)),
            )
            axes.fill_between(band.times[some], band.curve_lower[some], band.curve_upper[some], color=PALE, linewidth=0)
            axes.fill_between(band.times[some], band.lower[some], band.upper[some], color=LIGHT, linewidth=0)
            if measured:
                _draw_curves(axes, measured[number])
            axes.plot(band.times[some], band.mean[some], color=MODEL, linewidth=1.2)
        page.line("mean", MODEL)
        page.area("pointwise band", LIGHT)
        page.area("whole-curve band", PALE)
        if measured:
            page.line("new specimens", MEASURED, linewidth=0.6)
    return page.figure


def _draw_curves(axes: Axes, curves: Curves) -> None:
    for specimen in range(0, len(curves), 1 + (len(curves) - 1) // MOST_CURVES):
        times, values = (each[_thinned(len(each))] for each in curves[specimen])
        axes.plot(
            times, values, ".-" if len(times) < 30 else "-", color=MEASURED, linewidth=0.4, markersize=2, alpha=0.5
        )


def _thinned(count: int) -> slice:
    return slice(None, None, 1 + count // _MOST_SAMPLES)
