"""One small model, which each kind of simulator wraps. `Bench` copies it, with its own constants at the end."""

import math
import os
import time

FAULT, EDGE, LOG, SECONDS = None, 1.8, os.devnull, 0.0


def values(a, b, k, t):
    """y and z at one time."""
    return a * math.exp(-b * t), k * t + a * b * math.sin(t)


def curves(a, b, k, times):
    """y and z as lists, with the `FAULT` wherever a > `EDGE`. Each call is logged."""
    with open(LOG, "a") as log:  # noqa: PTH123
        log.write(f"{a!r} {b!r} {k!r}\n")
    time.sleep(SECONDS)
    fault = FAULT if a > EDGE else None
    if fault == "raise" or os.path.exists(LOG + ".outage"):  # noqa: PTH110
        raise ValueError("the mesh is tangled")
    if fault == "crash":
        os.abort()
    if fault == "hang":
        os.system(f"setsid sleep 1000 >/dev/null 2>&1 & echo $! >> '{LOG}.children'")
        time.sleep(1000)
    pairs = [values(a, b, k, t) for t in times]
    if fault == "early":
        pairs = [pair if t <= 1.0001 else (math.nan, math.nan) for t, pair in zip(times, pairs, strict=True)]
    if fault == "diverge":
        pairs[-1] = (1e12, 1e12)
    if fault == "random":
        pairs = [(y + os.urandom(1)[0] / 500, z) for y, z in pairs]
    return [y for y, _ in pairs], [z for _, z in pairs]
