"""Stress relaxation as a stretched exponential."""

import numpy as np


def simulate(x, t):
    x = {name: values[:, None] for name, values in x.items()}
    decay = np.exp(-((t / x["relaxation_time"]) ** x["stretch"]))
    return {"stress": x["peak"] * (x["plateau"] + (1 - x["plateau"]) * decay)}
