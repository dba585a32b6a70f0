"""One channel under given conditions: which learned discrepancy applies, and where none does."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from iuq_core.arrays import Floats, Integers
from iuq_core.discrepancy_nets.discrepancy import ChannelDiscrepancy
from iuq_core.prediction.support import SupportedModel
from iuq_core.surrogates.emulator import ChannelSurrogate

UNSEEN_ERROR = 3.0
"""Where nothing was measured, the model may be off by this multiple of the misfit that it shows elsewhere. The fit
takes up most of a model's error, so the misfit is the smaller part."""
FADING = 0.1
"""The share of a condition's range, or of the measured span of time, over which a discrepancy ceases to hold."""


@dataclass(frozen=True)
class _HeldDiscrepancy(ChannelDiscrepancy):
    """Its nets never extrapolate: past the tested conditions they give what they gave at the last."""

    def terms(self, point: int, rows: Floats, member: int | None = None) -> Floats:
        own, tested = rows.shape[1] - self.conditions.shape[1], self.conditions
        held = np.hstack([rows[:, :own], rows[:, own:].clip(tested.min(axis=0), tested.max(axis=0))])
        return super().terms(point, held, member)


@dataclass(frozen=True, eq=False)
class Outlook:
    """A new specimen meets one row of `conditions` (k, conditions), each as likely as the others."""

    model: SupportedModel
    simulator: str
    channel: str
    conditions: Floats
    discrepancies: tuple[ChannelDiscrepancy, ...]
    """Of the experiments that measured the channel. Where none did, one that is zero."""
    owner: Integers
    """For each row of conditions, the discrepancy that applies."""
    novelty: Floats
    """For each row, from 0 where such conditions were tested to 1 where the discrepancy says nothing."""
    measured: bool

    @classmethod
    def of(cls, model: SupportedModel, simulator: str, channel: str, fixed: Mapping[str, float] | None = None) -> Self:
        """The conditions are those of the tested specimens, but for the `fixed` ones, in the user's units."""
        sources = _sources(model, simulator, channel)
        own = sources if (sources[0].simulator, sources[0].channel) == (simulator, channel) else []
        tested, conditions = (conditions_met(model, simulator, channel, each) for each in ({}, fixed or {}))
        owner = np.repeat(np.arange(len(sources)), [len(each.conditions) for each in sources])
        novelty = np.zeros(len(tested))
        if fixed:
            tree = KDTree(tested)
            distance, nearest = tree.query(conditions)
            spacing = np.quantile(tree.query(tested, 2)[0][:, 1].clip(max=FADING), 0.9)
            novelty = np.clip((distance - spacing) / FADING, 0.0, 1.0)
            owner = np.where(np.linalg.norm(conditions - tested, axis=1) <= distance + 1e-9, owner, owner[nearest])
        if not own:
            nothing = _nothing(sources[0], simulator, channel, model.emulators[simulator].channels[channel])
            return cls(model, simulator, channel, conditions, (nothing,), 0 * owner, np.ones(len(owner)), False)
        held = (_HeldDiscrepancy(**{each.name: getattr(one, each.name) for each in fields(one)}) for one in own)
        return cls(model, simulator, channel, conditions, tuple(held), owner, novelty, True)

    @property
    def surrogate(self) -> ChannelSurrogate:
        return self.model.emulators[self.simulator].channels[self.channel]

    @cached_property
    def unseen_error(self) -> float:
        """The model error to allow for where no discrepancy holds, in the channel's units."""
        if self.measured:
            return UNSEEN_ERROR * max(each.misfit * each.scale for each in self.discrepancies)
        rows = self.model.rows(0, self.model.retrieved[0, :50], self.conditions)
        scale = float(self.surrogate.curves(rows).std())
        return UNSEEN_ERROR * scale * max(each.misfit for each in self.model.discrepancies)

    @property
    def borrowed(self) -> float:
        """The share of the specimens whose inputs were retrieved without this channel, and so with another bias."""
        own = {each.experiment for each in self.discrepancies if self.measured}
        return float(self.model.counts @ [name not in own for name in self.model.experiments] / self.model.counts.sum())

    def lateness(self, times: Floats) -> Floats:
        """As `novelty`, for each discrepancy at each of the times (discrepancies, times)."""
        rows = []
        for each in self.discrepancies:
            # A discrepancy's times are the middles of its cells, so the measurements reach a little farther.
            steps = np.diff(each.times) if len(each.times) > 1 else np.zeros(1)
            outside = np.maximum(each.times[0] - steps[0] - times, times - each.times[-1] - steps[-1])
            rows.append(np.clip(outside / (FADING * np.ptp(each.times) + 1e-300), 0.0, 1.0))
        return np.array(rows)

    def caveat(self, times: Floats) -> str:
        """Why the learned discrepancy does not carry over to all these times, or nothing if it does."""
        if not self.measured:
            return "this simulator's channel was never compared with measurements"
        reasons = []
        if self.novelty.mean() > 0.05:
            reasons.append("no specimen was tested under such conditions")
        if self.lateness(times)[np.unique(self.owner)].max() > 0.05:
            start, stop = (end(each.times[at] for each in self.discrepancies) for end, at in ((max, 0), (min, -1)))
            reasons.append(f"it was learned only at times from {start:.3g} to {stop:.3g}")
        return " and ".join(reasons)


def conditions_met(model: SupportedModel, simulator: str, channel: str, fixed: Mapping[str, float]) -> Floats:
    """The conditions of the specimens that stand for a channel, with the `fixed` ones replaced."""
    box, tested = model.space.conditions, np.vstack([each.conditions for each in _sources(model, simulator, channel)])
    given = box.to_unit(np.array([fixed.get(name, low) for name, low in zip(box.names, box.lower, strict=True)]))
    return np.where([name in fixed for name in box.names], given, tested)


def _sources(model: SupportedModel, simulator: str, channel: str) -> list[ChannelDiscrepancy]:
    """The channel's discrepancies or, if it has none, one of each experiment."""
    own = [each for each in model.discrepancies if (each.simulator, each.channel) == (simulator, channel)]
    return own or list({each.experiment: each for each in model.discrepancies}.values())


def _nothing(like: ChannelDiscrepancy, simulator: str, channel: str, surrogate: ChannelSurrogate) -> ChannelDiscrepancy:
    """No discrepancy, leftover or noise."""
    return replace(
        like,
        simulator=simulator,
        channel=channel,
        nets=replace(like.nets, scale=0 * like.nets.scale),
        shapes=0 * like.shapes,
        leftover=0 * like.leftover,
        noise=replace(like.noise, variance=0 * like.noise.variance, floor=1.0),
        scale=surrogate.basis.scale,
    )
