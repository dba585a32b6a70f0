"""The `rival_weights` step."""

from typing import Any

from iuq_core.dataset import Dataset
from iuq_core.rivals.rival import Rival
from iuq_core.rivals.weighing import Weighing, weigh
from iuq_pipeline.rivals.plots import scores_plot
from iuq_pipeline.rivals.results import standings_table
from iuq_pipeline.rivals.verdicts import rivals_weighed
from iuq_pipeline.step import Context, Record, Scope
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.rival_study import RivalStudy


def compute(context: Context[RivalStudy], dataset: Dataset, **results: Any) -> Weighing:
    study = context.study
    rivals = {
        name: Rival(dataset, *(results[Scope.joined(name, step)] for step in ("retrievals", "propagation_bounds")))
        for name in study.calibrations
    }
    with computing(study.shared, "rival_weights") as rng:
        return weigh(rivals, study.priors, study.shared.confidence, rng)


def record(context: Context[RivalStudy], result: Weighing, **_: object) -> Record:
    metrics = {
        f"{name}/{key}": float(getattr(each, key))
        for name, each in result.standings.items()
        for key in ("weight", "stacking_weight", "shortfall", "misfit", "correction", "credible")
    }
    return Record(
        {"leader": result.credible[0]},
        metrics,
        checks=(rivals_weighed(result),),
        table=standings_table(result),
        figure=scores_plot(result),
    )
