"""How far above its minimum the total cost may lie at the true epistemic point."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.comparison import Comparison
from iuq_core.fitting.joint import Reduced, retrieve
from iuq_core.fitting.least_squares import Solutions
from iuq_core.plausibility_grid.error_shapes import error_shapes
from iuq_core.plausibility_grid.influence import Influence
from iuq_core.plausibility_grid.model_error import ModelError, model_error

NEAR = 0.1
"""An input whose half-width is under this share of its range is judged by first-order theory."""
SAFETY = 1.9
"""Real model errors are not of the dictionary's shapes, so its bounds on a shift are widened by this factor."""
MOMENT_SHARE = 0.35
"""The part of such a bound that an aleatory moment needs: its interval also spans all points and sampling error."""
LEAST_RATIO = 0.6
"""Whatever its shape, model error is taken to hide at least this multiple of the misfit that it shows."""
CAUTIOUS_RATIO, AFFORDABLE = 40.0, 0.045
"""A larger multiple is allowed for as long as it costs no more than this share of the range on either side."""
FAINT_RATIO = 2.0
"""So is this multiple of a misfit just too faint to be seen."""


@dataclass(frozen=True)
class Allowance:
    """Radii, in the square root of the total cost. Arrays have an entry for each epistemic input unless it says not.

    A value of one input is plausible while the cost, minimised over all else, is within `radius` squared of the least.
    """

    noise: Floats
    model: Floats
    """(2, epistemic): for lowering each input and for raising it. The radii that include it have this shape too."""
    surrogate: Floats
    bias: Floats
    reach: Floats
    """The half-width, in unit coordinates, that a radius of one gives to first order."""
    surrogate_norm: float
    visible_error: float
    mean_shift: Floats
    """For each aleatory input, how far model and surrogate error may have moved its mean, in unit coordinates."""
    sd_shift: Floats
    spare_samples: float
    """The samples beyond those that the specimens' own inputs can take up."""
    reached: bool
    """False where the model comes near no channel, so that its best fit says nothing of the inputs."""
    wander: Floats
    """The share of the misfit beyond noise that would go if each specimen had its own value of the input."""

    @property
    def judged(self) -> bool:
        """Whether anything is left of the curves to judge the epistemic inputs by."""
        return self.reached and self.spare_samples >= 1

    @property
    def radius(self) -> Floats:
        """Far from the best fit the surrogates' error may have any direction, so there its whole norm counts."""
        whole = self._radius(self.surrogate_norm)
        return np.where(whole * self.reach < NEAR, self._radius(self.surrogate), whole)

    @property
    def exact_radius(self) -> Floats:
        """What the radius would be with a perfect surrogate."""
        return self._radius(0.0)

    @property
    def far_radius(self) -> float:
        """The radius within which a separate solution is plausible."""
        return float(self._radius(2 * self.surrogate_norm).max(initial=0.0))

    def _radius(self, surrogate: Floats | float) -> Floats:
        radius = np.sqrt(self.noise**2 + self.model**2 + surrogate**2) + self.bias
        return radius if self.judged else np.full_like(radius, np.inf)


def allowance(
    comparison: Comparison,
    judges: Integers,
    state: Solutions,
    confidence: float,
    least_model_error: float,
    rng: np.random.Generator,
) -> Allowance:
    """The allowance at the best fit `state` of the specimens `judges`."""
    influence, shared = Influence.at(comparison, judges, state), comparison.epistemic
    spare = float(np.sum((comparison.samples[judges] - comparison.aleatory).clip(0))) - shared
    found, tail = model_error(error_shapes(influence)), (1 - confidence) / 2
    shifts = SAFETY * np.stack([found.quantile(1 - tail), -found.quantile(tail)]).clip(0)
    unseen = least_model_error * np.sqrt(
        sum(np.sum(block.roots[np.isin(block.specimens, judges)] ** 2) * block.scale**2 for block in comparison.blocks)
    )
    surrogate, norm = influence.of_surrogate_error()
    mimicked = unseen * np.sqrt(np.sum(influence.directions * (state.curvature @ influence.directions), (0, 1)).clip(0))
    moved = np.hypot(np.maximum(MOMENT_SHARE * shifts.max(axis=0), mimicked), surrogate)
    reached = any(block.informative and not block.noise.hopeless(block.scale) for block in comparison.blocks)
    mean_shift, sd_shift = np.split(moved[shared:] if reached else np.ones(2 * comparison.aleatory), 2)
    return Allowance(
        noise=_noise_radius(influence, confidence, spare),
        model=np.maximum(_model_radius(found, shifts[:, :shared], influence.reach, confidence), unseen),
        surrogate=np.minimum(surrogate[:shared], norm),
        bias=_bias(influence, rng),
        reach=influence.reach,
        surrogate_norm=norm,
        visible_error=found.visible,
        mean_shift=mean_shift,
        sd_shift=sd_shift,
        spare_samples=spare,
        reached=reached,
        wander=_wander(influence),
    )


def _model_radius(found: ModelError, shifts: Floats, reach: Floats, confidence: float) -> Floats:
    """The side to which the misfit's shape points gets its whole shift (2, epistemic), and the other half of that.

    The constants were set at a confidence of 95%, and scale as a normal quantile does.
    """
    level = ndtri((1 + confidence) / 2) / ndtri(0.975)
    shaped = np.hypot(np.maximum(shifts, shifts.max(axis=0) / 2), level * LEAST_RATIO * found.visible)
    cautious = np.hypot(CAUTIOUS_RATIO * found.certain, FAINT_RATIO * found.faintest)
    return np.maximum(shaped, level * np.minimum(cautious, AFFORDABLE / reach))


def _noise_radius(influence: Influence, confidence: float, spare: float) -> Floats:
    """The larger of two intervals, both simultaneous over the inputs.

    One is for white noise. The other comes from how the specimens' pulls on each input scatter, which holds for noise
    of any kind, and has as many degrees of freedom as there are specimens that carry weight.
    """
    shared, state = influence.comparison.epistemic, influence.state
    level = (1 + confidence ** (1 / max(shared, 1))) / 2
    directions = influence.directions[..., :shared]
    pulls = (state.gradient[:, None] @ directions)[:, 0]
    shares = np.sum(directions * (state.curvature @ directions), axis=1).clip(1e-30)
    shares /= shares.sum(axis=0)
    pulls -= shares * pulls.sum(axis=0)
    scatter = np.sqrt(np.sum(pulls**2 / (1 - shares).clip(0.1), axis=0))
    freedom = np.maximum(1 / np.sum(shares**2, axis=0) - 1, 2.0)
    return np.maximum(stdtrit(max(spare, 1.0), level), stdtrit(freedom, level) * scatter)


def _wander(influence: Influence) -> Floats:
    """It is zero unless the misfit clearly exceeds what noise and the surrogates explain."""
    comparison, judges, state = influence.comparison, influence.judges, influence.state
    innocent = [
        block.roots**2 * (block.noise_variance / block.bins.counts.clip(1) + 4 * block.surrogate.rms_error**2)
        for block in comparison.blocks
    ]
    excess = state.cost.sum() - comparison.by_specimen([each.sum(axis=1) for each in innocent])[judges].sum()
    reduced = Reduced.of(state, comparison.aleatory, bounded=False)
    gains = reduced.gradient**2 / (np.diagonal(reduced.curvature, axis1=1, axis2=2).clip(0) + 10)
    return np.minimum(gains.sum(axis=0) / max(excess, 1.0), 1.0) * (excess > max(0.2 * state.cost.sum(), len(judges)))


def _bias(influence: Influence, rng: np.random.Generator, pairs: int = 2) -> Floats:
    """Fitting each specimen's own inputs to its noise biases e, and more specimens do not help (Neyman and Scott).

    The bias is the mean pull on e of data made from the best fit, with the noise added and then subtracted.
    """
    comparison, judges, state = influence.comparison, influence.judges, influence.state
    if not comparison.epistemic:
        return np.zeros(0)
    unknowns = np.full((len(comparison), state.rows.shape[1]), 0.5)
    unknowns[judges] = state.rows
    blocks, pull = comparison.blocks, np.zeros(comparison.epistemic)
    modelled = [block.bins.modelled(comparison.coordinates(block, unknowns)) for block in blocks]
    for _ in range(pairs):
        sds = [np.sqrt(block.noise_variance / block.bins.counts.clip(1)) for block in blocks]
        noises = [sd * rng.standard_normal(sd.shape) for sd in sds]
        for sign in (1, -1):
            made = (
                replace(block, bins=block.bins.with_values(values + sign * noise))
                for block, values, noise in zip(blocks, modelled, noises, strict=True)
            )
            refitted = retrieve(replace(comparison, blocks=tuple(made)), judges, state.rows[None], 8)
            pull += Reduced.of(refitted, comparison.aleatory).gradient.sum(axis=(0, 1)) / (2 * pairs)
    return np.abs(pull @ influence.inverse) / influence.reach


def relative_plausibility(excess: Floats, radius: Floats | float, confidence: float) -> Floats:
    """Plausibility from the cost's excess: the relative density of a Gaussian whose interval ends at the radius."""
    return np.exp(-0.5 * ndtri((1 + confidence) / 2) ** 2 * np.maximum(excess, 0.0) / radius**2)
