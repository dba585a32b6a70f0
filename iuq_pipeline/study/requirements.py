"""The `[[requirements]]` and `[design]` tables."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from iuq_core.arrays import Floats
from iuq_pipeline.study.data import Labels
from iuq_pipeline.study.inputs import InputSettings
from iuq_pipeline.study.section import Section
from iuq_pipeline.wording import offer

FEWEST_OWN_RUNS, MOST_OWN_RUNS = 40, 2500
"""For a design search or a prediction."""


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
    conditions: dict[str, float] = Field(default_factory=dict)
    """Conditions in service, by name. For any other, a new specimen meets what a tested one did."""

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if (self.below is None) == (self.above is None):
            raise ValueError("give exactly one of `below` and `above`")
        if self.window is not None and self.window[0] >= self.window[1]:
            raise ValueError("the window must start before it ends")
        return self

    @property
    def limit(self) -> float:
        return next(each for each in (self.below, self.above) if each is not None)

    def require_within(self, grid: Floats, conditions: Mapping[str, InputSettings]) -> None:
        """Raise a `ValueError` for a time or a condition at which the simulator is not run."""
        slack = 1e-9 * (grid[-1] - grid[0])
        if self.window and (self.window[0] < grid[0] - slack or self.window[1] > grid[-1] + slack):
            raise ValueError(
                f"the `window` of the requirement `{self.name}` must lie within the simulator's times, "
                f"{grid[0]:g} to {grid[-1]:g}"
            )
        for name, value in self.conditions.items():
            _require_condition(name, conditions, f"the requirement `{self.name}`")
            lower, upper = conditions[name].bounds
            if not lower <= value <= upper:
                raise ValueError(
                    f"the requirement `{self.name}` has {name} = {value:g}, outside `conditions.{name}`, "
                    f"{lower:g} to {upper:g}. Widen those bounds"
                )


class DesignSettings(Section):
    """The search for the design with the least upper probability of violating any requirement."""

    variables: Annotated[Labels, Field(min_length=1, max_length=12)]
    """The conditions that can be chosen, each within its bounds under `[conditions]`."""
    runs: Annotated[int, Field(ge=FEWEST_OWN_RUNS, le=MOST_OWN_RUNS)] = 300
    """The search's runs of each simulator that a requirement needs, on top of that simulator's own `runs`."""

    def require_free(self, requirements: list[RequirementSettings], conditions: Mapping[str, InputSettings]) -> None:
        """Raise a `ValueError` unless there is something to choose, and something to choose it by."""
        if not requirements:
            raise ValueError("`[design]` needs [[requirements]] to judge a design by")
        for name in self.variables:
            _require_condition(name, conditions, "`design.variables`")
            if self.variables.count(name) > 1:
                raise ValueError(f"`design.variables` names `{name}` twice")
            for each in requirements:
                if name in each.conditions:
                    raise ValueError(f"`{name}` is a design variable, so the requirement `{each.name}` cannot fix it")


def _require_condition(name: str, conditions: Mapping[str, InputSettings], where: str) -> None:
    if name not in conditions:
        cure = (
            offer(name, conditions) if conditions else "Give its bounds there, and its tested value in each [[data]]."
        )
        raise ValueError(f"{where} names `{name}`, which is not under [conditions]. {cure.removesuffix('.')}")
