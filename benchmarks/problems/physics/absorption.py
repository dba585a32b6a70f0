"""Light through a mixture of any number of species, each with one absorption band.

The aleatory inputs c01, c02, ... are the amounts. The epistemic s01, s02, ... shift the bands, taken in turn.
"""

import numpy as np

MODEL_ERRORS = ("none", "stray_light", "scattering")


def simulate(x, t, model_error="none"):
    """The transmitted fraction, on an axis from 0 to 1."""
    amounts, shifts = ([x[name][:, None] for name in sorted(x) if name.startswith(kind)] for kind in "cs")
    absorbance = 0.04 * (1 - t) ** 4 if model_error == "scattering" else 0.0
    for band, amount in enumerate(amounts):
        centre = band + 1 + (shifts[band % len(shifts)] if shifts else 0)
        absorbance = absorbance + amount * np.exp(-(((t * (len(amounts) + 1) - centre) / 0.45) ** 2))
    stray = 0.01 if model_error == "stray_light" else 0.0
    return {"transmission": stray + (1 - stray) * np.exp(-absorbance)}
