"""The `discrepancy_nets` step."""

import pandas as pd

from iuq_core.discrepancy_nets.discrepancy import Discrepancies, fit_discrepancies
from iuq_core.retrievals.retrieval import Retrievals
from iuq_pipeline.plots.channels import channels_of
from iuq_pipeline.plots.curves import misfit_plot
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(context: Context[CalibrationStudy], retrievals: Retrievals) -> Discrepancies:
    paper, dropout = context.study.method == "paper", context.study.discrepancy.uncertainty == "dropout"
    with computing(context.study, "discrepancy_nets") as rng:
        return fit_discrepancies(retrievals, rng, paper=paper, dropout=dropout, progress=context.progress)


def record(context: Context[CalibrationStudy], result: Discrepancies, retrievals: Retrievals) -> Record:
    parameters, metrics, rows = {}, {}, []
    for each in result.channels:
        name, nets = f"{each.experiment}/{each.channel}", each.nets
        parameters[f"{name}/widths"] = nets.widths.tolist()
        metrics[f"{name}/model_error"] = each.misfit * each.scale
        metrics[f"{name}/residual_left"] = nets.left
        for feature, error in enumerate(nets.nrmse.tolist()):
            metrics[f"{name}/discrepancy_nrmse_{feature + 1:02}"] = error
            net = {"width": int(nets.widths[feature]), "used": bool(nets.scale[0, feature]), "nrmse": error}
            rows.append({"experiment": each.experiment, "channel": each.channel, "feature": feature + 1, **net})
    figure = misfit_plot(channels_of(context.study, retrievals, result.channels), retrievals)
    return Record(parameters, metrics, table=pd.DataFrame(rows), figure=figure)
