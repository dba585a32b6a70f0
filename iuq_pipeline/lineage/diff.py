"""Compare two results: what changed going in, and how far the answer moved."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from iuq_pipeline.lineage.changes import file_changes, value_changes
from iuq_pipeline.results import Result


def compare(before: Result, after: Result) -> dict[str, list[str]]:
    """Lines of text under their headings. A part that neither result has is left out."""
    old, new = before.summary, after.summary
    sections = {
        "Going in": _inputs(old["provenance"], new["provenance"]) or ["nothing changed"],
        "Epistemic box": _box(old.get("epistemic", {}), new.get("epistemic", {})),
        "Aleatory distribution": _distribution(before, after),
        "Probability of violating each requirement": [
            f"{name}: {_interval(was)} -> {_interval(now)}"
            for name, was, now in _pairs(old.get("requirements", {}), new.get("requirements", {}))
        ],
        "Quantity": [
            f"{name}: {_number(was)} -> {_number(now)}"
            for name, was, now in _pairs(old.get("quantity", {}), new.get("quantity", {}))
            if isinstance(was, int | float) or isinstance(now, int | float)
        ],
        "Checks": [
            f"{name}: {was or 'absent'} -> {now or 'absent'}"
            for name, was, now in _pairs(_verdicts(before), _verdicts(after))
            if was != now
        ],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def _inputs(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    lines = file_changes(old["sources"], new["sources"]) + value_changes(old["settings"], new["settings"])
    lines += value_changes(old["packages"], new["packages"])
    recoded = [
        name for name, was, now in _pairs(old["steps"], new["steps"]) if was and now and was["code"] != now["code"]
    ]
    return lines + ([f"iuq's code changed for {', '.join(recoded)}"] if recoded else [])


def _box(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    lines, ratios = [], []
    for name, was, now in _pairs(old, new):
        line = f"{name}: {_interval(was)} -> {_interval(now)}"
        if was and now:
            line += f", best {_number(was['best'])} -> {_number(now['best'])}"
            if (width := was["upper"] - was["lower"]) > 0:
                ratios.append((now["upper"] - now["lower"]) / width)
                shift = (now["lower"] + now["upper"] - was["lower"] - was["upper"]) / 2 / width
                line += f"; centre moved {shift:+.2f} old widths, width x{ratios[-1]:.2f}"
            if now["lower"] > was["upper"] or now["upper"] < was["lower"]:
                line += "; the two do not overlap"
        lines.append(line)
    if len(ratios) == len(lines) > 1:
        lines.append(f"volume x{math.prod(ratios):.3g}")
    return lines


def _distribution(before: Result, after: Result) -> list[str]:
    lines = []
    for name, was, now in _pairs(before.summary.get("aleatory", {}), after.summary.get("aleatory", {})):
        if not (was and now):
            lines.append(f"{name}: only in the {'first' if was else 'second'} result")
            continue
        line = f"{name}: mean {_number(was['mean'])} -> {_number(now['mean'])}"
        line += f", sd {_number(was['sd'])} -> {_number(now['sd'])}"
        if was["sd"] and now["sd"] is not None:
            line += (
                f"; mean moved {(now['mean'] - was['mean']) / was['sd']:+.2f} old sd, sd x{now['sd'] / was['sd']:.2f}"
            )
        lines.append(f"{line}, CDFs differ by at most {_largest_cdf_gap(before, after, name):.2f}")
    return lines


def _largest_cdf_gap(before: Result, after: Result, name: str) -> float:
    """The Kolmogorov distance at point 0, which also sees a change of shape that leaves mean and sd alone."""
    from scipy.stats import ks_2samp

    tables = (before.aleatory_samples, after.aleatory_samples)
    return float(ks_2samp(*(table.loc[table["point"] == 0, name] for table in tables), method="asymp").statistic)


def _pairs(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    return ((name, old.get(name), new.get(name)) for name in {**old, **new})


def _verdicts(result: Result) -> dict[str, str]:
    failed = {check.name for check in result.checks if not check.passed}
    return {check.name: "failed" if check.name in failed else "passed" for check in result.checks}


def _interval(bounds: Mapping[str, Any] | None) -> str:
    return f"[{_number(bounds['lower'])}, {_number(bounds['upper'])}]" if bounds else "absent"


def _number(value: float | None) -> str:
    return "absent" if value is None else f"{value:.5g}"
