"""The response of a structure with two modes to a swept sine. Its "time" is the frequency."""

import numpy as np

MODEL_ERRORS = ("none", "third_mode", "structural_damping", "sensor_rolloff", "leakage")


def simulate(x, t, model_error="none"):
    """The receptance in dB, at frequencies in Hz."""
    x = {name: values[:, None] for name, values in x.items()}
    first = x["frequency"]
    second = first * x["ratio"]

    def mode(natural, damping):
        loss = 2 * damping * (1.0 if model_error == "structural_damping" else t / natural)
        return 1 / (natural**2 - t**2 + 1j * loss * natural**2)

    response = mode(first, x["damping"]) + x["share"] * mode(second, x["second_damping"])
    if model_error == "third_mode":
        response = response + 0.3 * mode(8 * first, 0.03)
    if model_error == "sensor_rolloff":
        response = response / (1 + 1j * t / 450)
    if model_error == "leakage":
        response = np.hypot(np.abs(response), 2e-5)
    return {"receptance": 20 * np.log10(np.abs(response) * 1e4 / x["mass"])}
