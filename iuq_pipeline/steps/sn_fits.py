"""The `sn_fits` step."""

import pandas as pd

from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.sn_fits.fits import Fits, fit_distributions
from iuq_pipeline.checks.answer import aleatory_identified, enough_specimens
from iuq_pipeline.plots.distribution import distribution_plot
from iuq_pipeline.report.summary import aleatory_summary
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(context: Context[CalibrationStudy], retrievals: Retrievals) -> Fits:
    study = context.study
    with computing(study, "sn_fits") as rng:
        return fit_distributions(
            [each[~retrievals.outliers] for each in retrievals.estimates],
            study.space.aleatory,
            study.confidence,
            (retrievals.mean_shift, retrievals.sd_shift),
            rng,
            degree=study.distribution.degree,
            paper=study.method == "paper",
            progress=context.progress,
        )


def record(context: Context[CalibrationStudy], result: Fits, retrievals: Retrievals) -> Record:
    box = context.study.space.aleatory
    summary = aleatory_summary(result, box)
    metrics = {f"{name}/{key}": each[key] for name, each in summary.items() for key in ("mean", "sd")}
    metrics["effective_normalising_points"] = min(
        part.effective_points for each in result.distributions for part in each.components
    )
    return Record(
        {"shape": result.distributions[0].describe()},
        metrics,
        checks=(aleatory_identified(result, box), enough_specimens(result, box)),
        table=pd.DataFrame([{"input": name, **each} for name, each in summary.items()]),
        figure=distribution_plot(box, result.distributions[0], retrievals),
    )
