"""Set one calibration against the truth of its case."""

from typing import Any

import numpy as np

from benchmarks.calibrate import Calibration
from benchmarks.problems.problem import Case
from iuq_core.plausibility_grid.result import Plausibility

NEW_SPECIMENS = 1000


def score_box(case: Case, box: Plausibility) -> dict[str, Any]:
    """Sides are shares of the prior's range."""
    epistemic = case.problem.space.epistemic
    truth = epistemic.to_unit(case.e)
    missed = np.maximum(box.lower - truth, truth - box.upper)
    return {
        "holds": bool(np.all(missed <= 0)),
        "sides": dict(zip(epistemic.names, (box.upper - box.lower).tolist(), strict=True)),
        "missed_by": {name: by for name, by in zip(epistemic.names, missed.tolist(), strict=True) if by > 0},
    }


def score(case: Case, found: Calibration, rng: np.random.Generator) -> dict[str, Any]:
    """The box, the intervals of the moments, and the bands on new specimens, averaged over the channels."""
    moments, new, bands = found.bounds.model.fits.moments, case.measure(rng, NEW_SPECIMENS), []
    for band in found.bounds.bands:
        curves = new[band.experiment][band.channel]
        seen = ~np.isnan(curves)
        outside, astray = (
            (curves < low) | (curves > high)
            for low, high in [(band.lower, band.upper), (band.curve_lower, band.curve_upper)]
        )
        running = seen.mean(axis=0) > 0.99
        true_width = np.diff(np.nanquantile(curves[:, running], [0.025, 0.975], axis=0), axis=0).mean()
        width = (band.upper - band.lower)[running].mean() / true_width
        bands.append([1 - outside.sum() / seen.sum(), 1 - astray.any(axis=1).mean(), width])
    pointwise, whole, width = np.mean(bands, axis=0).tolist()
    return score_box(case, found.box) | {
        "means_hold": _holds(moments.mean_interval, case.means),
        "sds_hold": _holds(moments.sd_interval, case.sds),
        "sd_ratios": (moments.sd / case.sds).tolist(),
        "pointwise": pointwise,
        "whole_curve": whole,
        "width": width,
        "outliers": int(found.retrievals.outliers.sum()),
        "better_basins": int(found.retrievals.improved.sum()),
        "refinement_runs": found.refined.runs,
    }


def _holds(interval: Any, truth: Any) -> bool:
    return bool(np.all((interval[0] <= truth) & (truth <= interval[1])))
