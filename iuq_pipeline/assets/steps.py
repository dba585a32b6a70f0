"""A step as a Dagster asset."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from iuq_core.errors import InputError
from iuq_pipeline.assets.metadata import check_results, metadata_of
from iuq_pipeline.assets.names import as_markdown, asset_key, identifier, resource_key
from iuq_pipeline.materialization import Materialization
from iuq_pipeline.results import REPORT, read_summary
from iuq_pipeline.step import Step
from iuq_pipeline.store.files import digest_of
from iuq_pipeline.store.plan import definition_of


def step_asset(study: str, step: Step, position: int) -> dg.AssetsDefinition:
    """The asset always runs: it is the store that skips work. Its data version is the step's key."""
    key = asset_key(study, step.name)
    spec = dg.AssetSpec(
        key,
        deps=[asset_key(study, name) for name in (*step.sources, *step.reads)],
        description=as_markdown(step.description),
        group_name=study,
        code_version=digest_of(definition_of(step))[:16],
        skippable=True,
    )

    @dg.multi_asset(
        name=f"{study}__{step.name}",
        specs=[spec],
        check_specs=[dg.AssetCheckSpec(name, asset=key) for name in dict.fromkeys(map(identifier, step.checks))],
        required_resource_keys={resource_key(study)},
        can_subset=True,
        op_tags={"dagster/priority": -position},  # the graph's order, which reads the data before it simulates
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[Any]:
        run: Materialization | InputError = getattr(context.resources, resource_key(study))
        if isinstance(run, InputError):
            raise dg.Failure(str(run), allow_retries=False)
        if run.failure is not None:
            context.log.warning("Not started, since an earlier step has failed.")
            return
        try:
            outcome = run.materialize(step.name)
        except InputError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        if key in context.selected_asset_keys:
            metadata = metadata_of(outcome)
            if run.published:
                answer = "\n".join(read_summary(run.out)["headline"])
                metadata = {"answer": answer, "report": dg.MetadataValue.path(run.out / REPORT)} | metadata
            yield dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=dg.DataVersion(outcome.entry.key))
        for check, result in check_results(outcome, key).items():
            if check in context.selected_asset_check_keys:
                yield result

    return asset
