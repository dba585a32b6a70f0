import re

import pytest

from iuq_core.check import Check
from iuq_pipeline.report.page import drawing, image, interval, number, percent, render
from iuq_pipeline.step import PROVENANCE_MARKER


def test_a_users_text_stays_text_and_the_page_loads_nothing():
    name = f"<b>a & b</b> {PROVENANCE_MARKER} {{{{ 1 + 1 }}}}"
    page = render("base.html", title=name, subtitle=name, headline=[name], checks=[Check("fit", False, f"`{name}`")])
    assert "<b>" not in page
    assert "<code>&lt;b&gt;a &amp; b" in page
    assert "{{ 1 + 1 }}" in page
    assert "1 of 1 checks failed" in page
    assert page.count(PROVENANCE_MARKER) == 1
    assert not re.search("https?:|<script|<link", page)


def test_a_figure_takes_any_label_and_a_log_axis():
    with drawing() as figure:
        axes = figure.subplots()
        axes.semilogx([1e-8, 1e-2], [0, 1])
        axes.set_xlabel(r"cost in $ per \frac$")
    assert image(figure).startswith("data:image/png;base64,iVBOR")
    assert "1e-05" in [label.get_text() for label in axes.get_xticklabels()]


@pytest.mark.parametrize(
    ("value", "text"), [(483.14, "483.1"), (257164.2, "257,164"), (2e11, "2e+11"), (-0.0, "0"), (None, "\u2013")]
)
def test_numbers(value, text):
    assert number(value) == text


def test_only_certainty_is_a_hundred_percent():
    assert [percent(each) for each in (1.0, 0.99999, 0.1234, 0.0)] == ["100%", ">99.9%", "12.3%", "0%"]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((2.999951, 3.000042, 3.0), ("2.999951", "3.000042", "3.000000")),
        ((0.6291, 0.8021, 0.7149), ("0.629", "0.803", "0.715")),
        ((-16.226, -15.819), ("-16.23", "-15.81")),
        ((1.26e-8, 3.301e-3), ("1.2e-8", "0.00331")),
        ((0.0, 2.0), ("0", "2.00")),
        ((2.0112e11, 2.0184e11), ("2.0112e+11", "2.0184e+11")),
        ((5.0, 5.0), ("5", "5")),
    ],
)
def test_an_interval_is_rounded_outward_to_the_digits_that_it_needs(values, texts):
    assert interval(*values) == texts
