"""The user's files as source assets, whose data version is their hash."""

from pathlib import Path
from typing import Any

import dagster as dg

from iuq_core.errors import InputError
from iuq_pipeline.assets.names import as_markdown, asset_key
from iuq_pipeline.step import Source
from iuq_pipeline.store.files import Snapshot
from iuq_pipeline.store.plan import Plan

_DATA_VERSION_TAG = "dagster/data_version"
_MOST_FILES = 100


def source_asset(study: str, source: Source) -> dg.SourceAsset:
    """The UI's Observe button hashes the files again."""

    @dg.observable_source_asset(
        key=asset_key(study, source.name), description=as_markdown(source.description), group_name=study
    )
    def observe() -> dg.ObserveResult:
        try:
            snapshot = source.snapshot()
        except InputError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        return dg.ObserveResult(data_version=dg.DataVersion(snapshot.digest), metadata=_metadata(snapshot))

    return observe


def new_observations(plan: Plan, instance: dg.DagsterInstance) -> list[dg.AssetObservation]:
    """An observation of each source that is not as Dagster last saw it."""
    observations = []
    for name, snapshot in plan.sources.items():
        key = asset_key(plan.study.name, name)
        seen = [record.asset_observation for record in instance.fetch_observations(key, limit=1).records]
        if not any(each and each.tags.get(_DATA_VERSION_TAG) == snapshot.digest for each in seen):
            tags = {_DATA_VERSION_TAG: snapshot.digest}
            observations.append(dg.AssetObservation(key, metadata=_metadata(snapshot), tags=tags))
    return observations


def _metadata(snapshot: Snapshot) -> dict[str, Any]:
    files: list[tuple[Path, str]] = list(zip(snapshot.paths, snapshot.hashes, strict=True))[:_MOST_FILES]
    records = [dg.TableRecord({"file": str(path), "sha256": sha256}) for path, sha256 in files]
    schema = dg.TableSchema([dg.TableColumn("file"), dg.TableColumn("sha256")])
    return {"hash": snapshot.digest, "count": len(snapshot.paths), "files": dg.MetadataValue.table(records, schema)}
