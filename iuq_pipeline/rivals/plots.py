"""Plots of the rivals' held-out scores, and of what the prediction's spread is made of."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from iuq_core.rivals.combination import SOURCES, Spread
from iuq_core.rivals.weighing import Weighing
from iuq_pipeline.plots.canvas import GREY, MEASURED, MODEL, sheet, shortened
from iuq_pipeline.plots.channels import Channel, worst
from iuq_pipeline.report.page import COLOURS, drawing


def scores_plot(weighing: Weighing) -> Figure:
    """A row for each rival but the leader, and a dot for each specimen."""
    (leader, _), *others = weighing.log_densities.items()
    with drawing(0.9 + 0.4 * len(others)) as figure:
        axes = figure.add_subplot()
        for row, (name, logs) in enumerate(others):
            colour = MODEL if weighing.standings[name].credible else GREY
            axes.plot(logs, np.linspace(-0.25, 0.25, len(logs)) - row, ".", color=colour, markersize=4)
        axes.axvline(0, color=MEASURED, linewidth=0.7)
        axes.set_yticks(-np.arange(len(others)), [shortened(name, 24) for name, _ in others])
        axes.set_xlabel(f"held-out log density, less that under {leader}")
    return figure


def spread_plot(channels: Sequence[Channel], spreads: Sequence[Spread]) -> Figure:
    """Standard deviations on a log scale, since one source often dwarfs the rest."""
    shown = worst(channels)
    with sheet(len(shown), height=2.6) as page:
        for number, each in enumerate(shown):
            axes, sds = channels[each].panel(page, number), np.sqrt([getattr(spreads[each], key) for key in SOURCES])
            for source, sd, colour in zip(SOURCES, sds, COLOURS, strict=False):
                axes.plot(spreads[each].times, sd, color=colour, linewidth=1.3)
                page.line(source, colour, linewidth=1.3)
            if sds.any():
                axes.set(ylim=(1e-3 * sds.max(), 1.5 * sds.max()), yscale="log")
    return page.figure
