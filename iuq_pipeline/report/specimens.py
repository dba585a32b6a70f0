"""The chapter on each specimen's fit: a small picture apiece, of its worst channel against the model."""

from dataclasses import dataclass

import numpy as np

from iuq_core.arrays import Floats, Integers
from iuq_core.model import CalibratedModel
from iuq_core.retrievals.residuals import Residuals
from iuq_core.retrievals.retrieval import Retrievals
from iuq_pipeline.plots.lines import SPARSE, some, thinned
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.page import render

MOST_PICTURES = 240
_POINTS, _SIZE = 120, (400, 200)


@dataclass(frozen=True)
class Fit:
    """One specimen. Its lines are SVG paths, in a picture of `_SIZE`."""

    name: str
    experiment: str
    channel: str
    misfit: float
    outlier: bool
    untrusted: bool
    sparse: bool
    measured: str
    modelled: str


def specimens(found: Findings) -> Chapter:
    retrievals, misfit = found.retrievals, found.retrievals.misfit[0]
    order = np.lexsort([-misfit, ~retrievals.untrusted, ~retrievals.outliers])[:MOST_PICTURES]
    errors = np.full((len(retrievals.residuals), len(misfit)), -1.0)
    for row, each in zip(errors, retrievals.residuals, strict=True):
        row[each.specimens] = np.where(each.samples > 0, each.misfit[0] / each.scale, -1.0)
    fits: dict[int, Fit] = {}
    for number, each in enumerate(retrievals.residuals):
        chosen = order[(errors[:, order].argmax(axis=0) == number) & (errors[number, order] >= 0)]
        if len(chosen):
            fits |= zip(chosen.tolist(), _fits(found, each, chosen), strict=True)
    html = render(
        "specimens.html",
        fits=[fits[each] for each in order.tolist() if each in fits],
        count=len(misfit),
        median=float(np.median(misfit)),
        experiments=retrievals.experiments,
        channels=len(retrievals.residuals),
        plot=found.plots.get("retrievals"),
        size=_SIZE,
    )
    return Chapter("Each specimen's fit", html)


def _fits(found: Findings, residuals: Residuals, chosen: Integers) -> list[Fit]:
    retrievals, simulator = found.retrievals, found.retrievals.simulator_of(residuals.experiment)
    curves = found.dataset.experiments[retrievals.experiments.index(residuals.experiment)].channels[residuals.channel]
    log = found.study.all_simulators[simulator].time.scale == "log"
    times, modelled = _modelled(found.propagation_bounds.model, retrievals, residuals, chosen)
    misfit, fits = retrievals.misfit[0], []
    for specimen, own, curve in zip(chosen, np.searchsorted(residuals.specimens, chosen), modelled, strict=True):
        measured = thinned(*curves[own], _POINTS)
        ends = measured[[0, -1], 0] if np.ptp(measured[:, 0]) else times[[0, -1]]
        inside = np.union1d(ends, times[(times > ends[0]) & (times < ends[1])])
        lines = _pictured(measured, thinned(inside, np.interp(inside, times, curve), _POINTS), log)
        fits.append(
            Fit(
                retrievals.specimens[specimen],
                residuals.experiment,
                residuals.channel,
                float(misfit[specimen]),
                bool(retrievals.outliers[specimen]),
                bool(retrievals.untrusted[specimen]),
                len(measured) <= SPARSE,
                *lines,
            )
        )
    return fits


def _modelled(
    model: CalibratedModel, retrievals: Retrievals, residuals: Residuals, chosen: Integers
) -> tuple[Floats, Floats]:
    """The times and the curves (chosen, times) at the retrieved inputs, without the discrepancy."""
    surrogate = model.emulators[retrievals.simulator_of(residuals.experiment)].channels[residuals.channel]
    basis = surrogate.basis.at(surrogate.basis.times[some(np.arange(len(surrogate.basis.times)), 10_000)])
    rows = model.rows(0, retrievals.inputs[0, chosen], retrievals.conditions[chosen])
    return basis.times, basis.curves(surrogate.coordinates(rows))


def _pictured(measured: Floats, modelled: Floats, log: bool) -> tuple[str, str]:
    """Both lines in whole units of the picture, which they fill together. Sparse measurements are dots."""
    points = np.vstack([measured, modelled])
    if log:
        points[:, 0] = np.log(points[:, 0])
    shares = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-300)
    placed = np.round(np.abs([0, 1] - shares) * _SIZE).astype(int).tolist()
    pairs, count = [f"{x} {y}" for x, y in placed], len(measured)
    first = "".join(f"M{each}h0" for each in pairs[:count]) if count <= SPARSE else f"M{' '.join(pairs[:count])}"
    return first, f"M{' '.join(pairs[count:])}"
