"""The `sensitivity` step."""

from iuq_core.prediction.support import SupportedModel
from iuq_core.propagation_bounds.bands import Bounds
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.sensitivity.analysis import Sensitivity, analyse
from iuq_pipeline.decisions.plots import effects_in_time
from iuq_pipeline.decisions.results import overall_indices
from iuq_pipeline.decisions.setup import requirements_of
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(context: Context[CalibrationStudy], propagation_bounds: Bounds, retrievals: Retrievals) -> Sensitivity:
    statistics = requirements_of(context.study, limits=False)
    with computing(context.study, "sensitivity") as rng:
        return analyse(SupportedModel.of(propagation_bounds.model, retrievals), statistics, rng)


def record(context: Context[CalibrationStudy], result: Sensitivity, **_: object) -> Record:
    table = overall_indices(result, context.study.space.aleatory.names)
    leading = table.sort_values("shapley", ascending=False, kind="stable").groupby(["kind", "output"]).head(5)
    metrics = {f"{row.kind}/{row.output}/{row.input}/shapley": row.shapley for _, row in leading.iterrows()}
    return Record(metrics=metrics, table=table, figure=effects_in_time(result, context.study))
