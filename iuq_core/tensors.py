"""The crossing between NumPy, in which results are kept, and torch, in which the heavy loops run.

Tensors are made on torch's default device, so `with torch.device(...)` moves all of the core. Randomness always comes
from a NumPy generator and is the same on every device.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import ArrayLike

from iuq_core.arrays import Floats


def tensor(values: ArrayLike, dtype: torch.dtype = torch.float64) -> torch.Tensor:
    """Copy values to the default device."""
    return torch.as_tensor(np.array(values, order="C"), dtype=dtype)


def array(values: torch.Tensor) -> Floats:
    """Bring a tensor back."""
    return values.detach().cpu().numpy()


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small operations with Python between them, where waking a second thread costs more than it saves."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
