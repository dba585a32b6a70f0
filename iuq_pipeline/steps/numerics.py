"""What every numerical step starts from: its device and its own stream of random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from iuq_core.errors import InputError
from iuq_pipeline.study.calibration import SOLE_SIMULATOR, CalibrationStudy


@contextmanager
def computing(study: CalibrationStudy, step: str) -> Iterator[np.random.Generator]:
    """Put new tensors on the study's device, and give a generator that depends only on the seed and the step.

    NumPy's matrices are small, so its BLAS gets one thread, whose idle fellows would otherwise spin against torch's.
    """
    device = torch.device(study.device)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f'`device = "{study.device}"`: torch finds no such GPU. Install its CUDA build, or set `device = "cpu"`.'
        )
    with nullcontext() if device.type == "cpu" else device, threadpool_limits({"libscipy_openblas": 1}):
        yield np.random.default_rng([study.seed, *step.encode()])


def label(simulator: str, channel: str) -> str:
    """A channel's name, with its simulator's where the study has several."""
    return channel if simulator == SOLE_SIMULATOR else f"{simulator}/{channel}"
