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
    """The plan of a simulator that iuq runs itself."""
    budget = _budget(study, simulator_name)
    held = 0 if study.method == "paper" else training_set.refinement_runs(budget, study.surrogates.refinement)
    return Plan(_design(study, budget - held), held, int(training_set.CHECKING_SHARE * budget))


def whole_design(study: CalibrationStudy, simulator_name: str) -> Floats:
    """The rows that spend a simulator's whole budget, for runs that are made elsewhere and cannot be refined."""
    return _design(study, _budget(study, simulator_name))


def _budget(study: CalibrationStudy, simulator_name: str) -> int:
    return study.all_simulators[simulator_name].runs or training_set.default_budget(len(study.space.all))


def _design(study: CalibrationStudy, runs: int) -> Floats:
    design = training_set.latin_hypercube if study.method == "paper" else training_set.nested_hypercube
    return design(runs, len(study.space.all), study.seed)
