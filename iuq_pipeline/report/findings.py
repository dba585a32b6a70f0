"""The results of all a calibration's steps, as the report reads them."""

from dataclasses import dataclass

from iuq_core.check import Check
from iuq_core.dataset import Dataset
from iuq_core.discrepancy_nets.discrepancy import Discrepancies
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.propagation_bounds.bands import Bounds
from iuq_core.refined_surrogates.loop import RefinedSurrogates
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.sn_fits.fits import Fits
from iuq_core.training_set import TrainingSet
from iuq_pipeline.steps.ssae_features import Features
from iuq_pipeline.steps.surrogates import Surrogates
from iuq_pipeline.study.calibration import CalibrationStudy


@dataclass(frozen=True)
class Findings:
    """Each result goes by its step's name."""

    study: CalibrationStudy
    checks: tuple[Check, ...]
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
