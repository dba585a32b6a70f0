"""Feature space: the paper's second figure, and the lower half of its third."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from iuq_core.arrays import Floats
from iuq_core.propagation_bounds.bands import Bounds
from iuq_pipeline.plots.canvas import GREY, LIGHT, MEASURED, MODEL, sheet
from iuq_pipeline.plots.channels import Channel, worst
from iuq_pipeline.plots.level_sets import SHADES, LevelSets
from iuq_pipeline.plots.lines import some

MOST_CHANNELS = 3
_DOTS, _PROPAGATED = 500, 8000


def features_plot(channels: Sequence[Channel], bounds: Bounds) -> Figure:
    """For each channel, its specimens against their own fits and then against the calibrated model."""
    shown = [channels[each] for each in worst(channels, MOST_CHANNELS)]
    with sheet(2 * len(shown), max(len(shown), 2), 2.4 if len(shown) > 1 else 3.0) as page:
        page.dot("measured", MEASURED)
        page.dot("modelled", MODEL, "+")
        for number, channel in enumerate(shown):
            sound = some(np.flatnonzero(channel.sound), _DOTS)
            measured, modelled = (
                each[0, sound, :2] for each in (channel.residuals.measured, channel.residuals.modelled)
            )
            flat = measured.shape[1] == 1
            y = "modelled" if flat else "feature 2"
            times = 1 if flat else _magnification(measured, modelled)
            title = f"{channel.name}: fitted" + f", gaps \u00d7{times}" * (times > 1)
            _against_fits(page.panel(number, title, "feature 1", y), measured, measured + times * (modelled - measured))
            axes = page.panel(len(shown) + number, f"{channel.name}: predicted", "feature 1", "" if flat else y)
            (_on_a_line if flat else _in_a_plane)(axes, measured, _propagated(channel, bounds))
        page.area("predicted: 50%, 80% and 95% regions", SHADES[1])
        page.line("predicted: extremes", MODEL, linestyle="--", linewidth=0.8)
    return page.figure


def _propagated(channel: Channel, bounds: Bounds) -> Floats:
    """The first two features (n, 1 or 2) of specimens drawn at every epistemic point, with their discrepancy."""
    model, discrepancy, features = bounds.model, channel.discrepancy, []
    for point, samples in enumerate(bounds.samples[:, : _PROPAGATED // len(bounds.samples)]):
        rows = model.rows(point, samples, discrepancy.conditions)
        modelled = model.surrogate_of(discrepancy).feature_values(rows)
        features.append(modelled + discrepancy.nets.predict(point, model.without_epistemic(rows)))
    return np.vstack(features)[:, :2]


def _magnification(measured: Floats, modelled: Floats) -> int:
    """A round factor by which the typical gap becomes long enough to see."""
    gap = np.median(np.max(np.abs(measured - modelled) / (np.ptp(measured, axis=0) + 1e-300), axis=1))
    return max(each for each in (1, 2, 5, 10, 20, 50, 100) if each == 1 or each * gap < 0.05)


def _against_fits(axes: Axes, measured: Floats, modelled: Floats) -> None:
    if measured.shape[1] == 1:
        axes.axline((measured[0, 0], measured[0, 0]), slope=1, color=GREY, linewidth=0.6)
        axes.plot(measured, modelled, "+", color=MODEL, markersize=4, markeredgewidth=0.7)
        return
    axes.add_collection(LineCollection(list(np.stack([measured, modelled], axis=1)), color=GREY, linewidth=0.6))
    axes.plot(*modelled.T, "+", color=MODEL, markersize=5, markeredgewidth=0.7)
    _dots(axes, measured)


def _in_a_plane(axes: Axes, measured: Floats, propagated: Floats) -> None:
    hull = ConvexHull(propagated / (np.ptp(propagated, axis=0) + 1e-300), qhull_options="QJ").vertices
    axes.plot(*propagated[[*hull, hull[0]]].T, "--", color=MODEL, linewidth=0.8)
    _dots(axes, measured)
    LevelSets.of(propagated, np.ones(len(propagated)), smoothing=1.3).draw(axes)


def _on_a_line(axes: Axes, measured: Floats, propagated: Floats) -> None:
    heights, edges = np.histogram(propagated, 40)
    axes.stairs(heights, edges, fill=True, color=LIGHT)
    axes.vlines([propagated.min(), propagated.max()], 0, heights.max(), color=MODEL, linestyle="--", linewidth=0.8)
    _dots(axes, np.column_stack([measured, np.full(len(measured), 0.04 * heights.max())]))
    axes.set_yticks([])


def _dots(axes: Axes, points: Floats) -> None:
    axes.plot(*points.T, ".", color=MEASURED, markersize=4, markeredgewidth=0, zorder=3)
