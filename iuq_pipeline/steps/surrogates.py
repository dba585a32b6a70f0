"""The `surrogates` step."""

from dataclasses import dataclass

import pandas as pd

from iuq_core.surrogates.training import TrainedSurrogates, train
from iuq_core.training_set import TrainingSet
from iuq_pipeline.plots.accuracy import errors_plot
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing, label
from iuq_pipeline.steps.ssae_features import Features
from iuq_pipeline.study.calibration import CalibrationStudy


@dataclass(frozen=True)
class Surrogates:
    simulators: dict[str, TrainedSurrogates]


def compute(context: Context[CalibrationStudy], training_set: TrainingSet, ssae_features: Features) -> Surrogates:
    paper, dropout = context.study.method == "paper", context.study.surrogates.uncertainty == "dropout"
    with computing(context.study, "surrogates") as rng:
        return Surrogates(
            {
                name: train(
                    design, ssae_features.simulators[name], rng, paper=paper, dropout=dropout, progress=context.progress
                )
                for name, design in training_set.designs.items()
            }
        )


def record(context: Context[CalibrationStudy], result: Surrogates, **_: object) -> Record:
    parameters, metrics, losses, rows, errors = {}, {}, {}, [], {}
    for simulator, trained in result.simulators.items():
        for channel, surrogate in trained.emulator.channels.items():
            name = label(simulator, channel)
            parameters[f"{name}/kind"] = surrogate.kind
            errors[name] = range(1, len(surrogate.feature_nrmse) + 1), surrogate.feature_nrmse
            if surrogate.network:
                parameters[f"{name}/widths"] = "-".join(str(each.shape[-1]) for each in surrogate.network.biases[:-1])
                losses[f"{name}/training"] = trained.losses[channel]
            for feature, error in enumerate(surrogate.feature_nrmse.tolist(), start=1):
                metrics[f"{name}/test_nrmse_{feature:02}"] = error
                rows.append({"channel": name, "feature": feature, "kind": surrogate.kind, "test_nrmse": error})
    metrics = {"worst_test_nrmse": max(metrics.values())} | metrics
    figure = errors_plot("Each surrogate's NRMSE on the test runs", "feature", errors)
    return Record(parameters, metrics, losses, table=pd.DataFrame(rows), figure=figure)
