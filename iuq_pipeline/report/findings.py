"""The results of all a calibration's steps, as the report reads them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from iuq_core.best_design import BestDesign
from iuq_core.check import Check
from iuq_core.dataset import Dataset
from iuq_core.discrepancy_nets.discrepancy import Discrepancies
from iuq_core.failure_probability.bounds import FailureProbabilities
from iuq_core.next_steps import NextSteps
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.propagation_bounds.bands import Bounds
from iuq_core.refined_surrogates.loop import RefinedSurrogates
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.sensitivity.analysis import Sensitivity
from iuq_core.sn_fits.fits import Fits
from iuq_core.training_set import TrainingSet
from iuq_pipeline.plots.channels import Channel, channels_of
from iuq_pipeline.steps.ssae_features import Features
from iuq_pipeline.steps.surrogates import Surrogates
from iuq_pipeline.study.calibration import CalibrationStudy


@dataclass(frozen=True)
class Findings:
    """Each result goes by its step's name."""

    study: CalibrationStudy
    checks: tuple[Check, ...]
    plots: Mapping[str, Path] = field(default_factory=dict, kw_only=True)
    dataset: Dataset
    training_set: TrainingSet
    ssae_features: Features
    surrogates: Surrogates
    refined_surrogates: RefinedSurrogates
    plausibility_grid: Plausibility
    retrievals: Retrievals
    sn_fits: Fits
    discrepancy_nets: Discrepancies
    propagation_bounds: Bounds
    sensitivity: Sensitivity
    next_steps: NextSteps
    failure_probability: FailureProbabilities | None = None
    best_design: BestDesign | None = None

    @cached_property
    def channels(self) -> list[Channel]:
        return channels_of(self.study, self.retrievals, self.discrepancy_nets.channels)
