"""The `plausibility_grid` step."""

from iuq_core.comparison.comparison import Comparison
from iuq_core.dataset import Dataset
from iuq_core.plausibility_grid.paper import paper_plausibility
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.plausibility_grid.robust import robust_plausibility
from iuq_core.refined_surrogates.loop import RefinedSurrogates
from iuq_pipeline.checks.answer import constants_shared, epistemic_identified
from iuq_pipeline.plots.plausibility import plausibility_plot
from iuq_pipeline.report.tables import epistemic_points
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy

DEFAULT_POINTS = 12


def compute(
    context: Context[CalibrationStudy], refined_surrogates: RefinedSurrogates, dataset: Dataset
) -> Plausibility:
    study, settings, fit = context.study, context.study.plausibility, refined_surrogates.fit
    points = settings.points or DEFAULT_POINTS
    with computing(study, "plausibility_grid") as rng:
        comparison = Comparison.of(study.space, dataset, refined_surrogates.emulators)
        if fit is None:
            return paper_plausibility(comparison, study.confidence, settings.grid, points, rng, context.progress)
        return robust_plausibility(comparison, fit, study.confidence, settings.least_model_error, points, rng)


def record(context: Context[CalibrationStudy], result: Plausibility, **_: object) -> Record:
    box = context.study.space.epistemic
    metrics = {"points": float(len(result.points)), "volume_share": float((result.upper - result.lower).prod())}
    for word, unit in [("lower", result.lower), ("upper", result.upper), ("best", result.points[0])]:
        metrics |= {
            f"{name}/{word}": value for name, value in zip(box.names, box.from_unit(unit).tolist(), strict=True)
        }
    return Record(
        metrics=metrics,
        checks=(epistemic_identified(result, box), constants_shared(result, box)),
        table=epistemic_points(result, box),
        figure=plausibility_plot(result, box),
    )
