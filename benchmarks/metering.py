"""Run a command from an empty store, and measure its wall time and peak memory."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

IUQ = str(Path(sys.executable).with_name("iuq"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    """The greatest sum of the resident memory of the command and all its children."""

    def __str__(self) -> str:
        return f"{self.seconds:.{1 if self.seconds > 3 else 2}f} s, {self.gigabytes:.2f} GB"


def metered(folder: Path, *command: str | Path) -> Cost:
    """Run in `folder`, whose `.iuq` is the store."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"IUQ_HOME": str(folder / ".iuq")}
    with (folder / "log.txt").open("w") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.1)
                break
    if status:
        raise RuntimeError(f"{command} failed:\n{(folder / 'log.txt').read_text()[-3000:]}")
    return Cost(time.perf_counter() - start, peak / 1e9)


def summary_in(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "out" / "summary.json").read_text())


def holds(summary: dict[str, Any], truth: dict[str, float]) -> bool:
    return all(each["lower"] <= truth[name] <= each["upper"] for name, each in summary["epistemic"].items())


def sides(summary: dict[str, Any]) -> list[float]:
    return [each["upper"] - each["lower"] for each in summary["epistemic"].values()]
