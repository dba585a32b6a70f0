"""Calls of a simulator on Dask: a local cluster, a running scheduler or a batch system."""

import contextlib
import platform
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future
from typing import Any

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_core.progress import Progress
from iuq_pipeline.campaign.pools import Crew, Outcome, worker_count
from iuq_pipeline.simulators.contract import CallFailed, Problem, import_extra
from iuq_pipeline.store.files import Snapshot
from iuq_pipeline.study.simulator import ClusterSettings

_QUEUES = {"htcondor": "HTCondorCluster", "moab": "MoabCluster"}
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_SECONDS_TO_CONNECT = 20
_IDLE_SECONDS = 120


class DaskPool:
    """Keeps every thread of the cluster at work. Only this process writes to the store."""

    def __init__(self, problem: Problem, settings: ClusterSettings, progress: Progress) -> None:
        self._distributed = import_extra("distributed", "dask")
        self._problem, self._progress, self._token = problem, progress, uuid.uuid4().hex
        self._digest = Snapshot.of(problem.settings.source_files()).digest
        self._threads, self._counted = 0, -float("inf")
        with contextlib.ExitStack() as stack:
            try:
                place = settings.address or stack.enter_context(self._start_cluster(settings))
                client = self._distributed.Client(place, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
            except (OSError, TypeError, ValueError, RuntimeError) as error:
                raise InputError(f"The simulator's `cluster` cannot be used: {error}") from None
            stack.callback(client.close)
            self._client, self._executor, self._stack = client, client.get_executor(pure=False), stack.pop_all()
        self._address = client.scheduler.address

    def capacity(self) -> int:
        """A call waits behind each that runs, so that no thread idles, unless `workers` limits the runs at a time."""
        workers, most = self.workers(), self._problem.settings.workers
        return workers if most and most < self._threads else 2 * workers

    def workers(self) -> int:
        if time.monotonic() - self._counted > 1:
            try:
                self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
            except (OSError, RuntimeError, AttributeError):
                raise self._lost() from None
            if not self._threads:
                self._progress(f"waiting for workers at {self._address}", 0, 1)
        return max(1, min(self._threads, self._problem.settings.workers or self._threads))

    def submit(self, rows: Floats, limit: float) -> Future[Outcome]:
        outcome: Future[Outcome] = Future()

        def settle(remote: Future[Outcome]) -> None:
            try:
                outcome.set_result(remote.result())
            except self._distributed.KilledWorker:
                outcome.set_result(CallFailed("each Dask worker that took it died", from_outside=True))
            except CancelledError:
                outcome.set_exception(self._lost())
            except ImportError as error:
                outcome.set_exception(InputError(f"Install the same iuq on the Dask workers as here: {error}."))
            except Exception as error:
                outcome.set_exception(error)

        if self._client.status != "running":
            raise self._lost()
        remote = self._executor.submit(make_call, self._token, self._problem, self._digest, rows, limit)
        remote.add_done_callback(settle)
        return outcome

    def close(self) -> None:
        with self._stack, contextlib.suppress(Exception):  # a cluster that is gone has no calls to end
            self._executor.shutdown(wait=False)
            if self._client.status == "running":
                self._client.run(dismiss, self._token, on_error="ignore", callback_timeout=10)

    def _lost(self) -> InputError:
        return InputError(f"The Dask scheduler {self._address} was lost. Run the study again; finished runs are kept.")

    def _start_cluster(self, settings: ClusterSettings) -> Any:
        if settings.queue is None:  # simulators have processes of their own, so Dask's workers need none
            return self._distributed.LocalCluster(
                n_workers=1,
                threads_per_worker=worker_count(self._problem.settings),
                processes=False,
                host="127.0.0.1",
                protocol="tls://",
                security=True,
                worker_dashboard_address="127.0.0.1:0",
                memory_limit=0,
                dashboard_address=None,
                scheduler_kwargs=_NO_DASHBOARD,
            )
        name = _QUEUES.get(settings.queue, f"{settings.queue.upper()}Cluster")
        # Whoever reaches a scheduler can run code, hence one-off TLS keys. Workers find theirs in the user's home.
        options: dict[str, Any] = {"security": True, "shared_temp_directory": "~"}
        options |= settings.options
        options["security"] = options["security"] or None
        options["scheduler_options"] = _NO_DASHBOARD | options.get("scheduler_options", {})
        cluster = getattr(import_extra("dask_jobqueue", "dask"), name)(**options)
        try:
            cluster.sync(_submit_jobs, cluster, settings.jobs)
            cluster.adapt(minimum_jobs=settings.jobs, maximum_jobs=settings.jobs)  # replaces jobs that end
        except BaseException:
            with contextlib.suppress(Exception):
                cluster.close()
            raise
        return cluster


async def _submit_jobs(cluster: Any, jobs: int) -> None:
    """Raises the batch system's refusal, which would otherwise be logged and waited out."""
    cluster.scale(jobs=jobs)
    await cluster
    for job in list(cluster.workers.values()):
        await job


_crews: dict[str, Crew] = {}
_lock = threading.Lock()


def make_call(token: str, problem: Problem, digest: str, rows: Floats, limit: float) -> Outcome:
    """Runs on a Dask worker, which keeps simulator processes for each campaign."""
    with _lock:
        if token not in _crews:
            _require_same_files(problem, digest)
            _crews[token] = Crew(problem)
            threading.Thread(target=_dismiss_when_idle, args=(token, _crews[token]), daemon=True).start()
        crew = _crews[token]
    return crew.call(rows, limit)


def dismiss(token: str) -> None:
    with _lock:
        crew = _crews.pop(token, None)
    if crew:
        crew.close()


def _dismiss_when_idle(token: str, crew: Crew) -> None:
    """A campaign that was killed cannot dismiss its crew."""
    while _crews.get(token) is crew and crew.idle_seconds() < _IDLE_SECONDS:
        time.sleep(1)
    if _crews.get(token) is crew:
        dismiss(token)


def _require_same_files(problem: Problem, digest: str) -> None:
    where = f"On the Dask worker {platform.node()}"
    cure = f"Every worker must see the study's folder as {problem.settings.folder}."
    try:
        same = Snapshot.of(problem.settings.source_files()).digest == digest
    except InputError as error:
        raise InputError(f"{where}: {error} {cure}") from None
    if not same:
        raise InputError(f"{where}, the simulator's files differ from those here. {cure}")
