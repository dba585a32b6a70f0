"""What the tests of real servers share. All of them listen on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

BIN = Path(sys.executable).parent
OUTSIDE_SETTINGS = ("DAGSTER_HOME", "MLFLOW_TRACKING_URI", "IUQ_MLFLOW_URL", "IUQ_STUDIES")


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if name not in OUTSIDE_SETTINGS}
    ours = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    return inherited | ours | {name: str(value) for name, value in settings.items()}


def require(found, what):
    """Skip on a machine that lacks a program, but never in CI."""
    if not found:
        (pytest.fail if os.environ.get("IUQ_TEST_ALL") else pytest.skip)(f"{what} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.5)
    return found


def wait_until_listening(port, processes):
    def listens():
        assert all(process.poll() is None for process in processes), "a server has stopped"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listens)


@contextmanager
def running(command, **options):
    """A process that is stopped at the end, with all that it has started."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        for member in (process, *family):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def fetch(url, body=None):
    request = Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
        return reply.read().decode()


def graphql(dagster, query):
    reply = json.loads(fetch(f"{dagster}/graphql", {"query": query}))
    assert "errors" not in reply, reply
    return reply["data"]


def successful_run(dagster, tag, value):
    """Wait for the end of a run with this tag."""
    query = """{ runsOrError(filter: {tags: [{key: "KEY", value: "VALUE"}], statuses: [SUCCESS, FAILURE, CANCELED]})
                 { ... on Runs { results { id status } } } }""".replace("KEY", tag).replace("VALUE", value)
    run = wait_for(lambda: graphql(dagster, query)["runsOrError"]["results"])[-1]
    assert run["status"] == "SUCCESS"
    return run["id"]
