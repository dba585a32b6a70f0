"""The record of all that went into a result, for `summary.json` and the report."""

import json
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from iuq_pipeline.store.code import NUMERICAL_PACKAGES, package_versions
from iuq_pipeline.store.entries import Entry
from iuq_pipeline.store.plan import Plan
from iuq_pipeline.tracking.tracker import TrackedRun


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def brief(value: Any, width: int = 100) -> str:
    """A setting's value on one line. A time grid given as a list can run to thousands of numbers."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def provenance_of(
    plan: Plan, entries: Mapping[str, Entry], dagster_run: str, mlflow_run: TrackedRun | None
) -> dict[str, Any]:
    """Files are named without their folders, so a result can be handed on without showing where it was made."""
    steps = {}
    for name, entry in ((step.name, entries[step.name]) for step in plan.graph.steps if step.name in entries):
        steps[name] = {
            "key": entry.key,
            "code": entry.recipe["code"],
            "cached": entry.origin.dagster_run != dagster_run,
            "computed": entry.origin.time,
            "seconds": round(entry.origin.seconds, 3),
            "dagster_run": entry.origin.dagster_run,
            "mlflow_run": entry.origin.mlflow_run,
        }
    return {
        "study": plan.study.name,
        "key": plan.key(plan.graph.steps[-1].name),
        "published": now(),
        "seed": plan.study.seed,
        "study_file": plan.study_file.contents[0],
        "overrides": plan.overrides,
        "sources": {name: snapshot.contents for name, snapshot in plan.sources.items()},
        "settings": plan.settings,
        "packages": {"python": platform.python_version()}
        | package_versions("iuq", *NUMERICAL_PACKAGES, "dagster", "mlflow"),
        "dagster_run": dagster_run,
        "mlflow_run": mlflow_run and mlflow_run.run,
        "steps": steps,
    }


def provenance_section(provenance: Mapping[str, Any]) -> str:
    """The provenance as HTML, with all text escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["brief"] = brief
    return environment.get_template("provenance.html").render(provenance)
