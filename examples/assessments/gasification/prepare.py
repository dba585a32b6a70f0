"""Make pairs.csv and study.toml from the MaCFP gasification curves: `python prepare.py DATA OUT`.

DATA holds the measured and the predicted curves, in any folders. Each curve is averaged over stages of 20 s. One stage
is kept out of the record, and the models' values for it are their estimates.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from iuq_pipeline.readers.table import read_table

MEASURED = "MaCFP-PMMA"
MODELS = (
    "Aalto-I",
    "Aalto-II",
    "BUW-FZJ-A",
    "BUW-FZJ-B",
    "BUW-FZJ-C",
    "DBI-1",
    "DBI-cal",
    "EDF",
    "NIST-FSRI",
    "NIST-StMU-FSRI",
    "UMD-FSRI",
    "UMET",
)
REPEATS = ("R3", "R4", "R5")
STAGE = 20
STARTS = range(20, 400, STAGE)

HEAD = """name = "gasification"
kind = "assessment"
quantity = "the mass loss rate from {start} to {stop} s"
unit = "g/m²/s"

[combination]
method = "{method}"
"""
MODEL = """
[[models]]
name = "{name}"
file = "pairs.csv"
predicted = "{name}"
group = "stage"
estimate = {estimate:.3f}
error = "additive"
"""


def stage_means(data, source, repeat):
    """Some teams gave one curve for all three repeats. The last column is the total."""
    names = (f"{source}_Gasification_q50_MLR_{repeat}.csv", f"{source}_Gasification_q50_MLR.csv")
    files = [file for name in names for file in data.rglob(name)]
    if not files:
        raise SystemExit(f"{data} holds no {names[0]}.")
    table = read_table(files[0])
    times, rates = table.numbers(1), table.numbers(len(table.names))
    return [np.interp(start + np.arange(STAGE) + 0.5, times, rates).mean() for start in STARTS]


def all_pairs(data):
    """A row for each stage of each repeat, with the measured mean and every model's."""
    repeats = [
        pd.DataFrame(
            {"stage": STARTS, "repeat": repeat, "measured": stage_means(data, MEASURED, repeat)}
            | {name: stage_means(data, name, repeat) for name in MODELS}
        )
        for repeat in REPEATS
    ]
    return pd.concat(repeats, ignore_index=True).round(3)


def write_study(pairs, out, start, method):
    """Return the measured values of the stage that is kept out."""
    kept_out = pairs[pairs.stage == start]
    out.mkdir(parents=True, exist_ok=True)
    pairs.drop(kept_out.index).to_csv(out / "pairs.csv", index=False)
    models = "".join(MODEL.format(name=name, estimate=kept_out[name].mean()) for name in MODELS)
    head = HEAD.format(start=start, stop=start + STAGE, method=method)
    (out / "study.toml").write_text(head + models, encoding="utf-8")
    return kept_out.measured.to_numpy()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--stage", type=int, choices=STARTS, default=200, help="when the stage to assess starts, in s")
    parser.add_argument("--method", default="gaussian")
    options = parser.parse_args()
    measured = write_study(all_pairs(options.data), options.out, options.stage, options.method)
    print(f"Wrote {options.out / 'study.toml'}. The three repeats measured {measured} in the stage that is kept out.")
