"""A study's assets and its job, which the UI and the command line both run."""

import dagster as dg

from iuq_pipeline.assets.instance import open_instance, quick_sqlite
from iuq_pipeline.assets.names import asset_key, job_name, resource_key
from iuq_pipeline.assets.sources import new_observations, source_asset
from iuq_pipeline.assets.steps import step_asset
from iuq_pipeline.materialization import Materialization
from iuq_pipeline.step import Graph


def graph_definitions(study: str, graph: Graph, resource: dg.ResourceDefinition) -> dg.Definitions:
    """`resource` gives the assets their `Materialization`. They share it, so they run in one process."""
    steps = [step_asset(study, step, position) for position, step in enumerate(graph.steps)]
    job = dg.define_asset_job(
        job_name(study),
        selection=[asset_key(study, step.name) for step in graph.steps],
        description="Bring the whole study up to date. What has not changed is reused.",
        executor_def=dg.in_process_executor,
    )
    return dg.Definitions(
        assets=[*(source_asset(study, source) for source in graph.sources), *steps],
        jobs=[job],
        resources={resource_key(study): resource},
    )


def prepare(run: Materialization, instance: dg.DagsterInstance) -> None:
    """Bring Dagster's records up to date before the first step.

    It then notes against each result the version of the files that it was made from. A killed run would otherwise stay
    in progress for ever, and hold a place in the queue.
    """
    for observation in new_observations(run.plan, instance):
        instance.report_runless_asset_event(observation)
    if run.killed_run and (killed := instance.get_run_by_id(run.killed_run)) and not killed.is_finished:
        instance.report_run_failed(killed, "The process was killed. Its finished work is kept.")


def execute(run: Materialization) -> None:
    """Run the job in this process, and record it where the UI will show it. A step's error is left in `run`."""
    study = run.plan.study.name
    definitions = graph_definitions(study, run.plan.graph, dg.ResourceDefinition.hardcoded_resource(run))
    with quick_sqlite(), open_instance(run.home) as instance:
        prepare(run, instance)
        result = definitions.resolve_job_def(job_name(study)).execute_in_process(
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=instance,
            run_id=run.run_id,
            raise_on_error=False,
        )
    if run.failure is None:
        for event in result.get_step_failure_events():
            raise RuntimeError(f"Dagster failed at {event.step_key}:\n{event.step_failure_data.error}")
