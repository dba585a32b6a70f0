from itertools import permutations

import numpy as np
import pytest

from iuq_core.assessment.evidence import Evidence, combine, conflict
from iuq_core.errors import InputError

FRAME = (0.0, 12.0)
ONE = Evidence.of([(2, 4, 0.6), (3, 6, 0.3)], FRAME)
OTHER = Evidence.of([(3.5, 5, 0.5), (4.5, 7, 0.4)], FRAME)


def test_dempsters_rule_matches_the_table_of_intersections():
    combined = combine([ONE, OTHER], FRAME, "dempster")
    assert conflict([ONE, OTHER]) == pytest.approx(0.6 * 0.4)
    assert combined.belief(3, 5) == pytest.approx((0.3 + 0.15 + 0.05) / 0.76)
    assert combined.plausibility(6.5, 8) == pytest.approx((0.04 + 0.01) / 0.76)
    assert combined.exceedance(4) == pytest.approx(((0.12 + 0.04) / 0.76, 1 - (0.3 + 0.06) / 0.76))
    assert combined.quantile_bounds(0.05) == (2, 4)
    assert combined.quantile_bounds(0.95) == (4.5, 7)


def test_zadehs_example_under_both_rules():
    sources = [Evidence.of([(1, 2, 0.99), (5, 6, 0.01)], FRAME), Evidence.of([(9, 10, 0.99), (5, 6, 0.01)], FRAME)]
    assert conflict(sources) == pytest.approx(0.9999)
    assert combine(sources, FRAME, "dempster").belief(5, 6) == pytest.approx(1)
    assert combine(sources, FRAME, "yager").belief(5, 6) == pytest.approx(1e-4)
    assert combine(sources, FRAME, "yager").plausibility(1, 2) == pytest.approx(0.9999)


def test_total_conflict_is_refused_or_becomes_ignorance():
    sources = [Evidence.of([(1, 2, 1)], FRAME), Evidence.of([(3, 4, 1)], FRAME), ONE]
    with pytest.raises(InputError, match="total conflict"):
        combine(sources, FRAME, "dempster")
    assert combine(sources, FRAME, "yager").quantile_bounds(0.5) == FRAME


@pytest.mark.parametrize("rule", ["dempster", "yager"])
def test_neither_order_nor_ignorance_changes_the_result(rule):
    sources = [ONE, OTHER, Evidence.of([(1, 3.2, 0.5)], FRAME)]
    first = combine(sources, FRAME, rule)
    for order in permutations([*sources, Evidence.of([], FRAME)]):
        again = combine(order, FRAME, rule)
        assert np.array([again.lower, again.upper, again.mass]) == pytest.approx(
            np.array([first.lower, first.upper, first.mass])
        )


@pytest.mark.parametrize(
    ("intervals", "median"),
    [([(0, 4, 0.75), (8, 9, 0.25)], 8 / 3), ([(1, 2, 0.5), (6, 8, 0.5)], 4), ([(3, 3, 0.8)], 3)],
)
def test_the_pignistic_median(intervals, median):
    assert Evidence.of(intervals, FRAME).pignistic_median() == pytest.approx(median)
