"""Plots along time: the measurements inside their bands, and the model's misfit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from pandas import DataFrame

from iuq_core.arrays import Floats, Integers
from iuq_core.dataset import Curves, Dataset
from iuq_core.propagation_bounds.bands import Band
from iuq_core.retrievals.retrieval import Retrievals
from iuq_pipeline.plots.canvas import GREY, LIGHT, MEASURED, MODEL, OUTLIER, PALE, Sheet, sheet
from iuq_pipeline.plots.channels import Channel, worst
from iuq_pipeline.plots.lines import SPARSE, some, thinned
from iuq_pipeline.report.tables import bounds_table

MOST_CURVES = 100


def bands_plot(channels: Sequence[Channel], bands: Sequence[Band], dataset: Dataset) -> Figure:
    """The upper half of the paper's third figure."""
    shown = worst(channels)
    with sheet(len(shown), *_grid(len(shown))) as page:
        page.line("measured", MEASURED, linewidth=0.6)
        page.area("inner band, for one sample", LIGHT)
        page.area("outer band, for whole curves", PALE)
        page.line("extremes, without noise", MODEL, linestyle="--", linewidth=0.8)
        for number, each in enumerate(shown):
            channel, band = channels[each], bands[each]
            axes, curves = channel.panel(page, number), channel.curves(dataset)
            for edge in (band.minimum, band.maximum):
                axes.plot(*thinned(band.times, edge).T, "--", color=MODEL, linewidth=0.7)
            draw_band(axes, bounds_table([band]), curves, np.flatnonzero(channel.sound))
            _outliers(page, axes, [thinned(*curves[at]) for at in some(np.flatnonzero(channel.outliers), 20)])
    return page.figure


def draw_band(axes: Axes, band: DataFrame, curves: Curves, specimens: Integers) -> None:
    """`band` has one channel's rows of the table of bounds."""
    for kind, colour in (("curve_", PALE), ("", LIGHT)):
        low, high = (
            thinned(band["time"].to_numpy(), band[kind + edge].to_numpy(), 2000) for edge in ("lower", "upper")
        )
        axes.fill(*np.vstack([low, high[::-1]]).T, color=colour, linewidth=0)
    _bundle(axes, [thinned(*curves[at], 300) for at in some(specimens, MOST_CURVES)], MEASURED)


def misfit_plot(channels: Sequence[Channel], retrievals: Retrievals) -> Figure:
    """At the most plausible point: measured less modelled, and the discrepancy that was learned from it."""
    shown = [channels[each] for each in worst(channels)]
    with sheet(len(shown), *_grid(len(shown))) as page:
        page.line("measured \u2212 modelled", GREY, linewidth=0.8)
        page.line("learned discrepancy, mean", MODEL, linewidth=1.6)
        page.area("its 5% to 95% over the specimens", LIGHT)
        page.line("noise, \u00b12 sd", MEASURED, linestyle=":", linewidth=1)
        for number, channel in enumerate(shown):
            _misfit(channel.panel(page, number), channel, retrievals)
    return page.figure


def _misfit(axes: Axes, channel: Channel, retrievals: Retrievals) -> None:
    found, sound = channel.residuals, np.flatnonzero(channel.sound)
    present = found.counts > 0
    lines = [np.column_stack([found.times, found.cells[0, at]])[present[at]] for at in some(sound, MOST_CURVES)]
    _bundle(axes, lines, GREY, darkness=2.5)
    specimens = found.specimens[some(sound, 1000)]
    rows = np.hstack([retrievals.inputs[0, specimens], retrievals.conditions[specimens]])
    seen = present[sound].any(axis=0)
    times, learned = found.times[seen], channel.discrepancy.curves(0, rows, found.times[seen])
    noise = 2 * np.sqrt(np.sum(found.cell_noise[sound] * present[sound], 0)[seen] / present[sound].sum(0)[seen])
    axes.axhline(0, color=MEASURED, linewidth=0.5)
    low, high = np.quantile(learned, [0.05, 0.95], axis=0)
    axes.fill_between(times, low, high, color=LIGHT, alpha=0.75, linewidth=0, zorder=2)
    axes.plot(times, np.column_stack([noise, -noise]), ":", color=MEASURED, linewidth=1)
    axes.plot(times, learned.mean(axis=0), color=MODEL, linewidth=1.6)


def _grid(count: int) -> tuple[int, float]:
    """Panels in a row, and their height."""
    return (1, 3.0) if count == 1 else (2, 2.5) if count in (2, 4) else (3, 2.5 if count == 3 else 2.0)


def _bundle(axes: Axes, lines: list[Floats], colour: str, darkness: float = 1.0) -> None:
    """The more lines there are, and the narrower the panel, the fainter each is."""
    alpha = 1.6 * darkness * np.sqrt((0.3 + axes.get_position().width) / len(lines))
    style: dict[str, Any] = {"color": colour, "alpha": min(float(alpha), 0.85)}
    axes.add_collection(LineCollection(lines, linewidth=0.4, **style))
    if sparse := [line for line in lines if len(line) <= SPARSE]:
        axes.plot(*np.vstack(sparse).T, ".", markersize=3.5, markeredgewidth=0, **style)
    axes.margins(x=0.01)
    axes.autoscale_view()


def _outliers(page: Sheet, axes: Axes, lines: list[Floats]) -> None:
    """They may leave the panel, whose scale is set by the rest."""
    if lines:
        axes.add_collection(LineCollection(lines, color=OUTLIER, linewidth=0.8, zorder=3), autolim=False)
        page.line("outlier", OUTLIER, linewidth=0.8)
