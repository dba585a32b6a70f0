import numpy as np
import pandas as pd

from iuq_pipeline.step import PROVENANCE_MARKER, Deliverable, Record

from . import called


def compute(context, fit):
    called("report")
    tables = {name: pd.DataFrame({"value": fit}) for name in ["fit", "extra"][: 1 + context.study.extra_table]}
    summary = {"total": fit.sum(), "undefined": np.nan, "checks_seen": [check.name for check in context.checks]}
    return Deliverable(summary, tables, (f"[bold]Total {fit.sum()}",), f"<body>{PROVENANCE_MARKER}</body>", fit)


def record(context, result, fit):
    return Record()
