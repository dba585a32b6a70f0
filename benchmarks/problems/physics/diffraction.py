"""A powder diffraction pattern of four overlapping pseudo-Voigt peaks. The axis is the angle in degrees.

The instrument's width adds in quadrature to each specimen's own, so the data cannot identify it.
"""

import numpy as np

MODEL_ERRORS = ("none", "asymmetry", "second_line", "impurity", "amorphous")


def simulate(x, t, model_error="none"):
    """The intensity, in thousands of counts."""
    x = {name: values[:, None] for name, values in x.items()}
    width = np.hypot(x["broadening"], x["instrument_width"])

    def peak(centre):
        distance = (t - centre - x["shift"]) / width
        if model_error == "asymmetry":
            distance = distance * (1 + 0.05 * np.tanh(distance))
        return x["lorentz_share"] / (1 + distance**2) + (1 - x["lorentz_share"]) * 2 ** -(distance**2)

    intensity = x["background"] + x["background_slope"] * (t - 35)
    for number, centre in enumerate([32.0, x["centre2"], x["centre3"], x["centre4"]], start=1):
        line = 0.97 * peak(centre) + 0.03 * peak(centre + 0.5) if model_error == "second_line" else peak(centre)
        intensity = intensity + x[f"height{number}"] * line
    if model_error == "impurity":
        intensity = intensity + 0.05 * x["height1"] * peak(36.6)
    if model_error == "amorphous":
        intensity = intensity + 0.12 * np.exp(-(((t - 33.5) / 2) ** 2))
    return {"intensity": intensity}
