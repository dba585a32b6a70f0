"""A direct-current motor that is started from rest by a step of 12 V."""

import numpy as np

MODEL_ERRORS = ("none", "heating", "dry_friction", "supply_sag", "tachometer_lag")
SUBSTEPS = 2


def simulate(x, t, model_error="none"):
    """Current in A and speed in rad/s, with inductance in mH, inertia in g m² and time in s."""

    def rates(state):
        current, speed, shown, heat = state
        resistance = x["resistance"] * (1 + 0.01 * heat * (model_error == "heating"))
        volts = 12 - 0.3 * (1 - np.exp(-heat / 2)) * (model_error == "supply_sag")
        drag = x["drag"] * speed + 0.015 * np.tanh(speed / 5) * (model_error == "dry_friction")
        electrical = (volts - resistance * current - x["torque_constant"] * speed) / (1e-3 * x["inductance"])
        mechanical = (x["torque_constant"] * current - drag) / (1e-3 * x["inertia"])
        return np.array([electrical, mechanical, (speed - shown) / 0.003, current**2])

    states = [np.zeros((4, len(x["resistance"])))]
    for step in np.diff(t) / SUBSTEPS:
        state = states[-1]
        for _ in range(SUBSTEPS):
            state = state + step * rates(state + step / 2 * rates(state))
        states.append(state)
    current, speed, shown, _ = np.transpose(states, (1, 2, 0))
    return {"current": current, "speed": shown if model_error == "tachometer_lag" else speed}
