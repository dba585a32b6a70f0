"""The heavy loops' useful arithmetic a second, against this machine's matrix multiplication."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from iuq_core.basis import Basis
from iuq_core.surrogates.gaussian_process import Kernel, fit_gaussian_process
from iuq_core.surrogates.network import train_networks
from iuq_core.tensors import tensor

INPUTS, OUTPUTS, RUNS, ROWS, SAMPLES, WIDTH, STEPS = 9, 40, 1000, 4096, 5001, 128, 300


def _rate(work: Callable[[], object], multiplications: float) -> float:
    """GFLOP/s, the best of three."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return 2e-9 * multiplications / min(seconds)


def rates(_: Path) -> Iterator[dict[str, str]]:
    rng = np.random.default_rng(0)
    squares = {bits: torch.rand(2000, 2000, dtype=dtype) for bits, dtype in [(32, torch.float32), (64, torch.float64)]}
    peak = {bits: _rate(lambda square=square: square @ square, 2000**3) for bits, square in squares.items()}
    runs, targets, rows = rng.random((RUNS, INPUTS)), rng.random((RUNS, OUTPUTS)), tensor(rng.random((ROWS, INPUTS)))
    given = runs, targets, np.ones(RUNS, dtype=bool), Kernel(np.eye(INPUTS), np.full(2, 1e-4))
    process, curves = fit_gaussian_process(*given)[0], rng.random((RUNS, SAMPLES))
    basis = Basis(np.arange(SAMPLES), curves[0], 1.0, curves[:OUTPUTS], np.full(OUTPUTS, 0.1))
    weights = WIDTH * (INPUTS + 2 * WIDTH + OUTPUTS)
    for loop, bits, work, multiplications in [
        ("Projecting runs", 64, lambda: basis.project(curves), RUNS * SAMPLES * OUTPUTS),
        ("Fitting a Gaussian process", 64, lambda: fit_gaussian_process(*given), RUNS**3 / 2),
        ("Its values", 64, lambda: process.predict(rows), ROWS * RUNS * (INPUTS + OUTPUTS)),
        ("Its slopes, for retrieval", 64, lambda: process.linearise(rows), ROWS * RUNS * OUTPUTS * (INPUTS + 2)),
        (
            "Training a net",
            32,
            lambda: train_networks(runs, targets[None], (WIDTH,) * 3, STEPS, rng),
            3 * STEPS * 256 * weights,
        ),
    ]:
        rate = _rate(work, multiplications)
        yield {
            "Loop": loop,
            "GFLOP/s": f"{rate:.0f}",
            "Of a matrix product's": f"{rate / peak[bits]:.0%} of {peak[bits]:.0f}",
        }
