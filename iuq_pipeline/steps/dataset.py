"""The `dataset` step: read the measurements and check them against the study."""

from typing import TYPE_CHECKING, Any

import numpy as np

from iuq_core.dataset import Curves, Dataset
from iuq_pipeline.plots.lines import SPARSE, thinned
from iuq_pipeline.readers import read_dataset
from iuq_pipeline.step import Context, Record
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.wording import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOTTED_CHANNELS, _PLOTTED_SPECIMENS = 12, 100
_SHOWN_NOTES = 30


def compute(context: Context[CalibrationStudy]) -> Dataset:
    return read_dataset(context.study)


def record(context: Context[CalibrationStudy], result: Dataset) -> Record:
    import pandas as pd

    rows = [
        {"experiment": experiment.name, "channel": channel, **_extent(curves)}
        for experiment in result.experiments
        for channel, curves in experiment.channels.items()
    ]
    metrics = {
        "specimens": float(sum(len(experiment.specimens) for experiment in result.experiments)),
        "samples": float(sum(row["samples"] for row in rows)),
    }
    return Record(metrics=metrics, table=pd.DataFrame(rows), figure=_figure(context.study, result))


def describe(dataset: Dataset) -> list[str]:
    """What was read and how it was understood, a line each, for `iuq check`."""
    lines = []
    for experiment in dataset.experiments:
        specimens = experiment.specimens
        lines.append(f"Data `{experiment.name}`: {counted(len(specimens), 'specimen')} ({listed(specimens, 4)}).")
        for channel, curves in experiment.channels.items():
            extent = _extent(curves)
            fewest, most = extent["fewest_samples"], extent["most_samples"]
            lines.append(
                f"  `{channel}`: {f'{fewest:,} to ' if fewest < most else ''}{counted(most, 'sample')} each, at "
                f"{'shared' if extent['shared_times'] else 'their own'} times from {extent['first_time']:g} to "
                f"{extent['last_time']:g}, with values from {extent['minimum']:.4g} to {extent['maximum']:.4g}."
            )
    hidden = len(dataset.notes) - _SHOWN_NOTES
    return [*lines, *dataset.notes[:_SHOWN_NOTES], *([f"And {counted(hidden, 'more note')}."] if hidden > 0 else [])]


def _extent(curves: Curves) -> dict[str, Any]:
    sizes = np.diff(curves.starts)
    alike = sizes.min() == sizes.max()
    return {
        "specimens": int(np.count_nonzero(sizes)),
        "samples": len(curves.times),
        "fewest_samples": int(sizes.min()),
        "most_samples": int(sizes.max()),
        "shared_times": bool(alike and (curves.times.reshape(len(curves), -1) == curves[0][0]).all()),
        "first_time": float(curves.times.min()),
        "last_time": float(curves.times.max()),
        "minimum": float(curves.values.min()),
        "maximum": float(curves.values.max()),
    }


def _figure(study: CalibrationStudy, dataset: Dataset) -> "Figure":
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    shown = [(each, channel) for each in dataset.experiments for channel in each.channels][:_PLOTTED_CHANNELS]
    across = min(len(shown), 3)
    down = -(-len(shown) // across)
    figure = Figure(figsize=(4.5 * across, 3.4 * down), layout="constrained")
    for number, (experiment, channel) in enumerate(shown, 1):
        axes, curves = figure.add_subplot(down, across, number), experiment.channels[channel]
        lines = [thinned(*curves[at]) for at in range(0, len(curves), -(-len(curves) // _PLOTTED_SPECIMENS))]
        axes.set_xscale(study.all_simulators[experiment.simulator].time.scale)
        axes.add_collection(LineCollection(lines, color="C0", linewidth=0.7, alpha=0.5))
        if sparse := [line for line in lines if len(line) <= SPARSE]:
            axes.plot(*np.concatenate(sparse).T, ".", color="C0", markersize=3)
        axes.autoscale_view()
        axes.set_xlabel("time")
        axes.set_ylabel(channel, parse_math=False)
        axes.set_title(f"{experiment.name}: {counted(len(curves), 'specimen')}", parse_math=False)
    return figure
