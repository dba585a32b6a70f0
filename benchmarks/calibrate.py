"""One calibration by the core alone, from surrogates that are already trained."""

from dataclasses import dataclass

import numpy as np

from iuq_core.comparison.comparison import Comparison
from iuq_core.dataset import Dataset
from iuq_core.discrepancy_nets.discrepancy import fit_discrepancies
from iuq_core.inputs import InputSpace
from iuq_core.model import CalibratedModel
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.plausibility_grid.robust import robust_plausibility
from iuq_core.propagation_bounds.bands import Bounds, propagate
from iuq_core.refined_surrogates.loop import RefinedSurrogates, refine
from iuq_core.retrievals.genetic import Evolution
from iuq_core.retrievals.retrieval import Retrievals, retrieve_all
from iuq_core.runs import Simulate
from iuq_core.sn_fits.fits import fit_distributions
from iuq_core.surrogates.training import TrainedSurrogates


@dataclass(frozen=True)
class Located:
    """The calibration as far as the box."""

    refined: RefinedSurrogates
    comparison: Comparison
    box: Plausibility


@dataclass(frozen=True)
class Calibration:
    refined: RefinedSurrogates
    box: Plausibility
    retrievals: Retrievals
    bounds: Bounds


def locate(
    space: InputSpace,
    dataset: Dataset,
    trained: TrainedSurrogates,
    simulate: Simulate | None,
    seed: int = 0,
    confidence: float = 0.95,
    least_model_error: float = 0.0,
) -> Located:
    rng = np.random.default_rng(seed)
    refined = refine(space, dataset, {"simulator": trained}, {"simulator": simulate}, least_model_error, rng)
    assert refined.fit is not None
    comparison = Comparison.of(space, dataset, refined.emulators)
    return Located(
        refined, comparison, robust_plausibility(comparison, refined.fit, confidence, least_model_error, 12, rng)
    )


def calibrate(
    space: InputSpace, dataset: Dataset, trained: TrainedSurrogates, simulate: Simulate | None, seed: int = 0
) -> Calibration:
    """All the steps after `surrogates`, with a study's default settings."""
    found, rng = locate(space, dataset, trained, simulate, seed), np.random.default_rng([seed, 1])
    retrievals = retrieve_all(found.comparison, found.box, Evolution(generations=12), rng)
    estimates = [each[~retrievals.outliers] for each in retrievals.estimates]
    fits = fit_distributions(estimates, space.aleatory, 0.95, (retrievals.mean_shift, retrievals.sd_shift), rng)
    discrepancies = fit_discrepancies(retrievals, rng).channels
    model = CalibratedModel(
        space, 0.95, found.refined.emulators, retrievals.points, retrievals.plausibility, fits, discrepancies
    )
    return Calibration(found.refined, found.box, retrievals, propagate(model, 2000, rng))
