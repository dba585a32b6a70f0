"""The `[[requirements]]` tables."""

from typing import Literal, Self

from pydantic import model_validator

from iuq_pipeline.study.section import Section


class RequirementSettings(Section):
    """A limit on one statistic of one channel."""

    name: str
    """Names the requirement in the results."""
    channel: str
    """The simulator's channel."""
    simulator: str | None = None
    """Which of `[simulators]` gives the channel, where more than one does."""
    statistic: Literal["max", "min", "max_abs", "final", "rms"]
    """What is taken of the curve."""
    window: tuple[float, float] | None = None
    """The span of time over which it is taken. By default the whole grid."""
    below: float | None = None
    """The requirement holds while the statistic is at most this."""
    above: float | None = None
    """The requirement holds while the statistic is at least this."""

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if (self.below is None) == (self.above is None):
            raise ValueError("give exactly one of `below` and `above`")
        if self.window is not None and self.window[0] >= self.window[1]:
            raise ValueError("the window must start before it ends")
        return self
