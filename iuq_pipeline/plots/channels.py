"""Each measured channel, with what the plots and the report need to know of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from iuq_core.arrays import Flags
from iuq_core.dataset import Curves, Dataset
from iuq_core.discrepancy_nets.discrepancy import ChannelDiscrepancy
from iuq_core.retrievals.residuals import Residuals
from iuq_core.retrievals.retrieval import Retrievals
from iuq_pipeline.plots.canvas import Sheet, scale_of
from iuq_pipeline.study.calibration import CalibrationStudy

MOST_PANELS = 12


@dataclass(frozen=True)
class Channel:
    """One channel of one experiment. Its flags have an entry for each of the experiment's specimens."""

    name: str
    """With the experiment's in front, where two experiments measure the channel."""
    residuals: Residuals
    discrepancy: ChannelDiscrepancy
    outliers: Flags
    axis: str
    """What the data call their time."""
    log_time: bool

    @property
    def sound(self) -> Flags:
        """The specimens that were learned from."""
        return ~self.outliers & (self.residuals.samples > 0)

    @property
    def corrected(self) -> float:
        """The share of the misfit's mean square, noise aside, that the discrepancy removes out of sample."""
        if not self.discrepancy.shapes[0].any():
            return 0.0
        found, present = self.residuals, self.sound[:, None] & (self.residuals.counts > 0)
        before = np.mean((found.cells[0] ** 2 - found.cell_noise)[present]) + max(found.within[self.sound].mean(), 0)
        after = np.average(self.discrepancy.leftover[0], weights=present.sum(axis=0))
        return float(1 - after / before) if before > after else 0.0

    def curves(self, dataset: Dataset) -> Curves:
        experiment = next(each for each in dataset.experiments if each.name == self.residuals.experiment)
        return experiment.channels[self.residuals.channel]

    def panel(self, page: Sheet, number: int) -> Axes:
        axes = page.panel(number, self.name, self.axis)
        axes.set_xscale(scale_of(self.log_time))
        return axes


def channels_of(
    study: CalibrationStudy, retrievals: Retrievals, discrepancies: Sequence[ChannelDiscrepancy]
) -> list[Channel]:
    """One for each of the discrepancies, which is also the order of the bands."""
    residuals = {(each.experiment, each.channel): each for each in retrievals.residuals}
    repeats, tables = Counter(each.channel for each in discrepancies), {each.name: each for each in study.data}
    channels = []
    for each in discrepancies:
        own, table = residuals[each.experiment, each.channel], tables[each.experiment]
        column = table.time[0] if isinstance(table.time, tuple) else table.time
        channels.append(
            Channel(
                f"{each.experiment}/{each.channel}" if repeats[each.channel] > 1 else each.channel,
                own,
                each,
                retrievals.outliers[own.specimens],
                column if isinstance(column, str) and table.time_scale == 1 else "time",
                study.all_simulators[each.simulator].time.scale == "log",
            )
        )
    return channels


def worst(channels: Sequence[Channel], most: int = MOST_PANELS) -> list[int]:
    """The numbers, in order, of the channels that the model fits worst."""
    return sorted(sorted(range(len(channels)), key=lambda number: -channels[number].discrepancy.misfit)[:most])
