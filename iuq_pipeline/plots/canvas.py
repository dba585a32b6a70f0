"""Grids of panels with fixed margins, which draw in half the time that a layout engine takes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from natsort import index_natsorted

from iuq_core.arrays import Floats
from iuq_core.inputs import Box
from iuq_pipeline.report.page import COLOURS, INK, WIDTH, drawing

MODEL, OUTLIER, MEASURED, GREY = COLOURS[0], COLOURS[1], INK, "#8b94a3"
LIGHT, PALE = "#a9d0e8", "#e0eef7"
_LEFT, _RIGHT, _ABOVE, _BELOW, _KEY = 0.66, 0.14, 0.3, 0.46, 0.28
"""Each panel's margins, and the height of a row of the key, in inches."""


class Sheet:
    """A figure of `down` by `across` cells."""

    def __init__(self, figure: Figure, down: int, across: int, height: float, shared: bool) -> None:
        self.figure, self.across = figure, across
        self._down, self._height, self._shared = down, height, shared
        self._key: dict[str, Artist] = {}

    def panel(self, number: int, title: str = "", x: str = "", y: str = "") -> Axes:
        """Cells are numbered along the rows. Panels that share their axes have margins only around them all."""
        (row, column), (width, height) = divmod(number, self.across), self.figure.get_size_inches()
        cell, rise = (width - _LEFT * self._shared) / self.across, (self._down - 1 - row) * self._height
        if self._shared:
            place = np.array([_LEFT + column * cell, _BELOW + rise, cell - 0.1, self._height - 0.1])
        else:
            place = np.array([_LEFT + column * cell, _BELOW + rise, cell - _LEFT - _RIGHT, self._height])
            place[3] -= _BELOW + (_ABOVE if title else 0.1)
        axes = self.figure.add_axes(tuple(place / [width, height, width, height]))
        axes.set_title(shortened(title, int(14 * place[2])), y=1.0, pad=5, loc="left", fontsize=9)
        for axis, label, room in zip(
            (axes.xaxis, axes.yaxis), (x, y), place[2:] + 0.2 * (not self._shared), strict=True
        ):
            axis.set_label_text(shortened(label, int(18 * room)), fontsize=8.5 if len(label) < 14 * room else 7)
        axes.xaxis.set_label_coords(0.5, -0.22 / place[3])
        axes.yaxis.set_label_coords(-0.5 / place[2], 0.5)
        axes.tick_params(labelsize=7.5, length=2.5, pad=2)
        return axes

    def line(self, name: str, colour: str, **style: Any) -> None:
        """Add to the key."""
        self._key[name] = Line2D([], [], color=colour, **style)

    def dot(self, name: str, colour: str, marker: str = ".") -> None:
        self.line(name, colour, linestyle="none", marker=marker, markersize=5)

    def area(self, name: str, colour: str) -> None:
        self._key[name] = Patch(color=colour)

    def finish(self) -> None:
        for axes in self.figure.axes:
            inches = axes.get_position().size * self.figure.get_size_inches()
            _tidy(axes.xaxis, inches[0])
            _tidy(axes.yaxis, 1.7 * inches[1])
        if self._key:
            self.figure.legend(
                self._key.values(),
                self._key,
                loc="upper right" if self._shared else "upper left",
                ncols=1 if self._shared else len(self._key),
                fontsize=8,
                frameon=False,
                handlelength=1.5,
                columnspacing=1.3,
                borderaxespad=0.1,
            )


@contextmanager
def sheet(count: int, across: int = 3, height: float = 2.3, *, shared: bool = False) -> Iterator[Sheet]:
    """Room for `count` panels in rows that are as even as can be, each of this height in inches."""
    down = -(-count // across)
    with drawing(down * height + (_BELOW if shared else _KEY), WIDTH) as figure:
        figure.set_layout_engine(None)
        made = Sheet(figure, down, -(-count // down), height, shared)
        yield made
        made.finish()


def shortened(name: str, most: int) -> str:
    """Cut in the middle, since names that are alike tend to differ at their ends."""
    name = " ".join(name.split())
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}\u2026{name[-(most // 2) :]}"


def in_units(box: Box, column: int, unit: Floats | Sequence[float]) -> Floats:
    """Values of one input, in an array of any shape."""
    one = Box((box.names[column],), (box.lower[column],), (box.upper[column],), (box.log[column],))
    return one.from_unit(np.asarray(unit)[..., None])[..., 0]


def in_order(names: Sequence[str]) -> list[int]:
    """The places of the names as a reader would sort them, with `x2` before `x10`."""
    return index_natsorted(names)


def scale_of(log: bool) -> str:
    return "log" if log else "linear"


def _tidy(axis: Axis, inches: float) -> None:
    """As many ticks as there is room for, each labelled in full, so that a narrow range needs no offset."""
    axis.set_minor_locator(ticker.NullLocator())
    if isinstance(axis.get_major_locator(), ticker.FixedLocator):
        if not len(axis.get_majorticklocs()):
            axis.set_major_formatter(ticker.FixedFormatter([]))
        return
    low, high = sorted(axis.get_view_interval())
    for count in range(min(int(2.2 * inches) + 1, 7), 0, -1):
        locator: ticker.Locator = ticker.MaxNLocator(count, steps=[1, 2, 5, 10])
        if axis.get_scale() == "log" and high > 8 * low:
            locator = ticker.LogLocator(subs=(1, 3) if high < 100 * low else (1,), numticks=count + 2)
        ticks = [each for each in locator.tick_values(low, high) if low <= each <= high]
        labels = [_label(each, ticks) for each in ticks]
        if len(labels) * (0.07 * max(map(len, labels), default=0) + 0.08) <= 1.15 * inches or len(ticks) <= 2:
            break
    axis.set_major_locator(ticker.FixedLocator(ticks))
    axis.set_major_formatter(ticker.FixedFormatter(labels))


def _label(value: float, ticks: list[float]) -> str:
    if (len(ticks) > 1 and min(ticks) <= 0 and abs(value) < 1e-9 * np.ptp(ticks)) or not value:
        return "0"
    plain = f"{value:.12g}"
    mantissa, exponent = f"{value:.11e}".split("e")
    short = f"{float(mantissa):.12g}e{int(exponent)}"
    sizes = [abs(each) for each in ticks]
    return (short if max(sizes) >= 1e6 or abs(value) < 1e-4 or max(sizes) < 2e-3 else plain).replace("-", "\u2212")
