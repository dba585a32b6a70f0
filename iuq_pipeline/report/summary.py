"""A calibration's `summary.json`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from iuq_core.inputs import Box
from iuq_core.sn_fits.fits import Fits

if TYPE_CHECKING:
    from iuq_pipeline.report.findings import Findings


def summary_of(found: "Findings") -> dict[str, Any]:
    study, designs, refined = found.study, found.training_set.designs.values(), found.refined_surrogates
    box, plausible = study.space.epistemic, found.plausibility_grid
    edges = box.from_unit(np.array([plausible.lower, plausible.upper, plausible.points[0]])).T.tolist()
    later = [each for each in (refined, found.failure_probability, found.best_design) if each]
    return {
        "method": study.method,
        "confidence": study.confidence,
        "simulator_runs": sum(len(each.rows) + each.repeated_runs for each in designs)
        + sum(each.runs for each in later),
        "failed_runs": sum(int(np.sum(~each.usable)) for each in designs) + sum(each.failed_runs for each in later),
        "epistemic": {
            name: dict(zip(("lower", "upper", "best"), values, strict=True))
            for name, values in zip(box.names, edges, strict=True)
        },
        "aleatory": aleatory_summary(found.sn_fits, study.space.aleatory),
        "channels": channels_summary(found),
        "outliers": [
            {
                "experiment": found.retrievals.experiments[found.retrievals.experiment_of[each]],
                "specimen": found.retrievals.specimens[each],
            }
            for each in np.flatnonzero(found.retrievals.outliers)
        ],
        "requirements": {},
    }


def aleatory_summary(fits: Fits, box: Box) -> dict[str, dict[str, Any]]:
    keys = ("mean", "sd", "mean_interval", "sd_interval")
    return {
        name: {key: getattr(fits.moments, key)[..., column].tolist() for key in keys}
        for column, name in enumerate(box.names)
    }


def channels_summary(found: "Findings") -> dict[str, dict[str, Any]]:
    """A channel's name has its simulator's where two give it. Of several experiments, the worst net counts."""
    every = [
        (simulator, *each)
        for simulator, emulator in found.refined_surrogates.emulators.items()
        for each in emulator.channels.items()
    ]
    channels = {}
    for simulator, name, surrogate in every:
        errors = [
            each.nets.nrmse
            for each in found.discrepancy_nets.channels
            if (each.simulator, each.channel) == (simulator, name)
        ]
        shared = sum(other == name for _, other, _ in every) > 1
        channels[f"{simulator}/{name}" if shared else name] = {
            "reconstruction_nrmse": surrogate.features.reconstruction_nrmse,
            "linear_reconstruction_nrmse": surrogate.features.linear_nrmse,
            "surrogate_nrmse": surrogate.feature_nrmse.tolist(),
            "surrogate_rms_error": surrogate.rms_error,
            "discrepancy_nrmse": np.max(errors, axis=0).tolist() if errors else [],
        }
    return channels
