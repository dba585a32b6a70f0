"""Checks on how much the data have said, and on whether the bands hold them."""

import numpy as np
from scipy.special import bdtrc

from iuq_core.check import Check
from iuq_core.dataset import Dataset
from iuq_core.inputs import Box
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.propagation_bounds.bands import Bounds
from iuq_core.propagation_bounds.coverage import coverage
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.sn_fits.fits import Fits
from iuq_pipeline.wording import counted, listed

UNIDENTIFIED = 0.4
"""The share of its range past which an epistemic input counts as not identified."""
WANDERING = 0.8
FEWEST_SPECIMENS = 20


def epistemic_identified(found: Plausibility, box: Box) -> Check:
    name, sides = "epistemic_identified", found.upper - found.lower
    if not len(box):
        return Check(name, True, "The study has no epistemic inputs.")
    if found.allowance and not found.allowance.reached:
        return Check(name, False, "The model comes near no curve, so the box is the whole range. See `curves_reached`.")
    if found.allowance and not found.allowance.judged:
        message = (
            "The aleatory inputs can take up every sample of every curve, so nothing is left to judge the epistemic "
            "inputs by, and the box is their whole range. Measure more samples or channels for each specimen."
        )
        return Check(name, False, message)
    wide = [f"`{each}` ({side:.0%})" for each, side in zip(box.names, sides, strict=True) if side > UNIDENTIFIED]
    pieces = f" The data fit {found.pieces} separate solutions, and the box holds them all." * (found.pieces > 1)
    if not wide and not pieces:
        return Check(name, True, f"Every epistemic input is narrowed to {sides.max():.1%} of its range or less.")
    finding = f"The data leave much of the range open for {', '.join(wide)}." * bool(wide)
    advice = "Measure such an input directly, or add an experiment or a channel that responds to it alone."
    return Check(name, False, f"{finding}{pieces} {advice}".strip())


def constants_shared(found: Plausibility, box: Box) -> Check:
    """Most of the misfit should not vanish when one epistemic input may differ between specimens."""
    wander = found.allowance.wander if found.allowance and found.allowance.judged else np.zeros(0)
    if wander.max(initial=0.0) < WANDERING:
        return Check("constants_shared", True, "No epistemic input was seen to differ between specimens.")
    message = (
        f"Letting `{box.names[wander.argmax()]}` differ between specimens would remove {wander.max():.0%} of the "
        "misfit, so it does not act as a constant, and its interval is one for its average. Move it to `[aleatory]`."
    )
    return Check("constants_shared", False, message)


def aleatory_identified(fits: Fits, box: Box) -> Check:
    hidden = np.array(box.names)[fits.moments.information < 0.2 * fits.specimens]
    if not len(hidden):
        return Check("aleatory_identified", True, "The curves tell the specimens apart in every aleatory input.")
    message = (
        f"The curves hardly tell the specimens apart in {listed(hidden)}: either it barely varies, or they barely "
        "respond to it. Go by the intervals of its mean and spread, and measure something that depends on it."
    )
    return Check("aleatory_identified", False, message)


def enough_specimens(fits: Fits, box: Box) -> Check:
    wanted, have = max(FEWEST_SPECIMENS, 3 * len(box)), counted(fits.specimens, "specimen")
    if fits.specimens >= wanted:
        return Check("enough_specimens", True, f"The distribution rests on {have}.")
    message = (
        f"The distribution rests on only {have}, too few to show its shape or tails. The intervals and bands are "
        f"widened for that. Measure at least {wanted}."
    )
    return Check("enough_specimens", False, message)


def inside_bands(bounds: Bounds, dataset: Dataset, found: Retrievals) -> Check:
    """More curves may leave a whole-curve band than its confidence allows only as often as chance explains."""
    experiments, faults, astray, total = {each.name: each for each in dataset.experiments}, [], 0, 0
    for band in bounds.bands:
        experiment = experiments[band.experiment]
        sound = ~found.outliers[found.experiment_of == found.experiments.index(band.experiment)]
        outside = ~coverage(band, experiment.channels[band.channel]).whole & sound
        astray, total = astray + int(outside.sum()), total + int(sound.sum())
        if outside.any() and bdtrc(outside.sum() - 1, sound.sum(), 1 - bounds.model.confidence) < 0.05:
            faults.append(f"`{band.channel}` of {listed(np.array(experiment.specimens)[outside], 8)}")
    if not faults:
        return Check(
            "inside_bands",
            True,
            f"{total - astray:,} of {counted(total, 'measured curve')} lie wholly inside their band.",
        )
    advice = "The bands understate the scatter. Look at those curves for spikes, or for a second kind of specimen."
    return Check("inside_bands", False, f"Too many curves leave the whole-curve band: {'; '.join(faults)}. {advice}")
