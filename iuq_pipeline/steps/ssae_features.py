"""The `ssae_features` step."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from iuq_core.arrays import Floats
from iuq_core.basis import TOLERANCE, Basis
from iuq_core.dataset import Dataset
from iuq_core.ssae_features.autoencoder import Penalties
from iuq_core.ssae_features.features import Recipe
from iuq_core.ssae_features.learning import LearnedFeatures, learn
from iuq_core.training_set import TrainingSet
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.plots.accuracy import errors_plot
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing, label
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.tuning import AutoencoderSettings


@dataclass(frozen=True)
class Features:
    simulators: dict[str, LearnedFeatures]


def compute(context: Context[CalibrationStudy], training_set: TrainingSet, dataset: Dataset | None = None) -> Features:
    study, learned = context.study, {}
    with computing(study, "ssae_features") as rng:
        for name, design in training_set.designs.items():
            recipes = {channel: _recipe(study, channel) for channel in design.channels}
            measured = [each for each in dataset.experiments if each.simulator == name] if dataset else []
            with open_campaign(study, name, context.home, context.progress) as campaign:
                learned[name] = learn(design, campaign.simulate, recipes, rng, measured, context.progress)
    return Features(learned)


def record(context: Context[CalibrationStudy], result: Features, **_: object) -> Record:
    parameters: dict[str, object] = {"kind": context.study.features.kind}
    metrics: dict[str, float] = {}
    losses: dict[str, list[float]] = {}
    rows, spectra = [], {}
    for simulator, learned in result.simulators.items():
        for channel, features in learned.channels.items():
            name = label(simulator, channel)
            layers = (
                [len(bias) for _, bias in features.autoencoder.encoder] if features.autoencoder else [features.size]
            )
            settings = vars(_recipe(context.study, channel).penalties) | {"layers": "-".join(map(str, layers))}
            parameters |= {f"{name}/{key}": value for key, value in settings.items()}
            errors = {"reconstruction_nrmse": features.reconstruction_nrmse, "linear_nrmse": features.linear_nrmse}
            metrics |= {f"{name}/{key}": value for key, value in errors.items()}
            losses |= {f"{name}/{phase}": curve for phase, curve in learned.losses[channel].items()}
            rows.append({"channel": name, "features": features.size, **errors})
            spectra[name] = range(features.size + 1), _left_out(features.basis)[: features.size + 1]
    figure = errors_plot(
        "The variation that principal components leave out, up to the number of features", "components", spectra
    )
    return Record(parameters, metrics, losses, table=pd.DataFrame(rows), figure=figure)


def _left_out(basis: Basis) -> Floats:
    """The share of the curves' RMS variation that each number of components, from none to all, leaves out."""
    return np.append(np.sqrt(np.cumsum(basis.spread[::-1] ** 2)[::-1]), TOLERANCE)


def _recipe(study: CalibrationStudy, channel: str) -> Recipe:
    given = study.features.channels.get(channel, AutoencoderSettings())
    penalties = Penalties(given.sparsity_target, given.sparsity_weight, given.l2_weight)
    return Recipe(given.size, study.features.kind == "linear", penalties)
