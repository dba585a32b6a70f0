"""What the Dagster UI shows of a step's result."""

import base64
from typing import Any

import dagster as dg

from iuq_pipeline.assets.names import as_markdown, identifier
from iuq_pipeline.materialization import Outcome
from iuq_pipeline.store.entries import Preview
from iuq_pipeline.tracking.location import run_url

_MOST_FIGURES = 40


def metadata_of(outcome: Outcome) -> dict[str, Any]:
    """The plot comes first. Whatever can hold a user's names is given as text or as a table, never as Markdown."""
    entry = outcome.entry
    metadata: dict[str, Any] = {}
    if entry.figure:
        image = base64.b64encode(entry.figure.read_bytes()).decode()
        metadata["plot"] = dg.MetadataValue.md(f"![plot](data:image/png;base64,{image})")
    if outcome.tracked:
        metadata["mlflow_run"] = dg.MetadataValue.url(outcome.tracked.url)
    if failed := [check.message for check in entry.checks if not check.passed]:
        metadata["failed_checks"] = "\n".join(failed)
    if entry.preview and entry.preview.columns:
        metadata |= {"preview": _table(entry.preview), "dagster/row_count": entry.preview.length}
    for name, value in list(entry.metrics.items())[:_MOST_FIGURES]:
        metadata.setdefault(name, value)
    metadata |= {"cached": outcome.cached, "seconds": round(outcome.seconds, 3), "key": entry.key}
    if outcome.cached:
        origin = entry.origin
        metadata["computed_by"] = dg.MetadataValue.dagster_run(origin.dagster_run)
        if origin.mlflow_experiment and origin.mlflow_run:
            url = run_url(origin.mlflow_experiment, origin.mlflow_run)
            metadata["computed_by_mlflow_run"] = dg.MetadataValue.url(url)
    metadata["settings"] = dg.MetadataValue.json(entry.recipe["settings"])
    return metadata


def check_results(outcome: Outcome, asset: dg.AssetKey) -> dict[dg.AssetCheckKey, dg.AssetCheckResult]:
    """A result for each name. Checks that share a name pass only together."""
    results = {}
    for name in dict.fromkeys(identifier(check.name) for check in outcome.entry.checks):
        checks = [check for check in outcome.entry.checks if identifier(check.name) == name]
        results[dg.AssetCheckKey(asset, name)] = dg.AssetCheckResult(
            asset_key=asset,
            check_name=name,
            passed=all(check.passed for check in checks),
            severity=dg.AssetCheckSeverity.WARN,
            description=as_markdown(" ".join(check.message for check in checks)),
        )
    return results


def _table(preview: Preview) -> dg.TableMetadataValue:
    columns = list(dict.fromkeys(preview.columns))
    return dg.MetadataValue.table(
        records=[dg.TableRecord(dict(zip(preview.columns, row, strict=True))) for row in preview.rows],
        schema=dg.TableSchema([dg.TableColumn(name) for name in columns]),
    )
