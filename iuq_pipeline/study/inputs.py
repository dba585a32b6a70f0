"""The `[aleatory]`, `[epistemic]` and `[conditions]` tables."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import model_validator

from iuq_core.inputs import Box
from iuq_pipeline.study.section import Section


class InputSettings(Section):
    """One input. `[lower, upper]` is short for `{ bounds = [lower, upper] }`."""

    bounds: tuple[float, float]
    """The least and the greatest value that the input can have."""
    scale: Literal["linear", "log"] = "linear"
    """With `log`, the design, the retrieval, the density and the plots use the input's logarithm."""

    @model_validator(mode="before")
    @classmethod
    def _from_pair(cls, value: Any) -> Any:
        return {"bounds": value} if isinstance(value, list | tuple) else value

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        lower, upper = self.bounds
        if lower >= upper:
            raise ValueError(f"the lower bound {lower:g} must be below the upper bound {upper:g}")
        if self.scale == "log" and lower <= 0:
            raise ValueError(f"a log scale needs bounds above zero, and the lower bound is {lower:g}")
        return self


def box_of(inputs: Mapping[str, InputSettings]) -> Box:
    """Gather a table of inputs in order of name, so that their order in the file changes no result."""
    names = tuple(sorted(inputs))
    return Box(
        names,
        tuple(inputs[name].bounds[0] for name in names),
        tuple(inputs[name].bounds[1] for name in names),
        tuple(inputs[name].scale == "log" for name in names),
    )
