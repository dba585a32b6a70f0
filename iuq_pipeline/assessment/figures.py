"""The figures of an assessment's report."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from iuq_core.arrays import Floats
from iuq_core.assessment.distribution import Distribution
from iuq_core.assessment.error_law import LEVELS, from_error_scale, to_error_scale
from iuq_core.assessment.evidence import Evidence
from iuq_pipeline.assessment.model_errors import ModelErrors
from iuq_pipeline.assessment.performance_data import PerformanceData
from iuq_pipeline.report.page import COLOURS, INK, drawing

_MOST_POINTS = 1500
MOST_PANELS = 12


def distribution_figure(
    answer: Distribution, others: Mapping[str, Distribution], thresholds: Sequence[float], label: str, bins: int
) -> Figure:
    """The density with its 90% interval, and the probability of exceeding each value."""
    lower, median, upper = answer.quantile(LEVELS)
    logarithmic = bool(answer.quantile(0.002) > 0 and upper > 20 * lower)
    inner = to_error_scale([lower, upper], logarithmic)
    ends = to_error_scale(answer.quantile([0.002, 0.998]), logarithmic)
    span = np.ptp(inner) or abs(inner[0]) or 1.0
    ends = ends.clip(inner[0] - span, inner[1] + span) + np.array([-0.05, 0.05]) * span
    edges = from_error_scale(np.linspace(ends[0], ends[1], bins + 1), logarithmic)
    middles = (edges[1:] + edges[:-1]) / 2
    with drawing(2.9) as figure:
        left, right = figure.subplots(1, 2, sharex=True)
        for (name, each), colour in zip({"true value": answer, **others}.items(), COLOURS, strict=False):
            style = "-" if each is answer else "--"
            left.plot(middles, np.diff(each.cdf(edges)), style, color=colour, label=name)
            right.plot(edges, 1 - each.cdf(edges), style, color=colour)
        masses = np.diff(answer.cdf(edges))
        left.fill_between(middles, masses, where=(middles >= lower) & (middles <= upper), alpha=0.2, linewidth=0)
        left.axvline(median, color=COLOURS[0], linewidth=0.8)
        for threshold in thresholds:
            right.axvline(threshold, color=INK, linewidth=0.8, linestyle=":")
        left.set(title="Density", xlabel=label, yticks=[], ylim=(0, None), xscale="log" if logarithmic else "linear")
        right.set(title="Probability of exceeding", xlabel=label, ylim=(0, 1.02), xlim=edges[[0, -1]])
        if others:
            figure.legend(loc="outside lower center", ncols=3)
    return figure


def intervals_figure(models: Mapping[str, tuple[float, Distribution]], together: Distribution, label: str) -> Figure:
    """Each model's estimate beside what its record makes of it, above all of them together."""
    with drawing(0.9 + 0.24 * (len(models) + 1)) as figure:
        axes = figure.subplots()
        spans = np.array(
            [each.quantile([0.05, 0.25, 0.5, 0.75, 0.95]) for each in [*(d for _, d in models.values()), together]]
        )
        rows, colours = np.arange(len(spans)), [COLOURS[-1]] * len(models) + [COLOURS[0]]
        axes.hlines(rows, spans[:, 0], spans[:, 4], colours, linewidth=1.2)
        axes.hlines(rows, spans[:, 1], spans[:, 3], colours, linewidth=4)
        axes.scatter(spans[:, 2], rows, 22, "white", edgecolors=colours, zorder=3)
        axes.scatter([estimate for estimate, _ in models.values()], rows[:-1], 26, COLOURS[1], marker="x", zorder=4)
        axes.set_yticks(rows, [*map(_short, models), "together"])
        axes.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6))
        if spans.min() > 0 and spans.max() > 20 * spans.min():
            axes.set_xscale("log")
    return figure


def records_figure(data: PerformanceData, errors: ModelErrors, estimates: Mapping[str, float]) -> Figure:
    """For each model in `estimates`, its error in every test against its own value."""
    columns = min(len(estimates), 3)
    rows = -(-len(estimates) // columns)
    with drawing(2.7 if rows == 1 else 1.8 * rows) as figure:
        grid = figure.add_gridspec(rows, columns)
        for at, (name, estimate) in enumerate(estimates.items()):
            axes, tests = figure.add_subplot(grid[at]), data.tests[name]
            shown = slice(None, None, len(tests) // _MOST_POINTS + 1)
            groups = np.unique(tests.groups or [""] * len(tests), return_inverse=True)[1]
            colours = np.array(COLOURS)[groups[shown] % len(COLOURS)]
            lower, median, upper = errors.models[name].factor
            axes.axhspan(lower, upper, color=COLOURS[0], alpha=0.12, linewidth=0)
            axes.axhline(median, color=COLOURS[0], linewidth=0.8)
            axes.axvline(estimate, color=INK, linewidth=0.8, linestyle=":")
            axes.scatter(
                tests.predicted[shown], from_error_scale(tests.errors, tests.multiplicative)[shown], 12, colours
            )
            axes.locator_params(nbins=4)
            axes.set(title=_short(name), xlabel="predicted" if at >= len(estimates) - columns else None)
            axes.set_ylabel("predicted / measured" if tests.multiplicative else "predicted \u2212 measured", fontsize=8)
            if tests.multiplicative and np.ptp(tests.errors) > 2:
                axes.set_yscale("log")
            if tests.multiplicative and tests.predicted.max() > 100 * tests.predicted.min():
                axes.set_xscale("log")
    return figure


def evidence_figure(
    sources: Mapping[str, Evidence], combined: Evidence, frame: tuple[float, float], label: str
) -> Figure:
    """The sources' intervals, and the bounds that they give together on the probability of exceeding each value."""
    with drawing(max(2.9, 1 + 0.2 * len(sources))) as figure:
        left, right = figure.subplots(1, 2, sharex=True)
        for row, source in enumerate(sources.values()):
            heights = row + (np.cumsum(source.mass) - source.mass / 2 - 0.5) * 0.8
            colours = np.where(source.upper - source.lower == np.ptp(frame), "#d8dde5", COLOURS[0])
            left.barh(
                heights,
                source.upper - source.lower,
                0.8 * source.mass,
                source.lower,
                color=colours,
                edgecolor=INK,
                linewidth=0.4,
            )
        left.set_yticks(range(len(sources)), [*map(_short, sources)])
        left.set(title="Intervals, as thick as their mass", xlabel=label, ylim=(len(sources) - 0.5, -0.5))
        _exceedance(right, combined.upper, combined.mass, frame, "plausibility")
        _exceedance(right, combined.lower, combined.mass, frame, "belief")
        right.set(title="Support for exceeding", xlabel=label, ylim=(-0.02, 1.02))
        right.legend()
    return figure


def _exceedance(axes: Axes, ends: Floats, mass: Floats, frame: tuple[float, float], label: str) -> None:
    values, index = np.unique(ends, return_inverse=True)
    axes.step(
        [frame[0], *values, frame[1]], [1, *(1 - np.cumsum(np.bincount(index, mass))), 0], where="post", label=label
    )


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:23]}\u2026"
