"""Bands and failure probabilities under new conditions or by another simulator, from a finished calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.failure_probability.bounds import MOST_RUNS, FailureProbabilities, failure_probabilities
from iuq_core.failure_probability.requirement import Requirement
from iuq_core.prediction.local_emulator import LocalEmulator, likely_rows
from iuq_core.prediction.outlook import Outlook, conditions_met
from iuq_core.prediction.runner import Runner
from iuq_core.prediction.support import SupportedModel
from iuq_core.progress import Progress, silent
from iuq_core.propagation_bounds.bands import Band, band_of
from iuq_core.surrogates.emulator import Emulator

TRIAL_RUNS = 20
"""They show whether the calibration's surrogate still serves."""
CLOSE_ENOUGH = 0.01
"""It does if its error is this share of the scatter between specimens."""
SAMPLES = 2000


@dataclass(frozen=True)
class ChannelPrediction:
    simulator: str
    band: Band
    caveat: str
    """Why the learned discrepancy does not carry over, if it does not."""
    unseen_error: float
    """By how much the bands are widened where it does not."""
    surrogate_error: float
    scatter: float
    """The RMS of the curves about their mean."""


@dataclass(frozen=True)
class Prediction:
    channels: tuple[ChannelPrediction, ...]
    failure: FailureProbabilities | None


def predict(
    model: SupportedModel,
    channels: Mapping[str, tuple[str, ...]],
    fixed: Mapping[str, float],
    requirements: Sequence[Requirement],
    runners: Mapping[str, Runner],
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Prediction:
    """Predict the `channels` of each simulator, with the `fixed` conditions in place of the tested ones.

    A simulator under a name that the model knows is taken to be the one that was calibrated. Each that has a runner
    gets its surrogates tested where the prediction lies, and replaced if they err there.
    """
    requirements = [replace(each, conditions=dict(fixed) | each.conditions) for each in requirements]
    emulators = dict(model.emulators)
    for simulator, runner in runners.items():
        own = [each for each in requirements if each.simulator == simulator]
        wanted = [(name, fixed) for name in channels[simulator]] + [(each.channel, each.conditions) for each in own]
        conditions = [conditions_met(model, simulator, *each) for each in wanted]
        kept = min(MOST_RUNS * len(own), runner.left // 5)
        emulators[simulator] = _emulator(model, simulator, channels[simulator], conditions, runner, kept, rng)
    model, found = replace(model, emulators=emulators), []
    samples = np.stack([each.sample(SAMPLES, rng) for each in model.fits.distributions])
    for done, (simulator, channel) in enumerate(pairs := [(key, name) for key in channels for name in channels[key]]):
        progress("propagating", done, len(pairs))
        found.append(_channel(Outlook.of(model, simulator, channel, fixed), samples, rng))
    failure = failure_probabilities(model, requirements, runners, rng, progress) if requirements else None
    return Prediction(tuple(found), failure)


def same_times(emulator: Emulator | None, times: Floats) -> Emulator | None:
    """The emulator, if it gives its curves at these times."""
    alike = emulator and all(np.array_equal(each.basis.times, times) for each in emulator.channels.values())
    return emulator if alike else None


def _emulator(
    model: SupportedModel,
    simulator: str,
    channels: tuple[str, ...],
    conditions: Sequence[Floats],
    runner: Runner,
    kept: int,
    rng: np.random.Generator,
) -> Emulator:
    def rows(count: int) -> Floats:
        picked = [each[rng.integers(len(each))] for each in (conditions[at % len(conditions)] for at in range(count))]
        return likely_rows(model, np.array(picked), rng)

    local = LocalEmulator(runner, channels, same_times(model.emulators.get(simulator), runner.times))
    if local.earlier and local.earlier.channels.keys() >= set(channels) and runner.left - kept >= 2 * TRIAL_RUNS:
        local.run(trial := rows(TRIAL_RUNS))
        if not runner.failed:
            tested = local.emulator(rng, refit=False)
            if all(each.rms_error <= CLOSE_ENOUGH * _scatter(each.curves(trial)) for each in tested.channels.values()):
                return tested
    local.run(rows(runner.left - kept))
    return local.emulator(rng)


def _scatter(curves: Floats) -> float:
    return float(np.sqrt(curves.var(axis=0).mean()))


def _channel(outlook: Outlook, samples: Floats, rng: np.random.Generator) -> ChannelPrediction:
    """The union of the bands by each experiment's discrepancy, widened where that does not hold."""
    model, surrogate, times = outlook.model, outlook.surrogate, outlook.surrogate.basis.times
    rows = model.rows(0, samples[0, :100], outlook.conditions)
    curves, bias = surrogate.curves(rows), np.zeros(len(times))
    for column, shift in enumerate(model.mean_shift):
        moved = rows.copy()
        moved[:, column] += np.where(rows[:, column].mean() > 0.5, -1, 1) * min(shift, 0.5)
        bias = np.hypot(bias, (surrogate.curves(moved) - curves).mean(axis=0))
    bands = []
    for number in np.unique(outlook.owner):
        band = band_of(model, outlook.discrepancies[number], samples, outlook.conditions[outlook.owner == number], rng)
        room = np.maximum(outlook.novelty[outlook.owner == number].max(), outlook.lateness(times)[number])
        room = room * (outlook.unseen_error + bias)
        lows, highs = (band.lower, band.curve_lower, band.minimum), (band.upper, band.curve_upper, band.maximum)
        bands.append((band, np.array(lows) - room, np.array(highs) + room))
    lower, curve_lower, minimum = np.min([lows for _, lows, _ in bands], axis=0)
    upper, curve_upper, maximum = np.max([highs for _, _, highs in bands], axis=0)
    mean = np.average(
        [band.mean for band, *_ in bands], axis=0, weights=np.unique(outlook.owner, return_counts=True)[1]
    )
    failing = max(band.failing_share for band, *_ in bands)
    band = Band(
        "prediction", outlook.channel, times, lower, upper, curve_lower, curve_upper, minimum, maximum, mean, failing
    )
    return ChannelPrediction(
        outlook.simulator, band, outlook.caveat(times), outlook.unseen_error, surrogate.rms_error, _scatter(curves)
    )
