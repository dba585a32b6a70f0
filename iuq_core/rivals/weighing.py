"""Weigh the rivals by how they predict held-out specimens, and say which of them remain credible."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.assessment.weights import averaging_weights, stacking_weights
from iuq_core.rivals.held_out import held_out
from iuq_core.rivals.rival import Rival
from iuq_core.rivals.spectra import Spectra, spectra_of

FOLDS = 10
FEWEST_SPECIMENS = 5
MOST_SPECIMENS = 500
"""Of one experiment. More would hardly change a verdict."""
MOST_SAY = 8.0
"""No specimen counts for more than this in the log of the odds, so that a few strange ones cannot decide."""
MARGIN = 0.25
"""The log density, for each specimen, that the scoring's own approximations may cost a rival."""
WRONG_ALIKE = 2.0
"""Where the leader itself needs a correction, a rival that needs up to this many times as much stays credible."""
STACKED = 0.25
"""A rival stays credible if the best mixture gives it this share."""
HARMLESS = 0.002
"""A correction, over a channel's scale, that is too small to speak of."""
_RESAMPLES = 200

Verdict = Literal["leads", "unjudged", "close", "surrogate", "complements", "wrong_alike", "ruled_out"]


@dataclass(frozen=True)
class Standing:
    """How one rival has done. The last three figures are RMS values over each channel's scale."""

    verdict: Verdict
    weight: float
    """Its probability, if one of the rivals is right."""
    stacking_weight: float
    """Its share in the mixture that predicts best."""
    shortfall: float
    """The median, over the specimens, of the leader's log density less its own."""
    misfit: float
    correction: float
    surrogate_error: float

    @property
    def credible(self) -> bool:
        return self.verdict != "ruled_out"


@dataclass(frozen=True)
class Weighing:
    standings: dict[str, Standing]
    """The leader comes first, and the others by their weights."""
    specimens: Integers
    """Those that were scored."""
    log_densities: dict[str, Floats]
    """Of each of them, less the leader's."""

    @property
    def credible(self) -> list[str]:
        return [name for name, standing in self.standings.items() if standing.credible]

    @property
    def none_is_right(self) -> bool:
        """Whether even the leader needs a correction that its surrogate's error does not explain."""
        leader = next(iter(self.standings.values()))
        return leader.correction > max(2 * leader.surrogate_error, HARMLESS)


def weigh(
    rivals: Mapping[str, Rival], priors: Mapping[str, float], confidence: float, rng: np.random.Generator
) -> Weighing:
    """Score every rival on the same specimens: all but those that every rival has set aside.

    The weights are averaged over Bayesian bootstrap samples of the specimens, since the scores are a sample too.
    """
    names, each = list(rivals), list(rivals.values())
    specimens, prior = _scored(each), np.array([priors[name] for name in names])
    count, corrections = len(specimens), np.array([rival.correction for rival in each])
    logs, excused = _scores(each, specimens) if count >= FEWEST_SPECIMENS else np.zeros((2, count, len(each)))
    capped = _tempered(logs)
    worths = count * rng.dirichlet(np.ones(count), _RESAMPLES)
    weights = np.mean([averaging_weights(capped, prior, worth) for worth in worths], axis=0)
    stacking, order = stacking_weights(capped), np.lexsort([-np.median(logs, axis=0), -weights.round(6)])
    leader, risk = order[0], (1 - confidence) / (2 * (len(each) - 1))

    def verdict(rival: int) -> Verdict:
        behind = logs[:, leader] - logs[:, rival]
        if count < FEWEST_SPECIMENS:
            return "unjudged"
        if rival == leader:
            return "leads"
        if weights[rival] > risk or not _surely_positive(behind, risk):
            return "close"
        if not _surely_positive(np.maximum(behind - excused[:, rival], np.minimum(behind, 0.0)), risk):
            return "surrogate"
        if stacking[rival] >= STACKED:
            return "complements"
        alike = corrections[leader] > 0 and corrections[rival] <= WRONG_ALIKE * corrections[leader]
        return "wrong_alike" if alike else "ruled_out"

    apart = logs - logs[:, [leader]]
    misfits, errors = zip(*((one.misfit, one.surrogate_error) for one in each), strict=True)
    figures = np.array([weights, stacking, 0.0 - np.median(apart, axis=0), misfits, corrections, errors])
    return Weighing(
        {names[rival]: Standing(verdict(rival), *figures[:, rival].tolist()) for rival in order},
        specimens,
        {names[rival]: apart[:, rival] for rival in order},
    )


def _scored(rivals: list[Rival]) -> Integers:
    """In order of experiment and name, so that the order in which they were listed has no say in the folds."""
    found = rivals[0].retrievals
    order = np.lexsort([np.array(found.specimens), found.experiment_of])
    order = order[~np.all([rival.retrievals.outliers for rival in rivals], axis=0)[order]]
    groups = (order[found.experiment_of[order] == number] for number in range(len(found.experiments)))
    return np.concatenate([group[:: 1 + (len(group) - 1) // MOST_SPECIMENS or 1] for group in groups])


def _scores(rivals: list[Rival], specimens: Integers) -> tuple[Floats, Floats]:
    """The held-out log densities (n, rivals), and how much of each a rival may have lost through its surrogate."""
    spectra, folds = spectra_of(rivals, specimens), np.arange(len(specimens)) % FOLDS
    scores = [
        held_out(own, one.unknowns[specimens], one.comparison.aleatory, folds, ~one.retrievals.outliers[specimens])
        for one, own in zip(rivals, spectra, strict=True)
    ]
    least = np.min([each.variances for each in scores], axis=0)
    excused = [
        _lost_to_surrogate(own, score.variances, least, rival.retrievals.untrusted[specimens])
        for rival, own, score in zip(rivals, spectra, scores, strict=True)
    ]
    return np.column_stack([each.log_densities for each in scores]), np.column_stack(excused)


def _lost_to_surrogate(spectra: Spectra, variances: Floats, least: Floats, untrusted: Flags) -> Floats:
    """What each specimen would gain without twice the surrogate's error, but with no less variance than the `least`
    of any rival. Where the simulator fails, the surrogate says nothing of it."""
    error = spectra.surrogate.sum(axis=0) / spectra.terms.sum(axis=0).clip(1)
    return np.where(untrusted, np.inf, spectra.terms @ np.log(variances / np.maximum(variances - 4 * error, least)) / 2)


def _tempered(logs: Floats) -> Floats:
    """Limit each specimen's say, and forgive most of a mean gap that is within the margin. The order is kept."""
    capped = np.logaddexp(logs - logs.max(axis=1, keepdims=True), -MOST_SAY)
    gaps = capped.mean(axis=0).max() - capped.mean(axis=0)
    return capped + gaps / (1 + (gaps / MARGIN) ** 2)


def _surely_positive(differences: Floats, risk: float) -> bool:
    """Student's one-sided test of whether the specimens' differences exceed the margin on average."""
    capped, count = differences.clip(-MOST_SAY, MOST_SAY), len(differences)
    return bool(capped.mean() - MARGIN > stdtrit(count - 1, 1 - risk) * capped.std(ddof=1) / np.sqrt(count))
