"""A polymer that creeps under a constant stress, as a spring, a Kelvin element and a dashpot in series."""

import numpy as np

MODEL_ERRORS = ("none", "damage", "second_mode", "thermal_cycle", "stress_softening")


def simulate(x, t, model_error="none"):
    """Strain in thousandths, with stress in MPa, moduli in GPa and time in hours."""
    x = {name: values[:, None] for name, values in x.items()}
    delayed, flow = -np.expm1(-t / x["retardation"]), x["fluidity"] * t
    if model_error == "damage":
        flow = flow * (1 + 0.15 * (t / 100) ** 3)
    if model_error == "second_mode":
        delayed = 0.88 * delayed - 0.12 * np.expm1(-6 * t / x["retardation"])
    if model_error == "stress_softening":
        delayed = delayed * (1 + 0.008 * (x["stress"] - 5))
    strain = x["stress"] * (1 / x["modulus"] + x["compliance"] * delayed + flow)
    return {"strain": strain + 0.08 * np.sin(2 * np.pi * t / 24) * (model_error == "thermal_cycle")}
