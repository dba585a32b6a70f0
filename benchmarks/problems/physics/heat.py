"""A rod heated at one end for two minutes, losing heat along its side. One thermocouple is near, one at the far end.

The heat capacity enters only as a divisor of the flux and the conductivity, so the data cannot identify it.
"""

import numpy as np

MODEL_ERRORS = ("none", "heater_lag", "end_loss", "room_drift", "sensor_curve")
LENGTH = 0.04
HEATING = 120.0
MODES = 20


def simulate(x, t, model_error="none"):
    """Temperature rises in K, as a cosine series."""
    wave = _wave_numbers(biot=0.03 if model_error == "end_loss" else 0.0)
    rate = (x["conductivity"] / x["heat_capacity"])[:, None] * (wave / LENGTH) ** 2 + x["loss_rate"][:, None]
    lag = 2.5 if model_error == "heater_lag" else 0.0
    modes = _switched_on(rate, t, lag) - _switched_on(rate, np.maximum(t - HEATING, 0), lag)
    weight = (x["flux"] / x["heat_capacity"] / LENGTH)[:, None] * 2 / (1 + np.sinc(2 * wave / np.pi))
    curves = {}
    for name, depth in {"near": x["sensor_depth"][:, None], "far": LENGTH}.items():
        rise = np.einsum("nm,nmt->nt", weight * np.cos(wave * depth / LENGTH), modes)
        if model_error == "room_drift":
            rise = rise + 0.35 * np.sin(t / 70)
        if model_error == "sensor_curve":
            rise = rise * (1 + 8e-4 * rise)
        curves[name] = rise + x["offset"][:, None]
    return curves


def _wave_numbers(biot):
    """The roots of w tan(w) = biot."""
    whole = np.pi * np.arange(MODES)
    if not biot:
        return whole
    wave = whole + np.sqrt(biot)
    for _ in range(30):
        wave = (wave + whole + np.arctan(biot / wave)) / 2
    return wave


def _switched_on(rate, t, lag):
    """Each mode's response (runs, modes, times) to a unit flux that rises with the time constant `lag`."""
    rate = rate[:, :, None]
    decay = np.exp(-rate * t)
    response = (1 - decay) / rate
    return response - (np.exp(-t / lag) - decay) / (rate - 1 / lag) if lag else response
