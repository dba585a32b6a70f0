"""The `failure_probability` step."""

from iuq_core.failure_probability.bounds import FailureProbabilities, failure_probabilities
from iuq_core.prediction.support import SupportedModel
from iuq_core.propagation_bounds.bands import Bounds
from iuq_core.refined_surrogates.loop import RefinedSurrogates
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.training_set import TrainingSet
from iuq_pipeline.decisions import checks
from iuq_pipeline.decisions.plots import probability_boxes
from iuq_pipeline.decisions.results import probability_metrics, requirements_table
from iuq_pipeline.decisions.setup import requirements_of, runners_of
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(
    context: Context[CalibrationStudy],
    propagation_bounds: Bounds,
    retrievals: Retrievals,
    refined_surrogates: RefinedSurrogates,
    training_set: TrainingSet,
) -> FailureProbabilities:
    """It may spend the runs that refinement has left of the budget and of the allowance for checks."""
    spent = {each.simulator: each.runs for each in refined_surrogates.history}
    allowed = {
        name: each.refinement_runs + each.checking_runs - spent.get(name, 0)
        for name, each in training_set.designs.items()
    }
    with computing(context.study, "failure_probability") as rng, runners_of(context, training_set, allowed) as runners:
        model = SupportedModel.of(propagation_bounds.model, retrievals)
        return failure_probabilities(model, requirements_of(context.study), runners, rng, context.progress)


def record(context: Context[CalibrationStudy], result: FailureProbabilities, **_: object) -> Record:
    cure = checks.more_runs(context.study, "Raise the simulator's `runs`.")
    return Record(
        metrics=probability_metrics(result) | {"runs": float(result.runs)},
        checks=(checks.limits_confirmed(result, cure), checks.requirements_measured(result)),
        table=requirements_table(result),
        figure=probability_boxes(result),
    )
