"""A Bouc-Wen oscillator of unit mass, shaken from rest at 0.8 Hz with a growing amplitude."""

import numpy as np

MODEL_ERRORS = ("none", "hardening", "friction", "degradation", "harmonic")
STEP = 0.01
DRIVE = 2 * np.pi * 0.8


def simulate(x, t, model_error="none"):
    """The displacement in m, by fourth-order Runge-Kutta."""

    def slope(now, state):
        position, velocity, plastic = state
        strength = x["yield_point"] * (1 - 0.012 * now if model_error == "degradation" else 1)
        force = x["stiffness"] * (x["post_yield"] * position + (1 - x["post_yield"]) * plastic)
        force += x["damping"] * velocity - x["amplitude"] * (1 - np.exp(-now / 1.5)) * np.sin(DRIVE * now)
        if model_error == "hardening":
            force += 1.5 * x["stiffness"] * position * position * position
        if model_error == "friction":
            force += 0.06 * np.tanh(velocity / 0.03)
        if model_error == "harmonic":
            force += 0.05 * x["amplitude"] * np.sin(2 * DRIVE * now)
        flow = velocity - (np.abs(velocity) * plastic + velocity * np.abs(plastic)) / (2 * strength)
        return np.array([velocity, -force, flow])

    steps = int(t[-1] / STEP) + 2
    state = np.zeros((3, len(x["stiffness"])))
    positions = np.zeros((steps + 1, state.shape[1]))
    for step in range(steps):
        now = step * STEP
        k1 = slope(now, state)
        k2 = slope(now + STEP / 2, state + STEP / 2 * k1)
        k3 = slope(now + STEP / 2, state + STEP / 2 * k2)
        k4 = slope(now + STEP, state + STEP * k3)
        state = state + STEP / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        positions[step + 1] = state[0]
    before = (t / STEP).astype(int)
    share = t / STEP - before
    return {"displacement": positions[before].T * (1 - share) + positions[before + 1].T * share}
