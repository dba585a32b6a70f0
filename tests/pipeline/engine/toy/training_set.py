from iuq_pipeline.step import Record

from . import called


def compute(context):
    called("training_set")
    context.progress("simulating", 1, 1)
    return float((context.study.folder / "model.txt").read_text()) + context.study.seed


def record(context, result):
    return Record()
