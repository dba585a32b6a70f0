"""A culture that grows by Richards' law, read as optical density."""

import numpy as np

MODEL_ERRORS = ("none", "lysis", "saturation", "evaporation", "lag_phase")


def simulate(x, t, model_error="none"):
    """Time is in hours."""
    x = {name: values[:, None] for name, values in x.items()}
    age = t + 0.4 * np.expm1(-t / 0.4) if model_error == "lag_phase" else t
    start = (x["capacity"] / x["inoculum"]) ** x["shape"] - 1
    cells = x["capacity"] / (1 + start * np.exp(-x["shape"] * x["rate"] * age)) ** (1 / x["shape"])
    if model_error == "lysis":
        cells = cells * np.exp(-0.004 * np.maximum(t - 14, 0))
    if model_error == "saturation":
        cells = cells / (1 + 0.03 * cells)
    if model_error == "evaporation":
        cells = cells / (1 - 0.001 * t)
    return {"density": cells + x["blank"]}
