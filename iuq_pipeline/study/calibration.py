"""A calibration study: the tables together, and the rules that join them."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from iuq_core.inputs import InputSpace
from iuq_pipeline.study import tuning
from iuq_pipeline.study.common import StudyBase
from iuq_pipeline.study.data import DataSettings
from iuq_pipeline.study.inputs import InputSettings, box_of
from iuq_pipeline.study.requirements import DesignSettings, RequirementSettings
from iuq_pipeline.study.rivals import RivalSettings
from iuq_pipeline.study.simulator import SimulatorSettings

SOLE_SIMULATOR = "simulator"
"""The name under which a study's one `[simulator]` goes."""

RESULT_COLUMNS = ("point", "plausibility", "experiment", "specimen", "misfit")
"""Columns that the result tables hold beside the inputs."""


class CalibrationStudy(StudyBase):
    """Measured curves and a simulator, from which the inputs are to be found."""

    kind: Literal["calibration"] = "calibration"
    """The default kind of study."""
    method: Literal["robust", "paper"] = "robust"
    """`paper` follows Pedroni (2023) to the letter."""
    confidence: Annotated[float, Field(ge=0.5, le=0.999)] = 0.95
    """The level of the box, the intervals and the bands."""
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] = "cpu"
    """Where the heavy loops run: `cpu`, `cuda`, or `cuda:1` for the second GPU."""
    simulator: SimulatorSettings | None = None
    """The simulator, where there is one."""
    simulators: dict[str, SimulatorSettings] = Field(default_factory=dict)
    """Simulators by name, where experiments need different codes or grids. They share the inputs."""
    aleatory: Annotated[dict[str, InputSettings], Field(min_length=1)]
    """The inputs that differ from specimen to specimen."""
    epistemic: dict[str, InputSettings] = Field(default_factory=dict)
    """The unknown inputs that are the same for all specimens."""
    conditions: dict[str, InputSettings] = Field(default_factory=dict)
    """The inputs that are known for each specimen."""
    data: Annotated[list[DataSettings], Field(min_length=1)]
    """The experiments."""
    requirements: list[RequirementSettings] = Field(default_factory=list)
    """Limits whose probability of violation is wanted."""
    design: DesignSettings | None = None
    """Conditions to be chosen so that the requirements are violated least often."""
    rivals: dict[str, RivalSettings] = Field(default_factory=dict)
    """Rival simulators by name. Each is calibrated, and the bounds cover all that remain credible."""
    features: tuning.FeatureSettings = tuning.FeatureSettings()
    surrogates: tuning.SurrogateSettings = tuning.SurrogateSettings()
    plausibility: tuning.PlausibilitySettings = tuning.PlausibilitySettings()
    retrieval: tuning.RetrievalSettings = tuning.RetrievalSettings()
    distribution: tuning.DistributionSettings = tuning.DistributionSettings()
    discrepancy: tuning.DiscrepancySettings = tuning.DiscrepancySettings()
    propagation: tuning.PropagationSettings = tuning.PropagationSettings()

    @property
    def space(self) -> InputSpace:
        return InputSpace(box_of(self.aleatory), box_of(self.epistemic), box_of(self.conditions))

    @property
    def all_simulators(self) -> dict[str, SimulatorSettings]:
        """The simulators by name, whichever way the file gives them."""
        return {SOLE_SIMULATOR: self.simulator} if self.simulator else self.simulators

    def simulator_of(self, table: DataSettings | RequirementSettings) -> str:
        """The name of the simulator that an experiment or a requirement refers to."""
        if table.simulator is not None:
            return table.simulator
        if isinstance(table, RequirementSettings):
            for experiment in self.data:
                if table.channel in experiment.channel_names:
                    return self.simulator_of(experiment)
        return next(iter(self.all_simulators))

    def channels_of(self, simulator: str) -> tuple[str, ...]:
        """The channels that the study needs of a simulator, in order of name."""
        measured = {name for data in self.data if self.simulator_of(data) == simulator for name in data.channel_names}
        required = {each.channel for each in self.requirements if self.simulator_of(each) == simulator}
        return tuple(sorted(measured | required))

    @model_validator(mode="after")
    def _simulators_are_known(self) -> Self:
        if bool(self.simulator) == bool(self.simulators):
            raise ValueError("give either a `[simulator]` table or `[simulators.<name>]` tables")
        known = ", ".join(self.all_simulators)
        tables: list[DataSettings | RequirementSettings] = [*self.data, *self.requirements]
        for table in tables:
            if self.simulator_of(table) not in self.all_simulators:
                raise ValueError(f"`{table.name}` names the simulator `{table.simulator}`; the study has: {known}")
        for data in self.data:
            if data.simulator is None and len(self.simulators) > 1:
                raise ValueError(f"data `{data.name}` needs a `simulator` key, one of: {known}")
        for name in self.simulators:
            if not self.channels_of(name):
                raise ValueError(f"no data or requirement uses `simulators.{name}`")
        return self

    @model_validator(mode="after")
    def _paper_has_no_dropout(self) -> Self:
        if self.method == "paper" and "dropout" in (self.surrogates.uncertainty, self.discrepancy.uncertainty):
            raise ValueError('`uncertainty = "dropout"` is no part of `method = "paper"`. Leave out one of the two')
        return self

    @model_validator(mode="after")
    def _requirements_can_be_judged(self) -> Self:
        for each in self.requirements:
            each.require_within(self.all_simulators[self.simulator_of(each)].grid, self.conditions)
        if self.design:
            self.design.require_free(self.requirements, self.conditions)
        return self

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        inputs = self.space.all.names
        _refuse_repeats("input", inputs)
        _refuse_repeats("[[data]] name", (data.name for data in self.data))
        _refuse_repeats("[[requirements]] name", (each.name for each in self.requirements))
        for name in (*self.aleatory, *self.epistemic):
            if name in RESULT_COLUMNS:
                raise ValueError(f"the result tables have a column `{name}` of their own: rename that input")
        channels = {channel for name in self.all_simulators for channel in self.channels_of(name)}
        for channel in self.features.channels.keys() - channels:
            raise ValueError(f"`features.channels.{channel}` is not a channel; the study has: {', '.join(channels)}")
        return self


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {what} `{name}` is given {count} times")
