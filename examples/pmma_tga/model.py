"""One first-order Arrhenius reaction under steady heating."""

import numpy as np
from scipy.integrate import cumulative_simpson

GAS_CONSTANT = 8.314462618e-3  # kJ/(mol K)
REFERENCE_TEMPERATURE = 630.0  # K
HEATING_RATE = 10 / 60  # K/s


def simulate(x, t):
    """The share of the mass that is left at the temperatures t, in kelvin."""
    rate = np.exp(x["ln_k"][:, None] - x["E"][:, None] / GAS_CONSTANT * (1 / t - 1 / REFERENCE_TEMPERATURE))
    return {"mass": np.exp(-cumulative_simpson(rate, x=t, initial=0) / HEATING_RATE)}
