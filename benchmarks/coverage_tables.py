"""The coverage benchmark's results as Markdown tables."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy.stats import binom

from benchmarks.problems import PROBLEMS

LEVEL = 0.95


def tables(rows: Sequence[dict[str, Any]]) -> str:
    frame = pd.DataFrame(rows)
    held_out = frame.problem.map(lambda name: PROBLEMS[name].held_out)
    groups = [(name, frame[frame.problem == name]) for name in PROBLEMS if name in set(frame.problem)]
    totals = [("**tuning**", frame[~held_out]), ("**held out**", frame[held_out]), ("**all**", frame)]
    lines = [_row(name, part) for name, part in groups + totals if len(part)]
    sides = [{"Problem": name, "Median side, as a share of the range": _sides(name, part)} for name, part in groups]
    misses = [
        {
            "Problem": problem,
            "Model error": kind,
            "Box holds the truth": f"{part.holds.sum()} of {len(part)}",
            f"Chance of so few at {LEVEL:.0%}": f"{binom.cdf(part.holds.sum(), len(part), LEVEL):.3f}",
        }
        for (problem, kind), part in frame.groupby(["problem", "model_error"])
        if not part.holds.all()
    ]
    return "\n\n".join(markdown(each) for each in (lines, sides, misses) if each)


def markdown(rows: Sequence[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _row(name: str, part: pd.DataFrame) -> dict[str, str]:
    row = {"Problem": name, "Box holds the truth": f"{part.holds.sum()} of {len(part)}"}
    many = part[part.specimens >= 80]
    return row | {
        "Means' intervals hold": f"{part.means_hold.mean():.1%}",
        "Spreads' intervals hold": f"{part.sds_hold.mean():.1%}",
        "Samples in band": f"{part.pointwise.mean():.1%}",
        "Curves in band": f"{part.whole_curve.mean():.1%}",
        "Band over true width": f"{many.width.mean():.2f}",
    }


def _sides(name: str, part: pd.DataFrame) -> str:
    """Inputs that the problem is built to leave open are in brackets."""
    medians = pd.DataFrame(list(part.sides)).median()
    return ", ".join(
        f"{each} {side:.2f}" if each in PROBLEMS[name].identified else f"({each} {side:.2f})"
        for each, side in medians.items()
    )
