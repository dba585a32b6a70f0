"""A tracer released into flowing groundwater, and sampled at two wells on one streamline.

A source on either side of that line gives the same curves, so `source_y` has two separate solutions.
"""

import numpy as np

MODEL_ERRORS = ("none", "decay", "slow_release", "pumping", "well_mixing")
WELLS = {"near_well": 10.0, "far_well": 18.0}


def simulate(x, t, model_error="none"):
    """Concentrations in mg/L, with lengths in m and time in days."""
    x = {name: values[:, None] for name, values in x.items()}

    def puff(well, age):
        age = np.maximum(age, 1e-6)
        surge = 0.25 * np.sin(2 * np.pi * age / 14) if model_error == "pumping" else 0.0
        spread = 4 * x["dispersion"] * age
        along = (well - x["source_x"] - x["velocity"] * age - surge) ** 2
        return x["mass"] / (np.pi * spread) * np.exp(-(along + x["source_y"] ** 2) / spread)

    curves = {}
    for name, well in WELLS.items():
        tracer = puff(well, t)
        if model_error == "decay":
            tracer = tracer * np.exp(-0.002 * t)
        if model_error == "slow_release":
            tracer = 0.95 * tracer + 0.05 * puff(well, t - 8)
        if model_error == "well_mixing":
            tracer = 0.8 * tracer + 0.15 * puff(well, t - 1) + 0.05 * puff(well, t - 2)
        curves[name] = tracer + x["background"]
    return curves
