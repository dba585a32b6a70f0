"""The twin: two masses and a lagging actuator, with aleatory inputs a1..a5 and epistemic inputs e1..e4 in [0, 2].

    F = k (x1 - x2) + c (v1 - v2)
    v1'    = -F - k0 x1 - c0 v1 + u
    m v2'  =  F
    tau u' = -u - 4 x2 - 0.35 v2        in closed loop; in open loop u = 0

`y` is v2 in open loop. `z1` and `z2` are x2 and u in closed loop. The file needs NumPy alone.
"""

import math
from collections.abc import Mapping

import numpy as np

X1, V1, X2, V2, U = range(5)


def simulate(x: Mapping[str, np.ndarray], t: np.ndarray) -> dict[str, np.ndarray]:
    """Give y, z1 and z2, each (runs, times), for inputs of shape (runs,)."""
    matrix, start = closed_loop(x)
    (y,) = _response(matrix[:, :U, :U], start[:, :U], [V2], t)
    z1, z2 = _response(matrix, start, [X2, U], t)
    return {"y": y, "z1": z1, "z2": z2}


def coupling(x: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The second mass, and the stiffness of the spring between the two."""
    return 0.6 + 0.3 * x["a1"], (40 + 15 * x["a2"]) * (0.8 + 0.2 * x["e1"])


def closed_loop(x: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The matrix (runs, 5, 5) of state' = matrix state, and the first state. Without u they give the open loop."""
    m, k = coupling(x)
    c = 0.35 + 0.3 * x["a3"]
    k0, c0, tau = 8 + 4 * x["e2"], 0.8 + 0.6 * x["e3"], 0.02 + 0.04 * x["e4"]
    zero, one = np.zeros(len(m)), np.ones(len(m))
    matrix = np.array(
        [
            [zero, one, zero, zero, zero],
            [-k - k0, -c - c0, k, c, one],
            [zero, zero, zero, one, zero],
            [k / m, c / m, -k / m, -c / m, zero],
            [zero, zero, -4.0 / tau, -0.35 / tau, -1 / tau],
        ]
    )
    start = np.array([0.1 * (x["a5"] - 1), zero, zero, 0.6 + 0.4 * x["a4"], zero])
    return matrix.transpose(2, 0, 1), start.T


def _response(matrix: np.ndarray, start: np.ndarray, states: list[int], t: np.ndarray) -> list[np.ndarray]:
    """The curves of some states, each a sum of complex exponentials."""
    rates, modes = (part.astype(complex) for part in np.linalg.eig(matrix))
    weights = np.linalg.solve(modes, start[:, :, None])[:, :, 0]
    outer, inner = _exponentials(rates, np.asarray(t, dtype=float))
    # Re(a b) = Re(a) Re(b) - Im(a) Im(b), so that the sum over modes is one real matrix product.
    right = np.ascontiguousarray(inner.conj().view(float).transpose(0, 2, 1))
    curves = []
    for state in states:
        left = (outer * (modes[:, state] * weights)[:, None]).view(float)
        curve = (left @ right).reshape(len(matrix), outer.shape[1] * inner.shape[1])[:, : len(t)]
        curve[:, np.flatnonzero(np.equal(t, 0))] = start[:, state, None]
        curves.append(curve)
    return curves


def _exponentials(rates: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factors (runs, I, modes) and (runs, J, modes) whose product at (i, j) is exp(rate t[i J + j]).

    On an even grid each has about sqrt(len(t)) rows, all powers of one number.
    """
    step = (t[-1] - t[0]) / max(len(t) - 1, 1)
    if not np.allclose(t, t[0] + step * np.arange(len(t)), rtol=0, atol=1e-12):
        return np.ones_like(rates)[:, None], np.exp(rates[:, None] * t[:, None])
    block = math.isqrt(len(t) - 1) + 1
    outer = _powers(np.exp(rates * step * block), math.ceil(len(t) / block))
    return outer * np.exp(rates * t[0])[:, None], _powers(np.exp(rates * step), block)


def _powers(base: np.ndarray, count: int) -> np.ndarray:
    powers = np.repeat(base[:, None], count, axis=1)
    powers[:, 0] = 1
    return np.cumprod(powers, axis=1, out=powers)
