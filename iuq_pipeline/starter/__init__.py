"""The study that `iuq init` writes: small, quick, and made to be edited into the user's own."""

import os
from pathlib import Path

import numpy as np

from iuq_core.errors import InputError
from iuq_pipeline.starter.model import simulate

MASS = 2.1
STIFFNESS = (1000.0, 50.0)
"""The mean and the standard deviation of the mounts that the measurements are made up from."""
DAMPING = (30.0, 4.0)

_NOISE = 0.05
_SPECIMENS = 30


def write_starter(folder: Path) -> Path:
    """Write the study, its simulator and its data into `folder`, and give the study file. No file is replaced."""
    texts = {name: Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("study.toml", "model.py")}
    texts["deflection.csv"] = _measurements()
    for name in texts:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} is already there. Name another folder, as in `iuq init my_study`.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "study.toml"


def _measurements() -> str:
    rng, times = np.random.default_rng(0), np.linspace(0, 0.5, 51)
    mounts = {
        "stiffness": rng.normal(*STIFFNESS, _SPECIMENS),
        "damping": rng.normal(*DAMPING, _SPECIMENS),
        "mass": np.full(_SPECIMENS, MASS),
    }
    curves = rng.normal(simulate(mounts, times)["deflection"], _NOISE)
    header = ["time", *(f"mount_{number:02}" for number in range(1, _SPECIMENS + 1))]
    rows = [[f"{time:.2f}", *(f"{value:.3f}" for value in row)] for time, row in zip(times, curves.T, strict=True)]
    return "".join(",".join(row) + "\n" for row in [header, *rows])
