"""Each rival's residuals as a spectrum, whose terms are nearly independent where the samples of a curve are not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from iuq_core.arrays import Floats, Integers
from iuq_core.comparison.block import Block
from iuq_core.rivals.rival import Rival
from iuq_core.tensors import array, tensor

BAND_STARTS = np.array([0, 2, 4, 6, 9, 13, 20, 32, 50, 80, 128])
"""In half waves a curve. The terms of a band share one variance."""


@dataclass(frozen=True)
class Spectra:
    """n specimens under one rival, to first order about its best fit. All channels' bands lie side by side."""

    gram: Floats
    """The products (n, bands, unknowns + 1, unknowns + 1) of the model's slopes and, last, the residual."""
    terms: Floats
    """(n, bands)."""
    surrogate: Floats
    """The sum of squares (n, bands) that the surrogate's own error is expected to give."""


def spectra_of(rivals: Sequence[Rival], specimens: Integers) -> list[Spectra]:
    """Every rival's curves go through one and the same linear map, so that their densities can be compared."""
    parts: list[list[tuple[Floats, Floats, Floats]]] = [[] for _ in rivals]
    for blocks in zip(*(rival.comparison.blocks for rival in rivals), strict=True):
        variance = np.exp(np.mean([np.log(block.noise_variance) for block in blocks], axis=0))
        roots = np.sqrt(blocks[0].bins.counts / variance)
        for part, rival, block in zip(parts, rivals, blocks, strict=True):
            part.append(_channel(rival, block, roots, specimens))
    return [Spectra(*(np.concatenate(each, axis=1) for each in zip(*part, strict=True))) for part in parts]


def _channel(rival: Rival, block: Block, roots: Floats, specimens: Integers) -> tuple[Floats, Floats, Floats]:
    size, bands = rival.unknowns.shape[1] + 1, int(np.sum(roots.shape[1] > BAND_STARTS))
    gram, (terms, errors) = np.zeros((len(specimens), bands, size, size)), np.zeros((2, len(specimens), bands))
    for place, own, columns in _columns(rival, block, specimens):
        used = roots[own] > 0
        if used.any():
            spectrum = dct(roots[own, used, None] * columns[used], axis=0, norm="ortho")
            for band, part in enumerate(np.split(spectrum, BAND_STARTS[1:bands])):
                gram[place, band] = part[:, :size].T @ part[:, :size]
                terms[place, band], errors[place, band] = len(part), np.sum(part[:, size:] ** 2)
    return gram, terms, errors


def _columns(rival: Rival, block: Block, specimens: Integers) -> Iterator[tuple[int, int, Floats]]:
    """For each of the block's specimens: its place among `specimens`, its number in the block, and bin by bin its
    slopes, its residual and a square root of the surrogate's error."""
    places, bins = np.flatnonzero(np.isin(specimens, block.specimens)), block.bins
    if not len(places):
        return
    chosen, unknowns = specimens[places], rival.unknowns.shape[1]
    slopes = array(block.surrogate.linearise(tensor(rival.comparison.inputs(chosen, rival.unknowns[chosen])))[1])
    values, axes = np.linalg.eigh(block.surrogate.error)
    for place, own, slope in zip(places, chosen - block.specimens[0], slopes[..., :unknowns], strict=True):
        shapes, residual = bins.of(bins.shapes, own[None])[0], bins.values[own] - block.level[own]
        yield (
            int(place),
            int(own),
            np.column_stack([shapes @ slope, residual, shapes @ (axes * np.sqrt(values.clip(0)))]),
        )
