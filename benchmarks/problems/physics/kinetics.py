"""A batch reaction A -> B -> C at a known temperature, with assays of A and B. Rates are per minute at 330 K."""

import numpy as np

MODEL_ERRORS = ("none", "reversible", "warm_up", "background", "saturation")
GAS_CONSTANT = 8.314e-3


def simulate(x, t, model_error="none"):
    """Concentrations in mol/L."""
    x = {name: values[:, None] for name, values in x.items()}
    speed = np.exp(-x["energy"] / GAS_CONSTANT * (1 / x["temperature"] - 1 / 330))
    first, second = x["k1"] * speed, x["k2"] * speed
    back = 0.2 * second if model_error == "reversible" else 0.0
    if model_error == "warm_up":
        t = t + 0.3 * np.expm1(-t / 1.5)
    middle = (first + second + back) / 2
    gap = np.sqrt(np.maximum(middle**2 - first * second, (1e-6 * middle) ** 2))
    slow, fast = np.exp((gap - middle) * t), np.exp(-(gap + middle) * t)
    between = (slow - fast) / (2 * gap)
    curves = {
        "reactant": x["charge"] * ((slow + fast) / 2 + (middle - first) * between),
        "intermediate": x["charge"] * x["recovery"] * first * between,
    }
    if model_error == "background":
        return {name: values + 0.008 for name, values in curves.items()}
    if model_error == "saturation":
        return {name: values / (1 + 0.04 * values) for name, values in curves.items()}
    return curves
