"""The `next_steps` step."""

from iuq_core.failure_probability.bounds import FailureProbabilities
from iuq_core.next_steps import NextSteps, next_steps
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.prediction.support import SupportedModel
from iuq_core.propagation_bounds.bands import Bounds
from iuq_core.retrievals.retrieval import Retrievals
from iuq_pipeline.decisions.results import gains_table
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(
    context: Context[CalibrationStudy],
    propagation_bounds: Bounds,
    retrievals: Retrievals,
    plausibility_grid: Plausibility,
    failure_probability: FailureProbabilities | None = None,
) -> NextSteps:
    with computing(context.study, "next_steps"):
        model = SupportedModel.of(propagation_bounds.model, retrievals)
        return next_steps(model, plausibility_grid, failure_probability.violations if failure_probability else ())


def record(context: Context[CalibrationStudy], result: NextSteps, **_: object) -> Record:
    metrics = {f"{action}/{subject or 'all'}/narrowing": share for action, subject, share in result.ranking()}
    return Record(metrics=metrics, table=gains_table(result))
