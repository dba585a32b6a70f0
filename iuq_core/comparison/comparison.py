"""All specimens set against the surrogates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.comparison.bins import Bins, channel_scale
from iuq_core.comparison.block import Block
from iuq_core.comparison.noise import Noise, assumed_noise, estimate_noise
from iuq_core.dataset import Dataset
from iuq_core.errors import InputError
from iuq_core.inputs import InputSpace
from iuq_core.surrogates.emulator import Emulator
from iuq_core.tensors import array, tensor

_CHUNK = 1024


@dataclass(frozen=True, eq=False)
class Comparison:
    """Gives each specimen's cost, a weighted sum of squares, as a function of the unknown inputs.

    Specimens are numbered through the experiments in order. A row of unknowns holds the aleatory and then the epistemic
    inputs in unit coordinates; the specimen's own conditions are added here.
    """

    space: InputSpace
    dataset: Dataset
    emulators: Mapping[str, Emulator]
    blocks: tuple[Block, ...]

    @classmethod
    def of(cls, space: InputSpace, dataset: Dataset, emulators: Mapping[str, Emulator]) -> Self:
        """The comparison before any fit, which weighs each channel by its own scale."""
        blocks, first = [], 0
        for experiment in dataset.experiments:
            specimens = first + np.arange(len(experiment.specimens))
            first += len(specimens)
            for name, curves in sorted(experiment.channels.items()):
                surrogate = emulators[experiment.simulator].channels[name]
                bins, scale = Bins(curves, surrogate.basis), channel_scale(curves, surrogate.basis.scale)
                noise = assumed_noise(len(specimens), scale)
                blocks.append(Block(experiment.name, name, specimens, surrogate, bins, scale, noise, bins.values))
        if not any(block.informative for block in blocks):
            names = ", ".join(sorted({f"`{block.channel}`" for block in blocks}))
            raise InputError(f"No input changes the simulator's {names}, so the data say nothing about them.")
        return cls(space, dataset, emulators, tuple(blocks))

    def __len__(self) -> int:
        return len(self.experiment_of)

    @property
    def aleatory(self) -> int:
        return len(self.space.aleatory)

    @property
    def epistemic(self) -> int:
        return len(self.space.epistemic)

    @cached_property
    def experiment_of(self) -> Integers:
        sizes = [len(experiment.specimens) for experiment in self.dataset.experiments]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def simulator_of(self) -> Floats:
        return np.array([experiment.simulator for experiment in self.dataset.experiments])[self.experiment_of]

    @cached_property
    def conditions(self) -> Floats:
        """(specimens, conditions) in unit coordinates."""
        return self.space.conditions.to_unit(np.vstack([each.conditions for each in self.dataset.experiments]))

    @cached_property
    def samples(self) -> Floats:
        """How many informative samples each specimen has."""
        return self.by_specimen([block.bins.samples * block.informative for block in self.blocks])

    def by_specimen(self, parts: Sequence[Floats]) -> Floats:
        """Add up an array (the block's specimens, ...) for each block into one (all specimens, ...)."""
        total = np.zeros((len(self), *parts[0].shape[1:]))
        for block, part in zip(self.blocks, parts, strict=True):
            total[block.specimens] += part
        return total

    def inputs(self, specimens: Integers, unknowns: Floats) -> Floats:
        """The simulator's rows (..., n, inputs) for unknowns (..., n, unknowns) of n specimens."""
        conditions = self.conditions[specimens]
        return np.concatenate([unknowns, np.broadcast_to(conditions, (*unknowns.shape[:-1], conditions.shape[1]))], -1)

    def coordinates(self, block: Block, unknowns: Floats) -> Floats:
        """The model's coordinates for a block's specimens, given the unknowns of all specimens."""
        return block.surrogate.coordinates(self.inputs(block.specimens, unknowns[block.specimens]))

    def untrusted(self, specimens: Integers, unknowns: Floats) -> Flags:
        """Which of the rows (n, unknowns) lie where their simulator fails."""
        flags, rows = np.zeros(len(specimens), dtype=bool), self.inputs(specimens, unknowns)
        for name, emulator in self.emulators.items():
            own = self.simulator_of[specimens] == name
            flags[own] = emulator.failure_region.probability(rows[own]) > 0.5
        return flags

    def reweighted(self, unknowns: Floats, sound: Flags) -> Self:
        """Weigh by the noise and misfit that are left at the unknowns (specimens, unknowns)."""
        kinds = {experiment.name: experiment.noise for experiment in self.dataset.experiments}
        noises = []
        for block, fitted in zip(self.blocks, self._leverages(unknowns), strict=True):
            modelled = block.bins.modelled_samples(self.coordinates(block, unknowns))
            share = block.informative * block.bins.samples / np.maximum(self.samples[block.specimens], 1)
            fitted = fitted + share * self.epistemic / max(sound.sum(), 1)
            own = sound[block.specimens]
            noises.append(
                estimate_noise(block.bins.curves, modelled, fitted, own, block.scale, kinds[block.experiment])
            )
        return self.with_noise(noises, unknowns)

    def with_noise(self, noises: Sequence[Noise], unknowns: Floats) -> Self:
        """Weigh by each block's noise, which was estimated at these unknowns."""
        blocks = (
            replace(block, noise=noise, level=block.bins.modelled(self.coordinates(block, unknowns)))
            for block, noise in zip(self.blocks, noises, strict=True)
        )
        return replace(self, blocks=tuple(blocks))

    def linearise(self, specimens: Integers, unknowns: Floats) -> tuple[Floats, Floats, Floats]:
        """The costs (n,) at unknowns (n, k), with half their gradients (n, k) and Gauss-Newton matrices (n, k, k)."""
        count = unknowns.shape[1]
        rows, gram = tensor(self.inputs(specimens, unknowns)), np.zeros((len(specimens), count + 1, count + 1))
        for block, where, own in self._parts(specimens, _CHUNK):
            values, slopes = block.surrogate.linearise(rows[where])
            quadratic = block.quadratic
            columns = torch.cat(
                [quadratic.apply(own, slopes[..., :count]), quadratic.residuals(own, values[..., None])], dim=-1
            )
            gram[where] += array(columns.mT @ columns)
            gram[where, -1, -1] += array(quadratic.rest[own])
        return gram[:, -1, -1], gram[:, :-1, -1], gram[:, :-1, :-1]

    def costs(self, specimens: Integers, candidates: Floats) -> Floats:
        """The costs (n, candidates) of n specimens at each of the same candidates (candidates, unknowns)."""
        costs, shared = np.zeros((len(specimens), len(candidates))), not len(self.space.conditions)
        outputs: dict[Block, torch.Tensor] = {}
        for block, where, own in self._parts(specimens, 1 + 16 * _CHUNK // len(candidates)):
            if not (shared and block in outputs):
                asked = specimens[where[:1] if shared else where]
                rows = self.inputs(asked, np.repeat(candidates[:, None], len(asked), axis=1))
                flat = block.surrogate.outputs(tensor(rows.reshape(-1, rows.shape[-1])))
                outputs[block] = flat.unflatten(0, (len(candidates), -1)).permute(1, 2, 0)
            squares = block.quadratic.residuals(own, outputs[block]).square().sum(1)
            costs[where] += array(squares + block.quadratic.rest[own, None])
        return costs

    def _leverages(self, unknowns: Floats) -> list[Floats]:
        """For each block, how many of each specimen's aleatory inputs its samples pay for."""
        own = self.aleatory
        parts = [
            replace(self, blocks=(block,)).linearise(block.specimens, unknowns[block.specimens])[2][:, :own, :own]
            for block in self.blocks
        ]
        total = self.by_specimen(parts)
        total += (1e-3 + 1e-12 * np.trace(total, axis1=1, axis2=2))[:, None, None] * np.eye(own)
        shares = (np.linalg.solve(total[block.specimens], part) for block, part in zip(self.blocks, parts, strict=True))
        return [np.trace(share, axis1=1, axis2=2) for share in shares]

    def _parts(self, specimens: Integers, size: int) -> Iterator[tuple[Block, Integers, torch.Tensor]]:
        """Each block, with the places in `specimens` of some of its own, and their numbers within the block."""
        for block in self.blocks:
            first = block.specimens[0]
            places = np.flatnonzero((specimens >= first) & (specimens <= block.specimens[-1]) & block.informative)
            for start in range(0, len(places), size):
                where = places[start : start + size]
                yield block, where, tensor(specimens[where] - first, torch.long)
