"""The Paris law for a centre crack in a panel of finite width."""

import numpy as np
from scipy.integrate import cumulative_simpson

STRESS_RANGE = 48.28  # MPa
WIDTH = 0.1524  # m
REFERENCE_INTENSITY = 12.0  # MPa m^0.5


def simulate(x, t):
    """The cycles in which the half crack length grows from t[0] to each t, in mm."""
    length = t / 1000
    intensity = STRESS_RANGE * np.sqrt(np.pi * length / np.cos(np.pi * length / WIDTH))
    growth = np.exp(x["r"])[:, None] * (intensity / REFERENCE_INTENSITY) ** x["m"][:, None]
    return {"cycles": cumulative_simpson(1 / growth, x=length, initial=0)}
