"""The verdict of one diagnostic."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """What was found, in an engineer's words. The message of a failed check ends with advice."""

    name: str
    passed: bool
    message: str
