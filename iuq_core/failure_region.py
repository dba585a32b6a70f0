"""The part of the input space in which the simulator fails, learned from the runs that did and did not."""

from dataclasses import dataclass, field

import numpy as np

from iuq_core.arrays import Flags, Floats
from iuq_core.inputs import Box

_MOST_CUTS = 40
_FALSE_ALARM = 1e-3
"""The chance that failures scattered at random give a cut."""
_OBLIQUE_COST = 2.0
"""What an oblique cut must gain in log likelihood, for each input that it involves, over a cut along one input."""


@dataclass(frozen=True)
class Cell:
    """The rows x with `normals @ x > offsets`, and the share of runs among them that fail."""

    normals: Floats
    offsets: Floats
    share: float

    def holds(self, unit_rows: Floats) -> Flags:
        return np.all(unit_rows @ self.normals.T > self.offsets, axis=-1)

    def describe(self, box: Box) -> str:
        """The tightest bound on each side of each input, and then the oblique faces."""
        lower, upper, oblique = np.zeros(len(box)), np.ones(len(box)), []
        for normal, offset in zip(self.normals, self.offsets, strict=True):
            [axis, *others] = np.flatnonzero(normal).tolist()
            if others:
                oblique.append(_describe_face(normal, offset, box))
            elif normal[axis] > 0:
                lower[axis] = max(lower[axis], offset / normal[axis])
            else:
                upper[axis] = min(upper[axis], offset / normal[axis])
        low, high = box.from_unit(lower), box.from_unit(upper)
        words = []
        for axis, name in enumerate(box.names):
            start, stop = (_rounded(value[axis], box, axis) for value in (low, high))
            if lower[axis] > 0:
                words.append(f"{start} < {name} < {stop}" if upper[axis] < 1 else f"{name} > {start}")
            elif upper[axis] < 1:
                words.append(f"{name} < {stop}")
        return " and ".join(words + oblique)


@dataclass(frozen=True)
class FailureRegion:
    """Cells, which do not overlap, in which runs fail far more often than elsewhere. Largest first."""

    cells: tuple[Cell, ...] = field(default=())
    scattered: float = 0.0
    """The share of runs outside the cells that fail."""

    def probability(self, unit_rows: Floats) -> Floats:
        """The chance (...) that a run at rows (..., inputs) fails because of where it lies. Zero outside the cells."""
        chance = np.zeros(np.shape(unit_rows)[:-1])
        for cell in self.cells:
            chance[cell.holds(np.asarray(unit_rows))] = cell.share
        return chance

    def describe(self, box: Box) -> str:
        """The region in the user's names and units, such as "a1 > 1.8", or an empty string where there is none."""
        named = [cell.describe(box) for cell in self.cells[:3]]
        more = len(self.cells) - len(named)
        return ", or ".join(named) + (f", or in {more} smaller part{'s' * (more > 1)}" if more else "")


def learn(unit_rows: Floats, failed: Flags) -> FailureRegion:
    """Find where runs fail, from rows (runs, inputs) and which of them failed.

    A classification tree cuts the space, along one input or obliquely, for as long as a cut is more than chance would
    give. The leaves whose runs fail much more often than those of the soundest large leaf are the region.
    """
    rows, failed = np.asarray(unit_rows, dtype=float), np.asarray(failed, dtype=bool)
    if failed.all() or not failed.any():
        return FailureRegion(scattered=float(failed.any()))
    waiting = [(np.empty((0, rows.shape[1])), np.empty(0), np.arange(len(rows)))]
    leaves, cuts = [], 0
    while waiting:
        normals, offsets, members = waiting.pop(0)
        cut = _best_cut(rows[members], failed[members], proven=cuts > 0) if cuts < _MOST_CUTS else None
        if cut is None:
            leaves.append((Cell(normals, offsets, float(failed[members].mean())), len(members)))
            continue
        cuts += 1
        above = rows[members] @ cut[0] > cut[1]
        for sign, side in ((1, above), (-1, ~above)):
            waiting.append((np.vstack([normals, sign * cut[0]]), np.append(offsets, sign * cut[1]), members[side]))
    background = min(leaves, key=lambda leaf: (leaf[0].share * leaf[1] + 2) / leaf[1])[0].share
    inside = [(cell, runs) for cell, runs in leaves if cell.share > background + 0.2 * (1 - background)]
    cells = tuple(cell for cell, _ in sorted(inside, key=lambda leaf: -leaf[0].share * leaf[1]))
    outside = FailureRegion(cells).probability(rows) == 0
    return FailureRegion(cells, float(failed[outside].mean()))


def _best_cut(rows: Floats, failed: Flags, proven: bool) -> tuple[Floats, float] | None:
    """The (normal, offset) that best parts failed runs from sound ones, if chance is unlikely to give as good a one.

    Once it is `proven` that failures depend on the inputs, further cuts need less evidence.
    """
    if failed.all() or not failed.any():
        return None
    inputs = rows.shape[1]
    candidates = [(normal, 0.0) for normal in np.eye(inputs)]
    if inputs > 1:
        candidates += [(normal, _OBLIQUE_COST * np.count_nonzero(normal)) for normal in _oblique_normals(rows, failed)]
    best, needed = None, np.log(inputs * np.log(len(rows) + 1) / (0.1 if proven else _FALSE_ALARM))
    for normal, cost in candidates:
        gain, offset = _best_offset(rows @ normal, failed)
        if gain - cost > needed:
            best, needed = (normal, offset), gain - cost
    return best


def _best_offset(position: Floats, failed: Flags) -> tuple[float, float]:
    """The greatest gain in log likelihood from one rate of failure on each side of an offset, and that offset."""
    order = np.argsort(position, kind="stable")
    position, count = position[order], np.cumsum(failed[order])
    runs, below = len(order), np.arange(1, len(order))
    parted = _log_likelihood(count[:-1], below) + _log_likelihood(count[-1] - count[:-1], runs - below)
    gain = np.where(np.diff(position) > 1e-12, parted - _log_likelihood(count[-1], runs), 0.0)
    at = int(np.argmax(gain))
    return float(gain[at]), float(position[at : at + 2].mean())


def _log_likelihood(failures: Floats, runs: Floats | int) -> Floats:
    counts = np.array([failures, runs - failures])
    return np.sum(counts * np.log(np.maximum(counts, 1) / runs), axis=0)


def _oblique_normals(rows: Floats, failed: Flags) -> list[Floats]:
    """The direction in which failure grows likelier, on the two, three and more inputs that matter most."""
    ranked = np.argsort(-np.abs(_logistic_slope(rows, failed)))
    normals = []
    for size in sorted({min(size, len(ranked)) for size in (2, 3, 4, 6, len(ranked))}):
        normal = np.zeros(len(ranked))
        normal[ranked[:size]] = _logistic_slope(rows[:, ranked[:size]], failed)
        if normal.any():
            normals.append(normal / np.abs(normal).max())
    return normals


def _logistic_slope(rows: Floats, failed: Flags) -> Floats:
    """Logistic regression by Newton's method, with a ridge that keeps it finite where a plane parts the runs."""
    terms = np.column_stack([rows - rows.mean(axis=0), np.ones(len(rows))])
    weights, ridge = np.zeros(terms.shape[1]), 1e-4
    for _ in range(12):
        chance = 0.5 + 0.5 * np.tanh(terms @ weights / 2)
        curvature = (terms.T * (chance * (1 - chance))) @ terms + ridge * np.eye(len(weights))
        weights += np.linalg.solve(curvature, terms.T @ (failed - chance) - ridge * weights)
    return weights[:-1]


def _describe_face(normal: Floats, offset: float, box: Box) -> str:
    """An oblique face as an inequality in the user's units, with 1 as the coefficient of its main input."""
    lower, upper = (np.log(ends, where=box.log, out=np.array(ends, dtype=float)) for ends in (box.lower, box.upper))
    slopes = normal / (upper - lower)
    axes = sorted(np.flatnonzero(normal), key=lambda axis: -abs(normal[axis]))
    lead = slopes[axes[0]]
    names = [f"ln({name})" if log else name for name, log in zip(box.names, box.log, strict=True)]
    terms = [f" {'+' if slopes[at] / lead > 0 else '-'} {abs(slopes[at] / lead):.3g} {names[at]}" for at in axes[1:]]
    return f"{names[axes[0]]}{''.join(terms)} {'>' if lead > 0 else '<'} {(offset + slopes @ lower) / lead:.3g}"


def _rounded(value: float, box: Box, axis: int) -> str:
    """A bound with enough digits to place it within about a hundredth of its input's range."""
    span = box.upper[axis] - box.lower[axis]
    return f"{value:.{3 + max(0, int(np.log10(max(abs(value) / span, 1))))}g}"
