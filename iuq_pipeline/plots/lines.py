"""Cut curves down to what a plot can show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from iuq_core.arrays import Floats

SPARSE = 30
"""A curve with no more samples than this is drawn with a dot at each."""


def thinned(times: Floats, values: Floats, most: int = 600) -> Floats:
    """The points (samples, 2) of a line. A long curve keeps the extremes of each stretch, so that a spike shows."""
    points = np.column_stack([times, values])
    width = 2 * len(points) // most
    if width <= 2:
        return points
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    starts = np.arange(0, len(values), width)
    return points[np.unique([*(starts + stretches.argmin(axis=1)), *(starts + stretches.argmax(axis=1))])]


def some(numbers: NDArray[Any], most: int) -> NDArray[Any]:
    """At most so many of the numbers, evenly spread."""
    return numbers[np.linspace(0, len(numbers) - 1, min(most, len(numbers))).round().astype(int)]
