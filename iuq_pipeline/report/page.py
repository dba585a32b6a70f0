"""The shell of every report: one page that needs no network and prints well.

A report's template extends `base.html` and fills its `body` block:

    {% extends "base.html" %}
    {% block body %}
    {{ parts.table(["Input", "Mean"], rows) }}
    {{ parts.figure(plot, "What the figure shows.") }}
    {% endblock %}

`base.html` takes `title`, `subtitle`, `headline` (plain lines) and `checks`. All values are escaped. The filters are
`number`, `percent`, `prose` (which sets `quoted` words as code) and `image` (a figure or PNG file as a data URI).
"""

import base64
import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
import numpy as np
from markupsafe import Markup, escape
from matplotlib import ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

from iuq_pipeline.step import PROVENANCE_MARKER

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f")
"""Okabe and Ito's palette, whose colours stay apart under colour blindness."""
INK = "#1c2430"
WIDTH = 7.6
"""Of a figure, in inches."""

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a user's name may hold dollar signs
}


@contextmanager
def drawing(height: float = 3.0, width: float = WIDTH) -> Iterator[Figure]:
    """A figure in the report's style, to be drawn inside the block. Text on it is never read as TeX."""
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            labelled = isinstance(axis.get_major_formatter(), ticker.FixedFormatter)
            if axis.get_scale() == "log" and not labelled:  # whose usual labels are TeX
                axis.set_major_formatter(lambda value, _: f"{value:g}")
                low, high = sorted(axis.get_view_interval())
                axis.set_minor_formatter(ticker.NullFormatter())
                if high < 10 * low:
                    axis.set_major_locator(ticker.MaxNLocator(5))
                    axis.set_minor_locator(ticker.NullLocator())
                elif high < 200 * low:
                    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))


def render(template: str, package: str = "iuq_pipeline.report", **values: Any) -> str:
    """Fill a template from the `templates` folder of `package`. The page holds `PROVENANCE_MARKER` once."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in (package, "iuq_pipeline.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, percent=percent, prose=prose, image=image)
    return environment.get_template(template).render(provenance=Markup(PROVENANCE_MARKER), **values)


def number(value: float | None, digits: int = 4) -> str:
    """A value to `digits` significant digits, written out in full up to ten million. A dash stands for none."""
    if value is None or math.isnan(value):
        return "\u2013"
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value + 0.0:.{digits}g}"


def interval(low: float, high: float, *inside: float) -> tuple[str, ...]:
    """The ends, rounded outward, and then values between them. The digits, at least three, give the width to two."""
    if not 0 < high - low < math.inf:
        return tuple(number(each, 6) for each in (low, high, *inside))
    ways = (ROUND_FLOOR, ROUND_CEILING, *[ROUND_HALF_EVEN] * len(inside))
    written = []
    for value, way in zip((low, high, *inside), ways, strict=True):
        exact = Decimal(f"{value:.15g}")
        place = min(Decimal(f"{high - low:.15g}").adjusted() - 1, Decimal(max(-low, high)).adjusted() - 2)
        if low > 0 or high < 0:  # so that an interval over several decades keeps its small end
            place = min(place, exact.adjusted() - 1)
        rounded = exact.quantize(Decimal(1).scaleb(place), way, Context(prec=40))
        plain = -4 <= rounded.adjusted() < 7
        written.append("0" if not rounded else f"{rounded:,f}" if plain else f"{rounded:e}")
    return tuple(written)


def percent(share: float | None, digits: int = 3) -> str:
    """A fraction in percent. Only certainty is written as 100%."""
    if share is None or math.isnan(share):
        return "\u2013"
    text = number(100 * share, digits)
    return f">{100 - 10.0 ** (2 - digits):g}%" if text == "100" and share < 1 - 1e-12 else f"{text}%"


def prose(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def png(figure: Figure) -> bytes:
    """In 256 colours, which takes a third of the space."""
    canvas, buffer = FigureCanvasAgg(figure), io.BytesIO()
    figure.set_dpi(min(150, 1400 / figure.get_figwidth()))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        canvas.draw()
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    pixels.putpalette([255 if level > 251 else level for level in pixels.getpalette() or ()])  # keeps the paper white
    pixels.save(buffer, "png")
    return buffer.getvalue()


def image(plot: Figure | Path) -> str:
    data = png(plot) if isinstance(plot, Figure) else plot.read_bytes()
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"
