"""What starts a run unasked: the study's schedule, and a change to its files."""

import json
import os
import time
from pathlib import Path

import dagster as dg
import psutil
from dagster._utils.schedules import is_valid_cron_schedule

from iuq_core.errors import InputError
from iuq_pipeline.assets.names import job_name
from iuq_pipeline.assets.sources import new_observations
from iuq_pipeline.home import iuq_home
from iuq_pipeline.store.files import digest_of, write_marks
from iuq_pipeline.store.ledger import Ledger
from iuq_pipeline.store.plan import Plan, read_study


def cron_schedule(study: str, cron: str, path: Path) -> dg.ScheduleDefinition:
    if not is_valid_cron_schedule(cron):
        raise InputError(
            f'{path}: `schedule` is not a cron expression: "{cron}". For 02:30 each day write "30 2 * * *".'
        )

    return dg.ScheduleDefinition(
        name=f"{study}_schedule",
        cron_schedule=cron,
        job_name=job_name(study),
        should_execute=lambda _: not Ledger(iuq_home()).is_running(study),
        execution_timezone=os.environ.get("IUQ_TIMEZONE", "UTC"),
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Reruns the study on the `schedule` of its file. A tick is skipped while the study is running.",
    )


def change_sensor(study: str, path: Path) -> dg.SensorDefinition:
    """Starts a run when the content of the study's files has changed and they have then been left alone for a while.

    Its cursor holds the files' sizes and times as last seen (`marks`), since when they have been so (`since`), whether
    that state has been dealt with (`handled`), and the content that the sensor last acted on (`content`).
    """
    settle = float(os.environ.get("IUQ_SETTLE_SECONDS", 10))

    @dg.sensor(
        name=f"{study}_changed",
        job_name=job_name(study),
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Reruns the study when its data, its study file or its simulator has changed.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        state = json.loads(context.cursor or "{}")
        try:
            marks = _marks(path)
            if not state:
                # Opening the UI starts nothing: a study that has never run is first run by its user.
                latest = Ledger(iuq_home()).latest(study)
                state["content"] = latest.files_digest if latest else Plan.of(path).files_digest
            if marks != state.get("marks"):
                state |= {"marks": marks, "since": time.time(), "handled": False}
                return dg.SensorResult(skip_reason="Waiting for the files to settle.", cursor=json.dumps(state))
            if state["handled"]:
                return dg.SkipReason("Nothing has changed.")
            if time.time() - state["since"] < settle:
                return dg.SkipReason("Waiting for the files to settle.")
            if Ledger(iuq_home()).is_running(study):
                return dg.SkipReason("Waiting for the run in progress.")
            for file in _open_for_writing(_files(path)):
                return dg.SkipReason(f"A program still has {file.name} open for writing.")
            plan = Plan.of(path)
            if _marks(path) != marks:
                return dg.SkipReason("A file is still being written.")
        except InputError as error:
            return dg.SensorResult(skip_reason=str(error), cursor=json.dumps({"content": None} | state))
        wanted = plan.files_digest != state["content"]
        return dg.SensorResult(
            run_requests=[dg.RunRequest()] if wanted else [],
            asset_events=[*new_observations(plan, context.instance)],
            cursor=json.dumps(state | {"handled": True, "content": plan.files_digest}),
        )

    return sensor


def _files(path: Path) -> list[Path]:
    return [path, *(file for source in read_study(path)[1].sources for file in source.files())]


def _marks(path: Path) -> str:
    return digest_of(write_marks(_files(path)))


def _open_for_writing(files: list[Path]) -> set[Path]:
    """As far as this user can see: only Linux tells how a file is open, and only on this machine."""
    processes = psutil.process_iter(["open_files"]) if psutil.LINUX else ()
    written = {each.path for process in processes for each in process.info["open_files"] or () if each.mode != "r"}
    return {file for file in files if str(file.resolve()) in written}
