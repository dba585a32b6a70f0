"""The demo through the web UI, by the requests that its Materialize button sends."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.metering import IUQ

_LAUNCH = """mutation { launchRun(executionParams: {selector: {
    repositoryLocationName: "iuq", repositoryName: "__repository__", jobName: "demo_job"
}}) { ... on LaunchRunSuccess { run { id } } } }"""
_STATUS = '{ runOrError(runId: "ID") { ... on Run { status } } }'


def materializations(folder: Path) -> Iterator[dict[str, str]]:
    folder = folder / "ui"
    folder.mkdir(parents=True, exist_ok=True)
    start, environment = time.perf_counter(), os.environ | {"IUQ_HOME": str(folder / ".iuq")}
    with subprocess.Popen([IUQ, "ui"], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = next(found[1] for line in server.stdout if (found := re.match(r"Dagster: (\S+)", line)))
            yield {"In the web UI": "`iuq ui` until it serves", "Time": f"{time.perf_counter() - start:.0f} s"}
            for what in ("Materializing the demo", "The same again"):
                yield {"In the web UI": what, "Time": f"{_materialize(address):.0f} s"}
        finally:
            server.terminate()


def _materialize(address: str) -> float:
    start, run = time.perf_counter(), _ask(address, _LAUNCH)["launchRun"]["run"]["id"]
    while (status := _ask(address, _STATUS.replace("ID", run))["runOrError"]["status"]) != "SUCCESS":
        if status in ("FAILURE", "CANCELED"):
            raise RuntimeError(f"The run ended with {status}.")
        time.sleep(0.5)
    return time.perf_counter() - start


def _ask(address: str, query: str) -> Any:
    request = Request(f"{address}/graphql", json.dumps({"query": query}).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
        return json.load(reply)["data"]
