"""Checks on how the specimens were matched."""

import numpy as np

from iuq_core.arrays import Flags
from iuq_core.check import Check
from iuq_core.inputs import InputSpace
from iuq_core.refined_surrogates.loop import RefinedSurrogates
from iuq_core.retrievals.retrieval import Retrievals
from iuq_pipeline.wording import counted, listed

UNREACHED = 0.1
"""The smooth misfit, over a channel's scale, past which a curve counts as not matched."""
PILE = 0.1
"""The share of specimens on one bound that is more than noise would put there."""
_ON_BOUND = 1e-3


def surrogate_error(refined: RefinedSurrogates, found: Retrievals) -> Check:
    """The surrogates should err by less than half the misfit, or else by too little to matter."""
    sizes = []
    for each in found.residuals:
        error = refined.emulators[found.simulator_of(each.experiment)].channels[each.channel].rms_error / each.scale
        misfit = float(np.median(each.misfit[0])) / each.scale
        sizes.append((error / max(0.5 * misfit, 0.002), error, misfit, each.channel))
    ratio, error, misfit, channel = max(sizes)
    where = (
        "in real runs at the retrieved inputs" if any(each.checked for each in refined.history) else "on its test runs"
    )
    finding = f"The surrogate of `{channel}` errs by {error:.2%} of its scale {where}; the misfit is {misfit:.2%}."
    if ratio <= 1:
        return Check("surrogate_error", True, f"{finding} No other channel comes nearer.")
    advice = "Raise `runs`, or narrow the inputs' bounds, for a sharper answer."
    return Check("surrogate_error", False, f"{finding} {advice}")


def curves_reached(found: Retrievals) -> Check:
    """A tenth of an experiment's curves, outliers aside, may keep a large misfit."""
    faults, worst = [], 0.0
    for each in found.residuals:
        sound = ~found.outliers[each.specimens] & (each.samples > 0)
        smooth = np.sqrt((each.misfit[0] ** 2 - each.noise.variance).clip(0))[sound] / each.scale
        smooth = np.minimum(smooth, 3 * np.sqrt(each.noise.smooth[sound]) / each.scale)
        if each.noise.hopeless(each.scale):
            smooth = each.misfit[0, sound] / each.scale
        worst = max(worst, float(np.median(smooth)) if sound.any() else 0.0)
        if np.sum(smooth > UNREACHED) > 0.1 * sound.sum():
            count = counted(int(np.sum(smooth > UNREACHED)), "curve")
            faults.append(
                f"{count} of `{each.channel}` in `{each.experiment}` (by up to {smooth.max():.0%} of its scale)"
            )
    if not faults:
        return Check(
            "curves_reached", True, f"The model matches the typical curve to {worst:.1%} of its scale, noise aside."
        )
    advice = (
        "Check the data's units and signs and the inputs' bounds, and look for physics that the simulator lacks. "
        "With the paper's method, too few features can be the cause."
    )
    return Check("curves_reached", False, f"No inputs within the bounds match {'; '.join(faults)}. {advice}")


def inside_bounds(found: Retrievals, space: InputSpace) -> Check:
    """At point 0, specimens should not pile or fit badly on a bound, nor a well-determined constant sit on one."""
    faults, inputs = [], found.inputs[0, ~found.outliers]
    errors = np.diagonal(found.estimates[0][~found.outliers].errors, axis1=1, axis2=2)
    misfit = found.misfit[0, ~found.outliers]
    strained = (misfit > max(1.5 * np.median(misfit), 0.002))[:, None]
    for side, word in enumerate(("lower", "upper")):
        held = (np.abs(inputs - side) < _ON_BOUND) & (errors < 0.15**2)
        for name, count, badly in zip(space.aleatory.names, held.sum(axis=0), np.sum(held & strained, 0), strict=True):
            if badly or count > max(PILE * len(inputs), 2):
                faults.append(f"{count} of {len(inputs)} specimens lie on the {word} bound of `{name}`")
        pinned = (np.abs(found.points[0] - side) < _ON_BOUND) & (np.ptp(found.points, axis=0) < 0.5)
        faults += [f"`{name}` fits best on its {word} bound" for name in np.array(space.epistemic.names)[pinned]]
    if not faults:
        return Check("inside_bounds", True, "No bound holds the fit back.")
    advice = (
        "The truth may lie beyond, where nothing here can reach. Widen the bounds, unless they are physical limits."
    )
    return Check("inside_bounds", False, f"{'; '.join(faults)}. {advice}")


def global_search(found: Retrievals) -> Check:
    improved = found.improved.sum(axis=0) > 0
    if not improved.any():
        return Check(
            "global_search", True, f"In {counted(found.searches, 'run')}, the genetic search found no better basin."
        )
    message = (
        f"The genetic search found a better basin for {_names(found, improved)}, so all specimens were fitted again "
        "from more starts. The misfit has several minima: raise `retrieval.generations`, or narrow the bounds."
    )
    return Check("global_search", False, message)


def outlying_specimens(found: Retrievals) -> Check:
    if not found.outliers.any():
        return Check("outlying_specimens", True, "No specimen was set aside.")
    message = (
        f"Set aside, because their misfit is far beyond the others': {_names(found, found.outliers)}. Look for a wrong "
        "sign, unit or sensor. If they are sound, the results do not cover specimens like them: widen the bounds."
    )
    return Check("outlying_specimens", False, message)


def trusted_region(found: Retrievals) -> Check:
    untrusted = found.untrusted & ~found.outliers
    if not untrusted.any():
        return Check("trusted_region", True, "No specimen lies where the simulator fails.")
    message = (
        f"These specimens lie where the simulator fails: {_names(found, untrusted)}. They do not narrow the box, and "
        "their inputs are extrapolated. Mend the simulator there."
    )
    return Check("trusted_region", False, message)


def _names(found: Retrievals, flags: Flags) -> str:
    """Specimens' names, with their experiment's where two share one."""
    repeated = len(set(found.specimens)) < len(found.specimens)
    names = (
        f"{found.experiments[found.experiment_of[each]]}/" * repeated + found.specimens[each]
        for each in np.flatnonzero(flags)
    )
    return listed(names, 30)
