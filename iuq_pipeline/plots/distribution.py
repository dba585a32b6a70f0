"""The retrieved aleatory inputs under their fitted distribution: the paper's first figure, with marginals."""

from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.inputs import Box
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.sn_fits.mixture import Mixture
from iuq_pipeline.plots.canvas import MEASURED, MODEL, OUTLIER, Sheet, in_order, in_units, scale_of, sheet
from iuq_pipeline.plots.level_sets import SHADES, SHARES, LevelSets
from iuq_pipeline.plots.lines import some

MOST_IN_FULL = 6
"""With more inputs, only the pairs that depend most on each other are shown."""
_PAIRS, _DOTS, _BARS = 8, 1500, "#d5d9e0"


@dataclass(frozen=True)
class Population:
    """A distribution as weighted points, and the specimens that it was fitted to. All are in unit coordinates."""

    box: Box
    points: Floats
    weights: Floats
    parts: Integers
    """Which of the mixture's components each point is from."""
    specimens: Floats
    outliers: Flags

    @classmethod
    def of(cls, box: Box, distribution: Mixture, specimens: Floats, outliers: Flags) -> Self:
        rng = np.random.default_rng(0)
        alone = [Mixture(np.ones(1), (part,)).quadrature(rng, 2**14) for part in distribution.components]
        parts = np.repeat(np.arange(len(alone)), [len(weights) for _, weights in alone])
        points, weights = (np.concatenate(each) for each in zip(*alone, strict=True))
        return cls(box, points, weights * distribution.weights[parts], parts, specimens, outliers)

    def window(self, column: int) -> Floats:
        """The span that holds the sound specimens and nearly all of the distribution."""
        mean = self.weights @ self.points[:, column]
        reach = 3.2 * np.sqrt(self.weights @ (self.points[:, column] - mean) ** 2)
        values = np.append(self.specimens[~self.outliers, column], [mean - reach, mean + reach])
        margin = 0.04 * np.ptp(values) + 1e-9
        return np.clip([values.min() - margin, values.max() + margin], 0.0, 1.0)

    def marginal(self, axes: Axes, column: int) -> None:
        window, sound = self.window(column), self.specimens[~self.outliers, column]
        bars = np.linspace(window[0], window[1], int(np.clip(2 * np.sqrt(len(sound)), 10, 50)) + 1)
        heights = np.histogram(sound, bars, density=True)[0]
        axes.fill_between(in_units(self.box, column, bars), [*heights, 0], step="post", color=_BARS, linewidth=0)
        edges = np.linspace(window[0], window[1], 161)
        mass = np.histogram(self.points[:, column], edges, weights=self.weights)[0]
        density = gaussian_filter1d(mass, 3) / (edges[1] - edges[0])
        axes.plot(in_units(self.box, column, (edges[1:] + edges[:-1]) / 2), density, color=MODEL, linewidth=1.3)
        axes.set(xscale=scale_of(self.box.log[column]), xlim=in_units(self.box, column, window), yticks=[])
        axes.set_ylim(bottom=0)
        axes.spines["left"].set_visible(False)

    def pair(self, axes: Axes, across: int, up: int) -> None:
        """An outlier that lies beyond the panel is drawn on its edge."""
        box, windows = self.box, (self.window(across), self.window(up))
        axes.set(xscale=scale_of(box.log[across]), xlim=in_units(box, across, windows[0]))
        axes.set(yscale=scale_of(box.log[up]), ylim=in_units(box, up, windows[1]))
        sets = LevelSets.of(self.points[:, [across, up]], self.weights, self.parts)
        replace(sets, x=in_units(box, across, sets.x), y=in_units(box, up, sets.y)).draw(axes)
        x, y = (
            in_units(box, column, self.specimens[:, column].clip(*window))
            for column, window in zip((across, up), windows, strict=True)
        )
        sound = some(np.flatnonzero(~self.outliers), _DOTS)
        size = float(np.clip(40 / np.sqrt(len(sound)), 1.2, 5))
        axes.plot(x[sound], y[sound], ".", color=MEASURED, markersize=size, markeredgewidth=0, clip_on=False)
        if self.outliers.any():
            axes.plot(x[self.outliers], y[self.outliers], "x", color=OUTLIER, markersize=4, clip_on=False)

    def correlations(self) -> Floats:
        """(inputs, inputs), of the logarithm where an input has a log scale."""
        covariance = np.atleast_2d(np.cov(self.points.T, aweights=self.weights, bias=True))
        return covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)) + 1e-300)

    def strongest_pairs(self, most: int) -> list[tuple[int, int]]:
        strength = np.abs(self.correlations())
        return sorted(combinations(range(len(self.box)), 2), key=lambda pair: -strength[pair])[:most]


def distribution_plot(box: Box, distribution: Mixture, retrievals: Retrievals) -> Figure:
    """At the most plausible epistemic point."""
    population, count = Population.of(box, distribution, retrievals.inputs[0], retrievals.outliers), len(box)
    if 2 < count <= MOST_IN_FULL:
        with sheet(count**2, count, 6.0 / max(count, 3.5), shared=True) as page:
            _corner(page, population)
            _key(page, population)
        return page.figure
    pairs = population.strongest_pairs(_PAIRS)
    with sheet(count + len(pairs), *((3, 2.3) if count <= 2 else (4, 1.5) if count <= 16 else (5, 1.25))) as page:
        for number, column in enumerate(in_order(box.names)):
            population.marginal(page.panel(number, x=box.names[column]), column)
        for number, (across, up) in enumerate(pairs, start=count):
            population.pair(page.panel(number, x=box.names[across], y=box.names[up]), across, up)
        _key(page, population)
    return page.figure


def _corner(page: Sheet, population: Population) -> None:
    names, order = population.box.names, in_order(population.box.names)
    for across, up in combinations_with_replacement(range(len(names)), 2):
        last, first = up == len(names) - 1, across == 0 and up > 0
        x, y = order[across], order[up]
        axes = page.panel(up * len(names) + across, x=names[x] if last else "", y=names[y] if first else "")
        if x == y:
            population.marginal(axes, x)
        else:
            population.pair(axes, x, y)
        if not last:
            axes.set_xticks([])
        if not first:
            axes.set_yticks([])


def _key(page: Sheet, population: Population) -> None:
    page.area("specimens", _BARS)
    page.line("fitted density", MODEL)
    if len(population.box) > 1:
        page.dot("specimen", MEASURED)
        for share, shade in zip(SHARES[::-1], SHADES[::-1], strict=True):
            page.area(f"{share:.0%} region", shade)
        if population.outliers.any():
            page.dot("outlier", OUTLIER, "x")
