"""A lithium-ion cell discharged at a known current: an open-circuit curve, a resistance and one relaxing branch.

The simulator stops at 2.5 V, so that its curves end at different times.
"""

import numpy as np

MODEL_ERRORS = ("none", "self_heating", "diffusion", "staging", "resistance_rise")
STOP = 2.5


def simulate(x, t, model_error="none"):
    """The terminal voltage, with time in s and capacity in Ah."""
    x = {name: values[:, None] for name, values in x.items()}
    charge = np.maximum(1 - x["current"] * t / 3600 / x["capacity"], -0.2)
    rest = 3.45 + 0.3 * charge + x["curvature"] * charge**3 - 0.6 * np.exp(-charge / x["knee"])
    resistance = x["resistance"] + x["polarisation"] * -np.expm1(-t / x["relaxation"])
    if model_error == "self_heating":
        resistance = resistance * (1 + 0.015 * x["current"] ** 2 * np.expm1(-t / 900))
    if model_error == "diffusion":
        resistance = resistance + 0.004 * np.sqrt(t / 3600)
    if model_error == "staging":
        rest = rest + 0.008 * np.tanh((charge - 0.55) / 0.05)
    if model_error == "resistance_rise":
        resistance = resistance + 0.2 * x["resistance"] * (1 - charge) ** 4
    voltage = rest - x["current"] * resistance
    return {"voltage": np.where(np.minimum.accumulate(voltage, axis=1) >= STOP, voltage, np.nan)}
