"""The first chapter: the epistemic box, the aleatory distribution, the model's error and the bands."""

from iuq_pipeline.report import tables
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.summary import headline, summary_of


def answer(found: Findings) -> Chapter:
    summary, space = summary_of(found), found.study.space
    written = {
        "epistemic_points": tables.epistemic_points(found.plausibility_grid, space.epistemic),
        "retrievals": tables.retrieved_inputs(found.retrievals, space.aleatory),
        "aleatory_samples": tables.aleatory_samples(found.propagation_bounds.samples, space.aleatory),
        "bounds": tables.bounds_table(found.propagation_bounds.bands),
    }
    return Chapter(headline=headline(summary, found.study.confidence), summary=summary, tables=written)
