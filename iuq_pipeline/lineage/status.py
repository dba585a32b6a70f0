"""Which of a study's results are stale, and why. Unlike the UI's label, this follows a change all the way down."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from iuq_core.errors import InputError
from iuq_pipeline.home import results_folder
from iuq_pipeline.lineage.changes import file_changes, value_changes
from iuq_pipeline.results import read_summary
from iuq_pipeline.store.entries import Store
from iuq_pipeline.store.ledger import Ledger
from iuq_pipeline.store.plan import Plan


@dataclass(frozen=True)
class Status:
    """A step is fresh if a run would reuse it. The last line of a study's status is about its results folder."""

    name: str
    state: Literal["fresh", "stale", "missing"]
    reasons: tuple[str, ...] = ()


def known_studies(home: Path) -> list[Path]:
    """The files of the studies that have run in a home and are still there."""
    ledger = Ledger(home)
    paths = [Path(latest.study_file) for name in ledger.names() if (latest := ledger.latest(name))]
    return [path for path in dict.fromkeys(paths) if path.exists()]


def status_of(plan: Plan, home: Path, out: Path | None = None) -> list[Status]:
    store, latest = Store(home), Ledger(home).latest(plan.study.name)
    statuses = []
    for name, recipe in plan.recipes.items():
        last_key = latest.keys.get(name) if latest else None
        if store.find(name, plan.key(name)):
            statuses.append(Status(name, "fresh"))
        elif last_key and (last := store.find(name, last_key)):
            statuses.append(Status(name, "stale", tuple(_reasons(last.recipe, recipe))))
        else:
            statuses.append(Status(name, "missing", ("no longer stored" if last_key else "never computed",)))
    if out is None and latest and latest.results:
        out = Path(latest.results)
    return [*statuses, _published(plan, results_folder(plan.study.name, out))]


def _reasons(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    reasons = file_changes(before["sources"], after["sources"]) + value_changes(before["settings"], after["settings"])
    reasons += value_changes(before["packages"], after["packages"])
    if before["code"] != after["code"]:
        reasons.append("iuq's code changed")
    old, new = before["inputs"], after["inputs"]
    if inputs := [name for name in new | old if old.get(name) != new.get(name)]:
        reasons.append(f"follows from {', '.join(inputs)}")
    return reasons


def _published(plan: Plan, folder: Path) -> Status:
    try:
        summary = read_summary(folder)
    except InputError:
        return Status("results folder", "missing", (str(folder),))
    provenance = summary["provenance"]
    if provenance["key"] == plan.key(plan.graph.steps[-1].name):
        lost = [f"{name} is gone" for name in summary["files"] if not (folder / name).exists()]
        return Status("results folder", "stale" if lost else "fresh", (str(folder), *lost))
    sources = {name: snapshot.contents for name, snapshot in plan.sources.items()}
    reasons = file_changes(provenance["sources"], sources) + value_changes(provenance["settings"], plan.settings)
    return Status("results folder", "stale", (str(folder), *(reasons or ["the software changed"])))
