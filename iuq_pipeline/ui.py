"""Serve Dagster and MLflow on loopback, and stop all of their processes again."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from filelock import FileLock, Timeout

from iuq_core.errors import InputError
from iuq_pipeline.assets.instance import dagster_home, open_instance
from iuq_pipeline.home import iuq_home, listed_studies, require_writable
from iuq_pipeline.store.files import write_marks
from iuq_pipeline.store.plan import read_study
from iuq_pipeline.tracking import database, location

_HOST = "127.0.0.1"
_DAGSTER_PORT = 3000
_STOP_SECONDS = 30
_PATIENCE = {"DAGSTER_GRPC_TIMEOUT_SECONDS": "300"}
"""Dagster fails a run that takes over a minute to start, as one can on a machine that is full of simulators."""
_RELOAD = 'mutation { reloadRepositoryLocation(repositoryLocationName: "iuq") { __typename } }'
_WORKSPACE = {"load_from": [{"python_module": {"module_name": "iuq_pipeline.definitions", "location_name": "iuq"}}]}


@dataclass(frozen=True)
class _Server:
    name: str
    process: subprocess.Popen[bytes]
    health_url: str
    log: Path

    def require_alive(self) -> None:
        if self.process.poll() is not None:
            ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
            sys.exit(f"{ending}\n\n{self.name} has stopped. Its log is {self.log}.")


def serve(studies: Sequence[Path], port: int | None = None, mlflow_port: int | None = None) -> None:
    """Run until Ctrl-C or SIGTERM. An edited study file is loaded again, so the UI always shows the current one."""
    home = iuq_home()
    require_writable(home, "Set IUQ_HOME to another.")
    paths = [path.expanduser().absolute() for path in studies or listed_studies()]
    _warn_of_broken(paths)
    stop = threading.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda *_: stop.set())

    with ExitStack() as stack:
        folder = home / "ui"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(folder / ".lock").acquire(blocking=False))
        except Timeout:
            raise InputError(f"`iuq ui` is already running on {home}. Stop it, or set IUQ_HOME to another.") from None
        port = _free_port(port, _DAGSTER_PORT, "--port")
        dagster_url, marks = f"http://{_HOST}:{port}", write_marks(paths)
        environment = {**_PATIENCE, **os.environ, **location.NO_TELEMETRY, "IUQ_HOME": str(home)}
        servers = []
        print("Starting...", flush=True)
        if database.is_missing(home):
            subprocess.run([sys.executable, "-P", "-m", database.__name__, home], env=environment, capture_output=True)

        if not location.is_server(location.tracking_uri(home)):
            mlflow_port = _free_port(mlflow_port, location.usual_port(home), "--mlflow-port")
            location.port_file(home).write_text(str(mlflow_port))
            mlflow_url = f"http://{_HOST}:{mlflow_port}"
            command = ["mlflow", "server", "--host", _HOST, "--port", str(mlflow_port), "--workers", "1"]
            settings = {
                "MLFLOW_BACKEND_STORE_URI": location.tracking_uri(home),  # not as an argument, which all users can see
                "MLFLOW_ARTIFACTS_DESTINATION": str(location.artifact_folder(home)),
                "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
                "MLFLOW_ENABLE_AI_GATEWAY": "false",
            }
            running = _running("MLflow", command, environment | settings, f"{mlflow_url}/health", folder)
            servers.append(stack.enter_context(running))
        else:
            mlflow_url = location.browser_address()

        open_instance(home).dispose()  # creates the tables, for which Dagster's processes would otherwise race
        (folder / "workspace.yaml").write_text(json.dumps(_WORKSPACE), encoding="utf-8")
        command = ["dagster", "dev", "-w", str(folder / "workspace.yaml"), "--host", _HOST, "--port", str(port)]
        settings = {"DAGSTER_HOME": str(dagster_home(home)), "IUQ_STUDIES": os.pathsep.join(map(str, paths))}
        running = _running("Dagster", command, environment | settings, f"{dagster_url}/server_info", folder)
        servers.append(stack.enter_context(running))

        for server in servers:
            while not _answers(server.health_url) and not stop.wait(0.25):
                server.require_alive()
        if not stop.is_set():
            print(f"Dagster: {dagster_url}\nMLflow:  {mlflow_url}")
            print(f"In Dagster, open Lineage and press Materialize all. Ctrl-C stops. Logs: {folder}", flush=True)
        while not stop.wait(1):
            for server in servers:
                server.require_alive()
            if (latest := write_marks(paths)) != marks and _answers(f"{dagster_url}/graphql", {"query": _RELOAD}):
                marks = latest


def _warn_of_broken(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Name a study file, or write one with `iuq init`.")
        try:
            read_study(path)
        except InputError as error:
            print(f"Warning: {error}", file=sys.stderr)


def _free_port(asked: int | None, usual: int, option: str) -> int:
    """The port asked for, or else the usual one, or else any."""
    for port in (usual, 0) if asked is None else (asked,):
        with suppress(OSError), socket.create_server((_HOST, port)) as listener:
            return listener.getsockname()[1]
    raise InputError(f"Port {asked} is not free. Choose another with {option}.")


def _answers(url: str, body: Mapping[str, str] | None = None) -> bool:
    request = Request(url, json.dumps(body).encode() if body else None, {"Content-Type": "application/json"})
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=60 if body else 2):
            return True
    except OSError:
        return False


@contextmanager
def _running(
    name: str, command: list[str], environment: Mapping[str, str], health_url: str, folder: Path
) -> Iterator[_Server]:
    """A server in a process group of its own. It is asked to stop, and whatever is left of the group is killed."""
    log = folder / f"{name.lower()}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", *command],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield _Server(name, process, health_url, log)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
