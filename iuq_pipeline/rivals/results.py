"""One summary and one set of tables from the credible rivals' own. The leader always comes first."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.rivals.weighing import Weighing
from iuq_pipeline.study.rival_study import RIVAL_COLUMN

Summary = dict[str, Any]
_TOTALS = ("simulator_runs", "failed_runs")
_COMMON = ("method", "confidence")
_UNITED = (*_COMMON, *_TOTALS, "epistemic", "aleatory", "channels", "outliers", "requirements", "any_requirement")


def united_summary(weighing: Weighing, summaries: Mapping[str, Summary]) -> Summary:
    """The leader's summary, with every interval widened to hold those of all credible rivals that have it.

    What holds for one rival only, as its best design does, stands at the top only if no other is credible.
    """
    kept = [summaries[name] for name in weighing.credible]
    united = {key: value for key, value in kept[0].items() if key in _UNITED or len(kept) == 1}
    united |= {key: sum(each[key] for each in summaries.values()) for key in _TOTALS}
    for table in ("epistemic", "aleatory", "requirements"):
        names = dict.fromkeys(name for each in kept for name in each[table])
        united[table] = {name: _hull([each[table][name] for each in kept if name in each[table]]) for name in names}
    if "any_requirement" in united:
        united["any_requirement"] = _hull([each["any_requirement"] for each in kept])
    united["rivals"] = {
        name: {"credible": standing.credible, **asdict(standing)}
        | {key: value for key, value in summaries[name].items() if key not in _COMMON}
        for name, standing in weighing.standings.items()
    }
    return united


def united_tables(tables: Mapping[str, Mapping[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """The rivals' rows in turn, under their names. Epistemic points are numbered on through the rivals."""
    parts: dict[str, list[pd.DataFrame]] = {}
    first = 0
    for rival, own in tables.items():
        for name, table in own.items():
            renumbered = {"point": table["point"] + first} if "point" in table else {}
            parts.setdefault(name, []).append(table.assign(**renumbered, **{RIVAL_COLUMN: rival}))
        first += len(own["epistemic_points"])
    return {name: pd.concat(each, ignore_index=True) for name, each in parts.items()}


def standings_table(weighing: Weighing) -> pd.DataFrame:
    return pd.DataFrame(
        {RIVAL_COLUMN: name, "credible": each.credible, **asdict(each)} for name, each in weighing.standings.items()
    )


def scores_table(weighing: Weighing, found: Retrievals) -> pd.DataFrame:
    experiments = [found.experiments[found.experiment_of[each]] for each in weighing.specimens]
    names = {"experiment": experiments, "specimen": [found.specimens[each] for each in weighing.specimens]}
    parts = (
        pd.DataFrame({RIVAL_COLUMN: rival, **names, "log_density": logs})
        for rival, logs in weighing.log_densities.items()
    )
    return pd.concat(parts, ignore_index=True)


def _hull(entries: Sequence[Summary]) -> Summary:
    """The first entry, with `lower`, `upper` and each `..._interval` taken over all."""
    hull = dict(entries[0])
    for key in hull:
        values = [each[key] for each in entries if each.get(key) is not None]
        if values and key in ("lower", "upper"):
            hull[key] = min(values) if key == "lower" else max(values)
        elif values and key.endswith("_interval"):
            hull[key] = [min(each[0] for each in values), max(each[1] for each in values)]
    return hull
