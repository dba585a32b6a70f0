"""The chapter on each specimen's fit: a small picture apiece, of its worst channel against the model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.retrievals.residuals import Residuals
from iuq_pipeline.plots.lines import SPARSE, some, thinned
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.page import render

MOST_PICTURES = 200
WIDTH, HEIGHT, STRIP = 400, 150, 40
"""In a picture's own units: the curves' frame, and the half-height of the residual's strip below it."""
_POINTS = 100


@dataclass(frozen=True)
class Fit:
    """One specimen. Its three lines are SVG paths."""

    name: str
    channel: str
    misfit: float
    outlier: bool
    untrusted: bool
    sparse: bool
    measured: str
    modelled: str
    residual: str


def specimens(found: Findings) -> Chapter:
    retrievals, misfit = found.retrievals, found.retrievals.misfit[0]
    order = np.lexsort([-misfit, ~retrievals.untrusted, ~retrievals.outliers])
    aside, sound = np.split(order, [retrievals.outliers.sum()])
    order = np.append(aside[: max(MOST_PICTURES // 2, MOST_PICTURES - len(sound))], sound)[:MOST_PICTURES]
    errors = np.full((len(retrievals.residuals), len(misfit)), -1.0)
    for row, each in zip(errors, retrievals.residuals, strict=True):
        row[each.specimens] = np.where(each.samples > 0, each.misfit[0] / each.scale, -1.0)
    fits: dict[int, Fit] = {}
    for number, each in enumerate(retrievals.residuals):
        chosen = order[(errors[:, order].argmax(axis=0) == number) & (errors[number, order] >= 0)]
        if len(chosen):
            fits |= zip(chosen.tolist(), _fits(found, each, chosen), strict=True)
    experiments = {
        name: [fits[each] for each in order.tolist() if each in fits and retrievals.experiment_of[each] == number]
        for number, name in enumerate(retrievals.experiments)
    }
    html = render(
        "specimens.html",
        experiments=experiments,
        shown=len(fits),
        count=len(misfit),
        outliers=len(aside),
        median=float(np.median(misfit)),
        several_channels=len(retrievals.residuals) > len(experiments),
        plot=found.plots.get("retrievals"),
        size=(WIDTH, HEIGHT, STRIP),
    )
    return Chapter("Each specimen's fit", html)


def _fits(found: Findings, residuals: Residuals, chosen: Integers) -> Iterator[Fit]:
    retrievals, model = found.retrievals, found.propagation_bounds.model
    experiment = found.dataset.experiments[retrievals.experiments.index(residuals.experiment)]
    surrogate = model.emulators[experiment.simulator].channels[residuals.channel]
    basis = surrogate.basis.at(some(surrogate.basis.times, 10_000))
    rows = model.rows(0, retrievals.inputs[0, chosen], retrievals.conditions[chosen])
    log = found.study.all_simulators[experiment.simulator].time.scale == "log"
    largest = np.abs(residuals.cells[0, ~retrievals.outliers[residuals.specimens]]).max(initial=1e-300)
    misfit, places = retrievals.misfit[0], np.searchsorted(residuals.specimens, chosen)
    for specimen, own, curve in zip(chosen, places, basis.curves(surrogate.coordinates(rows)), strict=True):
        times, values = experiment.channels[residuals.channel][own]
        ends = times[[0, -1]] if np.ptp(times) else basis.times[[0, -1]]
        inside = np.union1d(ends, basis.times[(basis.times > ends[0]) & (basis.times < ends[1])])
        measured, modelled = (
            thinned(times, values, _POINTS),
            thinned(inside, np.interp(inside, basis.times, curve), _POINTS),
        )
        seen = residuals.counts[own] > 0
        residual = thinned(
            residuals.times[seen].clip(*ends), residuals.cells[0, own, seen].clip(-largest, largest), _POINTS
        )
        heights = np.append(measured[:, 1], modelled[:, 1])
        frame, sparse = _Frame(ends, log, heights.min(), heights.max(), 0, HEIGHT), len(times) <= SPARSE
        yield Fit(
            retrievals.specimens[specimen],
            residuals.channel,
            float(misfit[specimen]),
            bool(retrievals.outliers[specimen]),
            bool(retrievals.untrusted[specimen]),
            sparse,
            frame.path(measured, dots=sparse),
            frame.path(modelled),
            _Frame(ends, log, -largest, largest, HEIGHT, HEIGHT + 2 * STRIP).path(residual),
        )


@dataclass(frozen=True)
class _Frame:
    """Puts times between `ends` across the picture, and values from `low` to `high` between two of its heights."""

    ends: Floats
    log: bool
    low: float
    high: float
    top: int
    bottom: int

    def path(self, points: Floats, dots: bool = False) -> str:
        times, ends = (np.log(each) if self.log else each for each in (points[:, 0], self.ends))
        x = np.interp(times, ends, [0, WIDTH]).round().astype(int).tolist()
        y = np.interp(points[:, 1], [self.low, self.high], [self.bottom, self.top]).round().astype(int).tolist()
        return "".join(map("M{} {}h0".format, x, y)) if dots else "M" + " ".join(map("{} {}".format, x, y))
