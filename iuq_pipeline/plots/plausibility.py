"""The plausibility of each epistemic input."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from iuq_core.arrays import Floats
from iuq_core.inputs import Box
from iuq_core.plausibility_grid.result import Plausibility
from iuq_pipeline.plots.canvas import MEASURED, MODEL, PALE, in_order, in_units, scale_of, sheet


def plausibility_plot(found: Plausibility, box: Box) -> Figure | None:
    if not len(box):
        return None
    with sheet(len(box), 4, 1.8 if len(box) <= 8 else 1.3) as page:
        for number, column in enumerate(in_order(box.names)):
            axes = page.panel(number, x=box.names[column], y="" if number % page.across else "plausibility")
            _profile(axes, found, box, column)
        page.area("side of the box", PALE)
        page.line("plausibility", MODEL, marker=".")
        page.line("best fit", MEASURED, linestyle=":")
    return page.figure


def _profile(axes: Axes, found: Plausibility, box: Box, column: int) -> None:
    """The default method's profile is known only near the box. Between separate solutions it is not known at all."""
    lower, upper, best = found.lower[column], found.upper[column], found.points[0, column]
    margin = 0.2 * (upper - lower) + 1e-9 if found.allowance else 1.0
    values, heights = found.profiles[column].T
    axes.axvspan(*in_units(box, column, [lower, upper]), color=PALE, linewidth=0)
    axes.axvline(float(in_units(box, column, [best])[0]), color=MEASURED, linestyle=":", linewidth=1)
    axes.plot(in_units(box, column, values), heights, ".", color=MODEL, markersize=4)
    if found.pieces == 1:
        between, smooth = _between(values, heights) if found.allowance else (values, heights)
        axes.plot(in_units(box, column, between), smooth, color=MODEL, linewidth=1.3)
    axes.set(xscale=scale_of(box.log[column]), xlim=in_units(box, column, [lower - margin, upper + margin]))
    axes.set(ylim=(0, 1.06), yticks=[0, 0.5, 1])


def _between(values: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """Join the points as a Gaussian's would be joined: straight in the root of the logarithm."""
    between = np.union1d(values, np.linspace(values[:-1], values[1:], 20))
    return between, np.exp(-(np.interp(between, values, np.sqrt(-np.log(heights.clip(1e-300, 1)))) ** 2))
