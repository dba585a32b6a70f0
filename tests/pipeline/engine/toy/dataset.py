import numpy as np
import pandas as pd

from iuq_core.check import Check
from iuq_core.errors import InputError
from iuq_pipeline.step import Record

from . import NASTY, called


def compute(context):
    called("dataset")
    try:
        return np.array((context.study.folder / "data.txt").read_text().split(), float)
    except ValueError:
        raise InputError("data.txt holds text among the numbers.") from None


def record(context, result):
    check = Check("enough data", np.bool_(len(result) > 3), f"{len(result)} values of {NASTY}")
    return Record(checks=(check,), table=pd.DataFrame({NASTY: NASTY, "value": result}))
