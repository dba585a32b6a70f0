"""The report's chapters on requirements, the best design, sensitivity and what to do next."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from iuq_core.failure_probability.bounds import FailureProbabilities, Probability, Violation
from iuq_core.next_steps import Gain
from iuq_pipeline.decisions import results
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.page import interval, number, percent, render
from iuq_pipeline.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PACKAGE = "iuq_pipeline.decisions"
MOST_LINES, MOST_ROWS, MOST_COLUMNS = 6, 12, 8
WORTH_DOING = 0.03
"""The least narrowing for which an action is advised."""
_STATISTICS = {"max": "greatest", "min": "least", "max_abs": "greatest absolute", "final": "final", "rms": "RMS"}


def requirements(found: Findings) -> Chapter | None:
    failure = found.failure_probability
    return failure_chapter(failure, found.study.confidence, found.plots.get("failure_probability")) if failure else None


def failure_chapter(found: FailureProbabilities, confidence: float, plot: "Figure | Path | None") -> Chapter:
    lines = [_line(each) for each in found.violations[:MOST_LINES]]
    if len(found.violations) > 1:
        lines.append(f"At least one requirement is violated with {_chance(found.any)}.")
    html = render("requirements.html", PACKAGE, confidence=confidence, plot=plot, **_failure_values(found))
    tables = {"probability_boxes": results.probability_boxes_table(found)}
    return Chapter("Requirements", html, tuple(lines), results.failure_summary(found), tables)


def design(found: Findings) -> Chapter | None:
    if (best := found.best_design) is None:
        return None
    box, values = best.variables, dict(zip(best.variables.names, best.values.tolist(), strict=True))
    unit = box.to_unit(best.values)
    rows = [
        (name, number(values[name]), f"{number(low)} to {number(high)}", "on a bound" * bool(abs(at - 0.5) > 0.495))
        for name, low, high, at in zip(box.names, box.lower, box.upper, unit, strict=True)
    ]
    html = render(
        "design.html",
        PACKAGE,
        variables=rows,
        runs=best.runs,
        plot=found.plots.get("best_design"),
        **_failure_values(best.failure),
    )
    named = ", ".join(f"`{name}` = {value}" for name, value, *_ in rows)
    line = f"The best design has {named}. It violates a requirement with {_chance(best.failure.any)}."
    summary = {"values": values, "simulator_runs": best.runs, **results.failure_summary(best.failure)}
    return Chapter("The best design", html, (line,), {"design": summary})


def sensitivity(found: Findings) -> Chapter:
    names = found.study.space.aleatory.names
    summary = results.sensitivity_summary(found.sensitivity, names)
    outputs = [(name, each) for kind in summary.values() for name, each in kind.items()][:MOST_COLUMNS]
    ranked = sorted(names, key=lambda name: -max(each[name]["shapley"] for _, each in outputs))
    rows = [
        (name, *("{shapley:.2f} ({first_order:.2f}, {total:.2f})".format(**each[name]) for _, each in outputs))
        for name in ranked[:MOST_ROWS]
    ]
    html = render(
        "sensitivity.html",
        PACKAGE,
        head=["Input", *(name for name, _ in outputs)],
        rows=rows,
        conditions=bool(found.study.conditions),
        plot=found.plots.get("sensitivity"),
    )
    tables = {"sensitivity": results.indices_table(found.sensitivity, names)}
    return Chapter("What drives the scatter", html, (), {"sensitivity": summary}, tables)


def next_steps(found: Findings) -> Chapter:
    steps, rows = found.next_steps, []
    for action, subject, share in (ranking := steps.ranking())[:MOST_ROWS]:
        own = [each for each in steps.gains if (each.action, each.subject) == (action, subject)]
        most = max(own, key=lambda each: each.narrowing)
        greatest = f"{most.narrowing:.0%} of {_interval_name(most)}" if most.narrowing >= 0.005 else "none"
        rows.append((_action_name(action, subject), f"{share:.0%}", greatest))
    judged = "the bounds on the requirements" if found.failure_probability else "the intervals and bands"
    action, subject, share = ranking[0]
    advice = (
        f"Of the next steps, this would gain most: {_action_name(action, subject)}, "
        f"to narrow {judged} by about {share:.0%}."
    )
    summary = [{"action": action, "subject": subject, "narrowing": share} for action, subject, share in ranking]
    return Chapter(
        "What to do next",
        render("next_steps.html", PACKAGE, rows=rows, judged=judged),
        (advice,) * (share >= WORTH_DOING),
        {"next_steps": summary},
        {"next_steps": results.gains_table(steps)},
    )


def _action_name(action: str, subject: str) -> str:
    names = {"know": f"find the value of `{subject}`", "specimens": f"double the specimens of `{subject}`"}
    return names.get(action, "raise the simulator's `runs`")


def _interval_name(gain: Gain) -> str:
    kinds = {
        "requirement": "the bounds on",
        "band": "the band of",
        "mean": "the interval of the mean of",
        "box": "the interval of",
    }
    return f"{kinds[gain.target]} `{gain.name}`"


def _ends(found: Probability) -> tuple[str, str, str]:
    lower, upper = interval(found.lower, found.upper)
    return lower if found.lower else "0", number(found.best, 2) if found.best < 0.995 else number(found.best, 5), upper


def _chance(found: Probability) -> str:
    lower, best, upper = _ends(found)
    bounds = f"between {lower} and {upper}" if found.lower else f"of at most {upper}"
    return f"a probability {bounds} (best estimate {best})"


def _line(found: Violation) -> str:
    line = f"`{found.requirement.name}` is violated with {_chance(found.probability)}."
    if found.tail_share is not None and found.tail_share >= 0.5:
        line += f" {percent(found.tail_share, 2)} of that estimate rests on tails that no specimen reached."
    return line


def _demand(found: Violation) -> str:
    each = found.requirement
    window = f" from {number(each.window[0])} to {number(each.window[1])}" if each.window else ""
    held = "".join(f", at {name} = {number(value)}" for name, value in each.conditions.items())
    side = "at most" if each.sign > 0 else "at least"
    return f"{_STATISTICS[each.statistic]} {each.channel}{window} {side} {number(each.limit, 8)}{held}"


def _failure_values(found: FailureProbabilities) -> dict[str, Any]:
    probabilities = [(each.requirement.name, _demand(each), *_ends(each.probability)) for each in found.violations]
    if len(probabilities) > 1:
        probabilities.append(("any", "all of the above", *_ends(found.any)))
    details = [
        (
            each.requirement.name,
            *(number(value, 3) for value in each.severity),
            percent(each.tail_share, 2),
            f"{each.violating_specimens:,}",
            f"{number(max(each.confirmation.down, each.confirmation.up), 2)} "
            f"in {counted(len(each.confirmation.errors), 'run')}",
        )
        for each in found.violations
    ]
    caveats = [(each.requirement.name, each.caveat) for each in found.violations if each.caveat]
    return {"probabilities": probabilities, "details": details, "caveats": caveats}
