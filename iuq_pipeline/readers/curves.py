"""From the samples in a file to a channel's curves on the simulator's axis."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.dataset import Curves
from iuq_core.errors import InputError
from iuq_pipeline.limits import CURVE_SAMPLES
from iuq_pipeline.readers.names import is_unit, plain_unit
from iuq_pipeline.readers.specimens import Samples
from iuq_pipeline.study.data import Conversion, DataSettings
from iuq_pipeline.wording import counted

_NO_SAMPLES = Samples(np.empty(0), np.empty(0), "")


def curves_of(
    found: Sequence[Samples | None], channel: str, data: DataSettings, grid: Floats, notes: list[str]
) -> Curves:
    """One channel of all specimens: converted, without the missing samples, and within the simulator's grid."""
    conversion: Conversion = (data.files or data.channels)[channel]
    present = [curve for curve in found if curve]
    if conversion.relative != "ratio":
        refuse_mixed_units([(curve.unit, curve.place) for curve in present], f"`{channel}`")
    left_out: Counter[str] = Counter()
    curves = Curves.of([_converted(curve or _NO_SAMPLES, conversion, data, grid, left_out) for curve in found])
    if not len(curves.times):
        within = " within `window`" if left_out["outside `window`"] else ""
        raise InputError(f"Data `{data.name}` has no sample of `{channel}`{within}.")
    if reasons := [f"{counted(count, 'sample')} {reason}" for reason, count in left_out.items() if count]:
        notes.append(f"Data `{data.name}`, `{channel}`: left out {', '.join(reasons)}.")
    return curves


def refuse_mixed_units(stated: Sequence[tuple[str, str]], what: str) -> None:
    """Refuse (unit, place) pairs that name different units for one quantity."""
    first: dict[str, tuple[str, str]] = {}
    for unit, place in stated:
        if is_unit(unit) and plain_unit(unit):
            first.setdefault(plain_unit(unit), (unit, place))
    if len(first) > 1:
        (one, here), (other, there), *_ = first.values()
        raise InputError(
            f"{there}: {what} is in `{other}`, but in `{one}` in {here}. Units are not converted. Put each unit's "
            "files in a [[data]] table of their own with a `scale` or `time_scale`, or correct the unit."
        )


def _converted(
    curve: Samples, conversion: Conversion, data: DataSettings, grid: Floats, left_out: Counter[str]
) -> tuple[Floats, Floats]:
    timed = ~np.isnan(curve.times)
    valued = ~np.isnan(curve.values) & ~np.isin(curve.values, data.missing)
    left_out["with no value"] += int(np.sum(timed & ~valued))
    left_out["with no time"] += int(np.sum(valued & ~timed))
    times, values = curve.times[timed & valued] * data.time_scale + data.time_offset, curve.values[timed & valued]
    if not len(times):
        return times, values
    if conversion.relative:
        first = values[times.argmin()]
        if conversion.relative == "ratio" and first == 0:
            raise InputError(f'{curve.place}: the first sample is zero, and relative = "ratio" would divide by it.')
        values = values / first if conversion.relative == "ratio" else values - first
    values = values * conversion.scale + conversion.offset
    if data.window:
        slack = 1e-12 * np.abs(data.window)
        inside = (times >= data.window[0] - slack[0]) & (times <= data.window[1] + slack[1])
        left_out["outside `window`"] += int(np.sum(~inside))
        times, values = times[inside], values[inside]
    CURVE_SAMPLES.enforce(len(times), curve.place)
    _refuse_second_pass(times, curve.place)
    return _within(times, grid, curve.place), values


def _refuse_second_pass(times: Floats, place: str) -> None:
    """Refuse an axis that is run through twice. Rows in any order, and an axis that jitters, are merely sorted."""
    steps = np.diff(times)
    if (steps >= 0).all() or (steps <= 0).all():
        return
    ranks = np.argsort(np.argsort(times, kind="stable"), kind="stable")
    if np.median(np.abs(np.diff(ranks))) > 0.15 * len(times):
        return
    behind = [np.maximum.accumulate(each) - each > 0.05 * np.ptp(times) for each in (times, -times)]
    again = min(behind, key=np.sum)
    # Blocks that were merely pasted in the wrong order do not interleave.
    if again.sum() >= max(3, 0.05 * len(times)) and np.mean(np.diff(again[np.argsort(ranks)]) != 0) * len(times) > 3:
        at = int(again.argmax())
        raise InputError(
            f"{place}: the times turn back, from {times[at - 1]:g} to {times[at]:g}, and a curve has one value at a "
            "time. If these are several specimens, name them with `specimen`; if one, keep one pass with `range` or "
            "`where`, or use an axis that only rises."
        )


def _within(times: Floats, grid: Floats, place: str) -> Floats:
    """The times, with those that only rounding has put past an end of the grid moved onto it."""
    ends = grid[[0, -1]]
    if len(grid) > 1:
        steps = np.diff(grid)[[0, -1]]
        slack = np.minimum(steps / 2, 1e-3 * np.minimum(np.maximum(np.abs(ends), steps), np.ptp(ends)))
    else:
        slack = 1e-5 * np.abs(ends)
    if len(times) and (times.min() < ends[0] - slack[0] or times.max() > ends[1] + slack[1]):
        raise InputError(
            f"{place}: the times run from {times.min():.9g} to {times.max():.9g}, outside the simulator's time grid, "
            f"{ends[0]:.9g} to {ends[1]:.9g}. Widen the simulator's `time`, convert the times with `time_scale`, or "
            f"keep those within it: window = [{ends[0]:.9g}, {ends[1]:.9g}]."
        )
    return np.clip(times, *ends)
