"""How a simulator's budget is divided, and the rows of its design."""

from dataclasses import dataclass

from iuq_core import training_set
from iuq_core.arrays import Floats
from iuq_pipeline.study.calibration import CalibrationStudy


@dataclass(frozen=True)
class Plan:
    """The design's `rows` in unit coordinates, and the runs that are kept for later."""

    rows: Floats
    refinement_runs: int = 0
    checking_runs: int = 0

    @property
    def budget(self) -> int:
        return len(self.rows) + self.refinement_runs


def plan_runs(study: CalibrationStudy, simulator_name: str) -> Plan:
    settings, inputs = study.all_simulators[simulator_name], len(study.space.all)
    budget = settings.runs or training_set.default_budget(inputs)
    design = training_set.latin_hypercube if study.method == "paper" else training_set.nested_hypercube
    if settings.elsewhere:
        return Plan(design(budget, inputs, study.seed))
    held = 0 if study.method == "paper" else training_set.refinement_runs(budget, study.surrogates.refinement)
    return Plan(design(budget - held, inputs, study.seed), held, int(training_set.CHECKING_SHARE * budget))
