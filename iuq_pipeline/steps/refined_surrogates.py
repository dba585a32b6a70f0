"""The `refined_surrogates` step. The paper's method passes the surrogates through."""

from contextlib import ExitStack

import numpy as np
import pandas as pd

from iuq_core.dataset import Dataset
from iuq_core.refined_surrogates.loop import RefinedSurrogates, refine
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.plots.accuracy import errors_plot
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing, label
from iuq_pipeline.steps.surrogates import Surrogates
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(context: Context[CalibrationStudy], surrogates: Surrogates, dataset: Dataset) -> RefinedSurrogates:
    study, trained = context.study, surrogates.simulators
    if study.method == "paper":
        return RefinedSurrogates({name: each.emulator for name, each in trained.items()})
    with ExitStack() as stack, computing(study, "refined_surrogates") as rng:
        campaigns = (
            stack.enter_context(open_campaign(study, name, context.home, context.progress)) for name in trained
        )
        simulators = {each.name: each.simulate if each.can_run else None for each in campaigns}
        least = study.plausibility.least_model_error
        return refine(study.space, dataset, trained, simulators, least, rng, context.progress)


def record(context: Context[CalibrationStudy], result: RefinedSurrogates, **_: object) -> Record:
    metrics = {"runs": float(result.runs), "failed_runs": float(result.failed_runs)}
    losses: dict[str, list[float]] = {}
    for each in result.history:
        losses.setdefault(f"{label(each.simulator, each.channel)}/rms_error", []).append(each.error)
    errors = {}
    for simulator, emulator in result.emulators.items():
        for channel, surrogate in emulator.channels.items():
            metrics[f"{label(simulator, channel)}/rms_error"] = surrogate.rms_error
            own = [each for each in result.history if (each.simulator, each.channel) == (simulator, channel)]
            runs, sizes = np.transpose([(each.runs, each.error) for each in own] or [(0, surrogate.rms_error)])
            errors[label(simulator, channel)] = runs, sizes / surrogate.basis.scale
    figure = errors_plot("The surrogates' RMS error, over the simulated curves' variation", "runs added", errors)
    table = pd.DataFrame(map(vars, result.history)) if result.history else None
    return Record({"settled": result.settled}, metrics, losses, table=table, figure=figure)
