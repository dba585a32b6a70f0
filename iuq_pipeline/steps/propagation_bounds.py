"""The `propagation_bounds` step."""

from iuq_core.dataset import Dataset
from iuq_core.discrepancy_nets.discrepancy import Discrepancies
from iuq_core.model import CalibratedModel
from iuq_core.propagation_bounds.bands import Bounds, propagate
from iuq_core.refined_surrogates.loop import RefinedSurrogates
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.sn_fits.fits import Fits
from iuq_pipeline.checks.answer import inside_bands
from iuq_pipeline.plots.channels import channels_of
from iuq_pipeline.plots.curves import bands_plot
from iuq_pipeline.report.tables import bounds_table
from iuq_pipeline.step import Context, Record
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.study.calibration import CalibrationStudy


def compute(
    context: Context[CalibrationStudy],
    sn_fits: Fits,
    discrepancy_nets: Discrepancies,
    refined_surrogates: RefinedSurrogates,
    retrievals: Retrievals,
    dataset: Dataset,
) -> Bounds:
    study = context.study
    model = CalibratedModel(
        study.space,
        study.confidence,
        refined_surrogates.emulators,
        retrievals.points,
        retrievals.plausibility,
        sn_fits,
        discrepancy_nets.channels,
    )
    with computing(study, "propagation_bounds") as rng:
        return propagate(model, study.propagation.samples, rng, context.progress)


def record(
    context: Context[CalibrationStudy], result: Bounds, retrievals: Retrievals, dataset: Dataset, **_: object
) -> Record:
    widths = {
        f"{each.experiment}/{each.channel}/mean_width": float((each.upper - each.lower).mean()) for each in result.bands
    }
    return Record(
        metrics=widths,
        checks=(inside_bands(result, dataset, retrievals),),
        table=bounds_table(result.bands),
        figure=bands_plot(channels_of(context.study, retrievals, result.model.discrepancies), result.bands, dataset),
    )
