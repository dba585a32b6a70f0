import numpy as np
from matplotlib.figure import Figure

from iuq_pipeline.step import Record

from . import called


def compute(context, dataset, training_set):
    called("fit")
    return dataset * training_set * context.study.gain


def record(context, result, dataset, training_set):
    figure = Figure(figsize=(1, 1))
    metrics = {"nrmse/y [m]": np.float32(0.25), "nrmse/y (m)": 0.5, "nrmse/../%": np.nan}
    return Record({"layers": np.int64(3)}, metrics, {"net": list(np.linspace(1, 0, 1000))}, figure=figure)
