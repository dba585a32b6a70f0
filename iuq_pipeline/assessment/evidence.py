"""The step that combines interval estimates by evidence theory."""

from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from iuq_core.assessment.evidence import Evidence, combine, conflict
from iuq_core.check import Check
from iuq_pipeline.step import Context, Record
from iuq_pipeline.study.assessment import AssessmentStudy, EvidenceSettings


@dataclass(frozen=True)
class CombinedEvidence:
    """The sources, each alone and all together."""

    sources: dict[str, Evidence]
    combined: Evidence
    conflict: float
    pairs: list[tuple[str, str, float]]
    """Each two sources that conflict and by how much, the worst first."""

    @property
    def points(self) -> dict[str, float]:
        """The pignistic median, and the outermost 5% and 95% points that the evidence allows."""
        return {
            "median": self.combined.pignistic_median(),
            "q05": self.combined.quantile_bounds(0.05)[0],
            "q95": self.combined.quantile_bounds(0.95)[1],
        }

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(vars(self.combined)).sort_values("mass", ascending=False, kind="stable", ignore_index=True)


def compute(context: Context[AssessmentStudy]) -> CombinedEvidence:
    assert context.study.evidence
    return combine_all(context.study.evidence)


def record(context: Context[AssessmentStudy], result: CombinedEvidence) -> Record:
    assert context.study.evidence
    check = check_of(context.study.evidence, result)
    return Record(metrics=result.points | {"conflict": result.conflict}, checks=(check,), table=result.table)


def combine_all(settings: EvidenceSettings) -> CombinedEvidence:
    sources = {
        source.name: Evidence.of([(each.lower, each.upper, each.mass) for each in source.intervals], settings.range)
        for source in settings.sources
    }
    everyone = list(sources.values())
    pairs = [(one, other, conflict([sources[one], sources[other]])) for one, other in combinations(sources, 2)]
    worst_first = sorted((pair for pair in pairs if pair[2] > 0), key=lambda pair: -pair[2])
    return CombinedEvidence(sources, combine(everyone, settings.range, settings.rule), conflict(everyone), worst_first)


def check_of(settings: EvidenceSettings, result: CombinedEvidence) -> Check:
    if result.conflict <= 0.5:
        return Check("evidence conflict", True, f"The sources' conflict is {result.conflict:.3g}, of at most 1.")
    one, other, _ = result.pairs[0]
    effect = {
        "dempster": "Dempster's rule discards that mass, so the answer rests on the little on which they agree. "
        'Set `rule = "yager"`, or lower the masses of a doubtful source.',
        "yager": "Yager's rule counts that mass as ignorance. To narrow the answer, find out which source is wrong.",
    }[settings.rule]
    message = f"The sources' conflict is {result.conflict:.3g}, and greatest between `{one}` and `{other}`. {effect}"
    return Check("evidence conflict", False, message)
