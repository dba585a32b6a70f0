"""The definitions of study files, as a Dagster code location serves them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import dagster as dg

from iuq_core.errors import InputError
from iuq_pipeline.assets import launchpad
from iuq_pipeline.assets.automation import change_sensor, cron_schedule
from iuq_pipeline.assets.job import graph_definitions, prepare
from iuq_pipeline.assets.names import as_markdown, identifier
from iuq_pipeline.materialization import Materialization, materialization
from iuq_pipeline.store.plan import read_study
from iuq_pipeline.watcher import LoggingWatcher


def definitions_of(paths: Sequence[Path]) -> dg.Definitions:
    """A study that cannot be loaded becomes one asset that says why, and the others are served as usual."""
    parts = []
    taken: dict[str, Path] = {}
    for number, path in enumerate(dict.fromkeys(path.expanduser().absolute() for path in paths), start=1):
        try:
            parts.append(_study_definitions(path, taken))
        except InputError as error:
            parts.append(_broken(path, number, str(error)))
        except Exception as error:
            parts.append(_broken(path, number, f"{path} could not be loaded: {error!r}"))
    return dg.Definitions.merge(dg.Definitions(executor=dg.in_process_executor), *parts)


def _study_definitions(path: Path, taken: dict[str, Path]) -> dg.Definitions:
    study, graph = read_study(path)
    if study.name in taken:
        raise InputError(f"{path}: the name `{study.name}` is also that of {taken[study.name]}. Rename one of them.")
    automation = dg.Definitions(
        schedules=[cron_schedule(study.name, study.schedule, path)] if study.schedule is not None else [],
        sensors=[change_sensor(study.name, path)],
    )
    definitions = dg.Definitions.merge(graph_definitions(study.name, graph, _resource(study.name, path)), automation)
    taken[study.name] = path
    return definitions


def _resource(name: str, path: Path) -> dg.ResourceDefinition:
    @dg.resource(config_schema=launchpad.SCHEMA, description="The study as it stands when a run starts.")
    def study(context: dg.InitResourceContext) -> Iterator[Materialization | InputError]:
        """A fault is left for the study's assets to raise. Here it would stop the other studies in the run too."""
        assert context.instance is not None and context.run is not None
        log = dg.get_dagster_logger("iuq")
        watcher = LoggingWatcher(log.info, log.warning)
        with ExitStack() as stack:
            try:
                out, overrides = launchpad.read(context.resource_config)
                run = stack.enter_context(materialization(path, out, overrides, context.run.run_id, watcher))
                if run.plan.study.name != name:
                    run.failure = InputError(f"{path}: `name` is no longer `{name}`. Reload the definitions.")
                    raise run.failure
            except InputError as error:
                yield error
            else:
                prepare(run, context.instance)
                yield run

    return study


def _broken(path: Path, number: int, message: str) -> dg.Definitions:
    @dg.asset(
        key=["broken_studies", f"{identifier(path.stem)}_{number}"],
        group_name="broken_studies",
        description=as_markdown(message),
        metadata={"error": message},
    )
    def broken() -> None:
        raise dg.Failure(message, allow_retries=False)

    return dg.Definitions(assets=[broken])
