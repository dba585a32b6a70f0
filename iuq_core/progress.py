"""How a long loop tells its caller where it stands."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, the units finished and the units in all."""


def silent(task: str, done: int, total: int) -> None:
    """Report nothing."""
