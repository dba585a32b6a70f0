"""Set new specimens against the bands and the predicted distribution, and accept or reject the model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import betabinom

from iuq_core.arrays import Flags, Floats
from iuq_core.dataset import Dataset, Experiment
from iuq_core.prediction.outlook import Outlook
from iuq_core.prediction.support import SupportedModel
from iuq_core.progress import Progress, silent
from iuq_core.propagation_bounds.bands import Band, band_of
from iuq_core.propagation_bounds.coverage import coverage
from iuq_core.validation.area import Area, area_metric
from iuq_core.validation.strangers import Belonging, belonging

SAMPLES = 2000
TESTS = 3
"""For each channel: the pointwise band, the whole-curve band and the area."""


@dataclass(frozen=True)
class ChannelVerdict:
    """One channel of one new experiment. `inside` and `whole` have an entry for each of its specimens."""

    band: Band
    """For the new specimens' conditions."""
    present: Flags
    """Whether the specimen has a sample of this channel."""
    inside: Floats
    """The share of its samples in the pointwise band."""
    whole: Flags
    """Whether all of them are in the whole-curve band."""
    most_outside: int
    """The specimens' worth of misses that chance explains, in either band."""
    area: Area

    @property
    def faults(self) -> tuple[str, ...]:
        found = {
            "pointwise_band": np.sum(1 - self.inside) > self.most_outside + 0.5,
            "curve_band": np.sum(~self.whole) > self.most_outside,
            "area": self.area.least > self.area.allowed,
        }
        return tuple(name for name, failed in found.items() if failed)


@dataclass(frozen=True)
class Validation:
    channels: tuple[ChannelVerdict, ...]
    belonging: Belonging

    @property
    def accepted(self) -> bool:
        return not any(each.faults for each in self.channels)


def validate(
    model: SupportedModel, dataset: Dataset, rng: np.random.Generator, progress: Progress = silent
) -> Validation:
    """A sound model is rejected with a chance of at most `1 - confidence`, which all the tests share.

    The model is tested as it stands: no allowance is added for conditions or channels that it was not calibrated on.
    """
    samples = np.stack([each.sample(SAMPLES, rng) for each in model.fits.distributions])
    pairs = [
        (each, name) for each in dataset.experiments for name, curves in each.channels.items() if len(curves.times)
    ]
    risk, channels = (1 - model.confidence) / (TESTS * len(pairs)), []
    for done, pair in enumerate(pairs):
        progress("testing channels", done, len(pairs))
        channels.append(_channel(model, *pair, samples, risk, rng))
    progress("testing channels", 1, 1)
    return Validation(tuple(channels), belonging(model, dataset, rng))


def _channel(
    model: SupportedModel, experiment: Experiment, channel: str, samples: Floats, risk: float, rng: np.random.Generator
) -> ChannelVerdict:
    known = Outlook.of(model, experiment.simulator, channel).discrepancies
    discrepancy = max(known, key=lambda each: (each.experiment == experiment.name, len(each.conditions)))
    curves, conditions = experiment.channels[channel], model.space.conditions.to_unit(experiment.conditions)
    band = replace(band_of(model, discrepancy, samples, conditions, rng), experiment=experiment.name)
    found, present = coverage(band, curves), np.diff(curves.starts) > 0
    # A band holds its level on average over calibrations, and one from n specimens misses it by about 1 / sqrt(n).
    known_specimens = len(discrepancy.conditions) + 1
    misses = betabinom(present.sum(), (1 - model.confidence) * known_specimens, model.confidence * known_specimens)
    most = int(misses.isf(risk))
    return ChannelVerdict(
        band,
        present,
        found.pointwise,
        found.whole,
        most,
        area_metric(model, discrepancy, curves, conditions, risk, rng),
    )
