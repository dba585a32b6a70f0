"""The `best_design` step."""

from iuq_core.best_design import BestDesign, best_design
from iuq_core.prediction.support import SupportedModel
from iuq_core.propagation_bounds.bands import Bounds
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.training_set import TrainingSet
from iuq_pipeline.decisions import checks
from iuq_pipeline.decisions.plots import design_profiles
from iuq_pipeline.decisions.results import probability_metrics, requirements_table
from iuq_pipeline.decisions.setup import requirements_of, runners_of
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(
    context: Context[CalibrationStudy], propagation_bounds: Bounds, retrievals: Retrievals, training_set: TrainingSet
) -> BestDesign:
    study = context.study
    assert study.design is not None
    allowed = dict.fromkeys(training_set.designs, study.design.runs)
    with computing(study, "best_design") as rng, runners_of(context, training_set, allowed) as runners:
        model = SupportedModel.of(propagation_bounds.model, retrievals)
        return best_design(model, requirements_of(study), study.design.variables, runners, rng, context.progress)


def record(context: Context[CalibrationStudy], result: BestDesign, **_: object) -> Record:
    values = {
        f"design/{name}": value for name, value in zip(result.variables.names, result.values.tolist(), strict=True)
    }
    return Record(
        metrics=values | probability_metrics(result.failure) | {"runs": float(result.runs)},
        checks=(checks.design_confirmed(result, context.study),),
        table=requirements_table(result.failure),
        figure=design_profiles(result),
    )
