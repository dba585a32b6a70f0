"""Plots of one panel each: how well the features, the surrogates and the specimens' fits do."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from iuq_core.arrays import Floats
from iuq_core.retrievals.retrieval import Retrievals
from iuq_pipeline.plots.canvas import MEASURED, OUTLIER, sheet, shortened
from iuq_pipeline.report.page import COLOURS

_FLOOR = 1e-9
"""An error of zero has no place on a log axis."""


def errors_plot(
    title: str, x: str, errors: Mapping[str, tuple[Sequence[float] | Floats, Sequence[float] | Floats]]
) -> Figure:
    """Errors as fractions, against a count. Past the number of colours, the channels that end worst are shown."""
    names = sorted(sorted(errors, key=lambda name: -errors[name][1][-1])[: len(COLOURS)])
    with sheet(1, height=2.6) as page:
        axes = page.panel(0, title, x, "percent")
        for name, colour in zip(names, COLOURS, strict=False):
            counts, values = errors[name]
            axes.semilogy(counts, 100 * np.maximum(values, _FLOOR), ".-", color=colour, linewidth=1)
            page.line(shortened(name, 90 // len(names) - 4), colour, marker=".")
        axes.set_xlim(0, max(errors[name][0][-1] for name in names) * 1.03 + 2)
    return page.figure


def specimens_plot(found: Retrievals) -> Figure:
    """Each specimen's misfit at the most plausible point, in the order of the data."""
    misfit, numbers = 100 * found.misfit[0].clip(_FLOOR), np.arange(1, len(found.specimens) + 1)
    colours = [MEASURED] if len(found.experiments) == 1 else [each for each in COLOURS if each != OUTLIER]
    size = float(np.clip(80 / np.sqrt(len(numbers)), 1.5, 7))
    with sheet(1, height=2.1) as page:
        axes = page.panel(0, "", "specimen", "misfit, % of scale")
        for number, name in enumerate(found.experiments):
            own, colour = (found.experiment_of == number) & ~found.outliers, colours[number % len(colours)]
            axes.semilogy(numbers[own], misfit[own], ".", color=colour, markersize=size, markeredgewidth=0)
            if len(found.experiments) <= len(colours):
                page.dot(shortened(name, 80 // len(found.experiments) - 4), colour)
        if found.outliers.any():
            axes.plot(numbers[found.outliers], misfit[found.outliers], "x", color=OUTLIER, markersize=5)
            page.dot("outlier", OUTLIER, "x")
        axes.set_xlim(0, 1.01 * len(numbers) + 1)
    return page.figure
