"""How long reading takes, and how that grows with size: `python -m benchmarks.reading`."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat

from iuq_pipeline.readers import read_dataset
from iuq_pipeline.study.load import load_study

STUDY = 'name = "s"\n[simulator]\npython = "m.py:f"\ntime = [0, 1]\n[aleatory]\na = [0, 1]\n[[data]]\nname = "d"\n'
WIDE, LONG = 'files = {{ y = "{}" }}', 'file = "{}"\nchannels = ["y"]'


def _long(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index().melt("time", var_name="specimen", value_name="y")


def _files(frame: pd.DataFrame, path: Path) -> None:
    for name, curve in frame.items():
        curve.rename("y").to_csv(path.with_name(f"{name}.csv"), float_format="%.6g")


def _cells(frame: pd.DataFrame, path: Path) -> None:
    records = [{"t": frame.index.to_numpy(), "y": curve.to_numpy()} for _, curve in frame.items()]
    savemat(path, {"curves": np.array(records, dtype=object)})


LAYOUTS: dict[str, tuple[str, str, Callable[[pd.DataFrame, Path], object]]] = {
    "wide CSV": (WIDE, "y.csv", lambda frame, path: frame.to_csv(path, float_format="%.6g")),
    "decimal commas": (
        WIDE,
        "y.csv",
        lambda frame, path: frame.to_csv(path, float_format="%.6g", sep=";", decimal=","),
    ),
    "long CSV": (LONG, "y.csv", lambda frame, path: _long(frame).to_csv(path, float_format="%.6g", index=False)),
    "a CSV a specimen": (LONG, "*.csv", _files),
    "long Parquet": (LONG, "y.parquet", lambda frame, path: _long(frame).to_parquet(path)),
    "MATLAB cells": (LONG, "y.mat", _cells),
    "wide Excel": (WIDE, "y.xlsx", lambda frame, path: frame.to_excel(path)),
}
SIZES = ((100, 5001), (400, 5001), (2000, 20), (8000, 20))
"""Specimens and samples."""


def seconds_to_read(layout: str, specimens: int, samples: int) -> float:
    """The lesser processor time of two readings."""
    keys, name, write = LAYOUTS[layout]
    values = np.random.default_rng(0).standard_normal((samples, specimens))
    frame = pd.DataFrame(values, pd.Index(np.linspace(0, 1, samples), name="time")).add_prefix("s")
    with tempfile.TemporaryDirectory() as scratch:
        write(frame, Path(scratch, name))
        Path(scratch, "study.toml").write_text(STUDY + keys.format(name))
        study, seconds = load_study(Path(scratch, "study.toml")), []
        for _ in range(2):
            start = time.process_time()
            [experiment] = read_dataset(study).experiments
            seconds.append(time.process_time() - start)
    np.testing.assert_allclose(experiment.channels["y"].values, values.T.ravel(), rtol=1e-5)
    return min(seconds)


if __name__ == "__main__":
    print("| Specimens x samples |", " | ".join(f"{specimens:,} x {samples:,}" for specimens, samples in SIZES), "|")
    for layout in LAYOUTS:
        print(f"| {layout} |", " | ".join(f"{seconds_to_read(layout, *size):.2f}" for size in SIZES), "|", flush=True)
