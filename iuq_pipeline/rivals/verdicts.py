"""The rivals' standings in words, and the check on them."""

from iuq_core.check import Check
from iuq_core.rivals.weighing import FEWEST_SPECIMENS, WRONG_ALIKE, Verdict, Weighing
from iuq_pipeline.wording import counted, listed

REASONS: dict[Verdict, str] = {
    "leads": "It has the most weight.",
    "unjudged": f"Fewer than {FEWEST_SPECIMENS} specimens cannot tell rivals apart.",
    "close": "The specimens cannot tell it from the leader.",
    "surrogate": "It trails, but its surrogate's error or its failed runs may be the cause.",
    "complements": "It trails on the whole, but predicts some specimens best.",
    "wrong_alike": f"It trails, but the leader is wrong too, by at least 1/{WRONG_ALIKE:g} as much.",
    "ruled_out": "It predicts clearly worse than the leader.",
}


def rivals_weighed(weighing: Weighing) -> Check:
    """It fails where the comparison is limited by something that the user can mend, or where no rival is right."""
    name, (leader, first) = "rivals_weighed", next(iter(weighing.standings.items()))
    basis = counted(len(weighing.specimens), "specimen")
    if first.verdict == "unjudged":
        return Check(name, False, f"With {basis} the rivals cannot be weighed, so all stay credible. Measure more.")
    faults = []
    if doubtful := [rival for rival, each in weighing.standings.items() if each.verdict == "surrogate"]:
        faults.append(
            f"The weight of {listed(doubtful)} may be low only through surrogate error or failed runs, so the bounds "
            "still cover it. Raise its `runs`, or mend it where it fails."
        )
    if weighing.none_is_right:
        faults.append(
            f"No rival is right: the best, `{leader}`, needs a correction of {first.correction:.1%} of the scale. The "
            "weights then only rank the rivals. Go by the bounds, and look at the misfit for what all of them lack."
        )
    return Check(name, not faults, " ".join(faults) or f"The rivals were weighed on {basis}, each held out in turn.")
