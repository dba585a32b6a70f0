"""Find the tests that several models have in common."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from iuq_core.arrays import Integers
from iuq_core.errors import InputError
from iuq_pipeline.assessment.performance_data import Tests
from iuq_pipeline.readers.names import fold


def shared_rows(records: Mapping[str, Tests]) -> Integers:
    """(n, M): for each test that all M records hold, its index in each.

    Tests are matched by their names if all records have them, and else by their measured values.
    """
    if all(tests.names for tests in records.values()):
        return _by_name(records)
    values = [[f"{value:.12g}" for value in tests.measured] for tests in records.values()]
    if all(each == values[0] for each in values):
        return _matched([range(len(each)) for each in values])
    lines = [tests.lines.tolist() for tests in records.values()]
    by_line = _matched([list(zip(*each, strict=True)) for each in zip(lines, values, strict=True)])
    rows = max(by_line, _matched(values), key=len)
    return rows if 2 * len(rows) >= min(map(len, values)) else rows[:0]  # a few equal values are chance


def _by_name(records: Mapping[str, Tests]) -> Integers:
    for tests in records.values():
        for name, count in Counter(tests.names).most_common(1):
            if count > 1:
                where = tests.where(np.array(tests.names) == name)
                raise InputError(f"{where}: the test `{name}` is there {count} times. `test` must name each test once.")
    rows = _matched([[fold(name) for name in tests.names] for tests in records.values()])
    first, *others = records.values()
    for tests, own in zip(others, rows.T[1:], strict=True):
        for at in np.flatnonzero(~np.isclose(tests.measured[own], first.measured[rows[:, 0]], rtol=0.01, atol=0)):
            raise InputError(
                f"The test `{tests.names[own[at]]}` measured {first.measured[rows[at, 0]]:g} in "
                f"{first.where(rows[at, :1])} and {tests.measured[own[at]]:g} in {tests.where(own[[at]])}. "
                "Models are compared on the same measurements, in one unit."
            )
    return rows


def _matched(keys: Sequence[Sequence[Hashable]]) -> Integers:
    """The indices of the keys that stand exactly once in each sequence."""
    places = []
    for each in keys:
        counts = Counter(each)
        places.append({key: index for index, key in enumerate(each) if counts[key] == 1})
    rows = [[place[key] for place in places] for key in places[0] if all(key in place for place in places)]
    return np.array(rows, int).reshape(-1, len(keys))
