"""Store a small sample of a format as it is written today: `python tests/pipeline/stored/add_sample.py runs|result`.

Add one whenever a format changes, or the saved model gains a part. Never replace one that a release has written.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from iuq_pipeline import run_study
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.starter import write_starter
from iuq_pipeline.study.load import load_study

HERE = Path(__file__).absolute().parent

FAILING = """

def simulate(x, t, whole=simulate):
    if (x["mass"] > 2.3).any():
        raise ValueError("too heavy")
    curves = whole(x, t)
    curves["deflection"][x["mass"] < 1.7, 50:] = np.nan
    return curves
"""


def write_runs(folder):
    """A study with a run that ends early, two whole runs and a failed one, and the curves that were read back."""
    study = write_starter(folder)
    with (folder / "model.py").open("a") as model:
        model.write(FAILING)
    rows = np.repeat([[0.125], [0.375], [0.625], [0.875]], 3, axis=1)
    with open_campaign(load_study(study), "simulator", folder / "home") as campaign:
        (batch,) = campaign.simulate(rows)
    np.savez(folder / "expected.npz", rows=rows, curves=batch.curves["deflection"])
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)


def write_result(folder):
    small = {"simulator.runs": 100, "simulator.time.points": 51, "plausibility.points": 2, "propagation.samples": 200}
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        run_study(write_starter(Path(work)), folder, small)


if __name__ == "__main__":
    kind = sys.argv[1]
    with tempfile.TemporaryDirectory() as sample:
        {"runs": write_runs, "result": write_result}[kind](Path(sample))
        number = len(list(HERE.glob(f"{kind}_*.zip"))) + 1
        print(shutil.make_archive(str(HERE / f"{kind}_{number}"), "zip", sample))
