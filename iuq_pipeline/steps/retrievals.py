"""The `retrievals` step."""

import numpy as np

from iuq_core.comparison.comparison import Comparison
from iuq_core.dataset import Dataset
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.refined_surrogates.loop import RefinedSurrogates
from iuq_core.retrievals.genetic import Evolution
from iuq_core.retrievals.retrieval import Retrievals, retrieve_all
from iuq_pipeline.checks import retrieval as checks
from iuq_pipeline.plots.accuracy import specimens_plot
from iuq_pipeline.report.tables import retrieved_inputs
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy

DEFAULT_GENERATIONS = {"paper": 60, "robust": 12}


def compute(
    context: Context[CalibrationStudy],
    plausibility_grid: Plausibility,
    refined_surrogates: RefinedSurrogates,
    dataset: Dataset,
) -> Retrievals:
    with computing(context.study, "retrievals") as rng:
        comparison = Comparison.of(context.study.space, dataset, refined_surrogates.emulators)
        return retrieve_all(comparison, plausibility_grid, _evolution(context.study), rng, context.progress)


def record(
    context: Context[CalibrationStudy], result: Retrievals, refined_surrogates: RefinedSurrogates, **_: object
) -> Record:
    space = context.study.space
    metrics = {
        "median_misfit": float(np.median(result.misfit[0])),
        "outliers": float(result.outliers.sum()),
        "genetic_searches": float(result.searches),
    }
    noises = {f"{each.experiment}/{each.channel}/noise": each.noise.kind for each in result.residuals}
    verdicts = (
        checks.surrogate_error(refined_surrogates, result),
        checks.curves_reached(result),
        checks.inside_bounds(result, space),
        checks.global_search(result),
        checks.outlying_specimens(result),
        checks.trusted_region(result),
    )
    table = retrieved_inputs(result, space.aleatory)
    return Record(
        vars(_evolution(context.study)) | noises, metrics, checks=verdicts, table=table, figure=specimens_plot(result)
    )


def _evolution(study: CalibrationStudy) -> Evolution:
    return Evolution(study.retrieval.population, study.retrieval.generations or DEFAULT_GENERATIONS[study.method])
