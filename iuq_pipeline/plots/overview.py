"""The answer at a glance: where each input lies within its bounds."""

import numpy as np
from matplotlib.figure import Figure

from iuq_core.arrays import Floats
from iuq_core.inputs import InputSpace
from iuq_core.plausibility_grid.result import Plausibility
from iuq_pipeline.plots.canvas import LIGHT, MEASURED, MODEL, sheet, shortened


def spreads(samples: Floats) -> Floats:
    """For each aleatory input, the ends of its central 90% and its median (inputs, 3) at the most plausible point."""
    return np.quantile(samples[0], [0.05, 0.95, 0.5], axis=0).T


def overview_plot(space: InputSpace, found: Plausibility, samples: Floats) -> Figure:
    names = space.epistemic.names + space.aleatory.names
    low, high, middle = np.vstack([np.column_stack([found.lower, found.upper, found.points[0]]), spreads(samples)]).T
    with sheet(1, height=0.8 + 0.24 * len(names)) as page:
        axes, rows = page.panel(0), -np.arange(len(names))
        axes.set_position(axes.get_position().shrunk(0.82, 1).translated(0.13, 0))
        colours = [MODEL] * len(space.epistemic) + [LIGHT] * len(space.aleatory)
        axes.hlines(rows, low, high, colours, linewidth=8)
        axes.plot(middle, rows, "|", color=MEASURED, markersize=12)
        axes.set_yticks(rows, [shortened(name, 24) for name in names])
        axes.set_xticks([0, 1], ["lower bound", "upper bound"])
        axes.set(xlim=(-0.01, 1.03), ylim=(0.4 - len(names), 0.6))
        if len(space.epistemic):
            page.area("epistemic: the box and the best fit", MODEL)
        page.area("aleatory: 90% of the specimens and the median", LIGHT)
    return page.figure
