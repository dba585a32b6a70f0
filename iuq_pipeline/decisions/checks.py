"""Whether a failure probability, a design, a prediction or a validation can be relied on."""

from dataclasses import replace

import numpy as np

from iuq_core.best_design import BestDesign
from iuq_core.check import Check
from iuq_core.failure_probability.bounds import FailureProbabilities
from iuq_core.failure_probability.confirmation import FEWEST_RUNS
from iuq_core.prediction.prediction import Prediction
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.wording import counted, listed

MOST_SURROGATE_ERROR = 0.25
"""As a share of the scatter between specimens."""
_HARMLESS_SHARE = 0.002
_ALLOWANCE = "An allowance for unseen model error widens the bounds there, but only a measurement can vouch for them."


def limits_confirmed(found: FailureProbabilities, cure: str) -> Check:
    """`cure` says how to get more runs."""
    faults = []
    for each in found.violations:
        name, runs = f"`{each.requirement.name}`", each.confirmation
        error, good = max(runs.down, runs.up), int(np.isfinite(runs.errors).sum())
        if (undecided := min(each.exceedance.undecided, 1.0)) > _HARMLESS_SHARE:
            faults.append(
                f"For {name}, the simulator fails or stops short for about {undecided:.1%} of the specimens, and the "
                "bounds are wider by that share. Mend it, or give a `window` that its curves reach."
            )
        elif good < FEWEST_RUNS:
            faults.append(
                f"{name} was confirmed by {counted(good, 'real run')}, too few to measure the surrogate's error near "
                f"its limit. The error seen in earlier tests stands in. {cure}"
            )
        elif error > MOST_SURROGATE_ERROR * each.scatter + 1e-9 * abs(each.requirement.limit) and error > 0:
            faults.append(
                f"Near the limit of {name} the surrogate errs by up to {error:.3g}, where specimens scatter by "
                f"{each.scatter:.3g}. The bounds are widened for that. {cure}"
            )
    runs_made = sum(len(each.confirmation.errors) for each in found.violations)
    passed = f"{counted(runs_made, 'real run')} confirm the surrogates near the requirements' limits."
    return Check("limits_confirmed", not faults, " ".join(faults) or passed)


def more_runs(study: CalibrationStudy, advice: str) -> str:
    """The advice, unless some requirement's simulator cannot be run from here."""
    if any(study.all_simulators[study.simulator_of(each)].elsewhere for each in study.requirements):
        return "A simulator that runs elsewhere cannot be asked for runs: check some near the limit yourself."
    return advice


def requirements_measured(found: FailureProbabilities) -> Check:
    caveats = {each.requirement.name: each.caveat for each in found.violations}
    return _carried_over(
        "requirements_measured", caveats, "The measurements cover all that the requirements ask about."
    )


def design_confirmed(found: BestDesign, study: CalibrationStudy) -> Check:
    check = limits_confirmed(found.failure, more_runs(study, "Raise `design.runs`, or narrow the variables' bounds."))
    return replace(check, name="design_confirmed", message=f"At the best design: {check.message}")


def discrepancy_carries_over(found: Prediction) -> Check:
    caveats = {each.band.channel: each.caveat for each in found.channels}
    return _carried_over(
        "discrepancy_carries_over", caveats, "The learned discrepancy holds for all that is predicted."
    )


def surrogates_tested(found: Prediction, runs: dict[str, int]) -> Check:
    """`runs` are those made of each simulator that could be run."""
    untested = [each.band.channel for each in found.channels if each.simulator not in runs]
    poor = [each.band.channel for each in found.channels if each.surrogate_error > MOST_SURROGATE_ERROR * each.scatter]
    faults = [
        f"The simulator of {listed(untested)} runs elsewhere, so its surrogate was not tested here. The error seen in "
        "the calibration stands in." * bool(untested),
        f"The surrogate of {listed(poor)} errs by over {MOST_SURROGATE_ERROR:.0%} of the scatter between specimens. "
        "The bands are widened for that. Raise --runs." * bool(poor),
    ]
    passed = f"The surrogates' error under these conditions was measured in {counted(sum(runs.values()), 'real run')}."
    return Check("surrogates_tested", not any(faults), " ".join(filter(None, faults)) or passed)


def _carried_over(name: str, caveats: dict[str, str], passed: str) -> Check:
    faults = [
        f"The learned discrepancy does not carry over to "
        f"{listed(key for key in caveats if caveats[key] == reason)}: {reason}."
        for reason in dict.fromkeys(filter(None, caveats.values()))
    ]
    return Check(name, not faults, " ".join([*faults, _ALLOWANCE]) if faults else passed)
