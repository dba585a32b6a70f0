"""Stress relaxation as two exponentials, one six times as fast as the other."""

import numpy as np


def simulate(x, t):
    x = {name: values[:, None] for name, values in x.items()}
    age = t / x["relaxation_time"]
    decay = x["fast_share"] * np.exp(-3 * age) + (1 - x["fast_share"]) * np.exp(-age / 2)
    return {"stress": x["peak"] * (x["plateau"] + (1 - x["plateau"]) * decay)}
