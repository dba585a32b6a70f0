"""Stress relaxation as an inverse square, which has no constant of its own."""


def simulate(x, t):
    x = {name: values[:, None] for name, values in x.items()}
    decay = (1 + 0.6 * t / x["relaxation_time"]) ** -2
    return {"stress": x["peak"] * (x["plateau"] + (1 - x["plateau"]) * decay)}
