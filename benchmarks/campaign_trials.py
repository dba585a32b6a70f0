"""Whole studies under hard conditions: `python -m benchmarks.campaign_trials [kinds] [kills] [failures]`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from iuq_pipeline.demo import real_system, write_demo
from tests.pipeline.simulators.bench import KINDS, TRUE_K, Bench

FAILING_TWIN = """
import numpy as np
import twin

def simulate(x, t):
    return {{channel: np.where(({})[:, None], np.nan, curves) for channel, curves in twin.simulate(x, t).items()}}
"""
FAILURES = {
    "where a1 > 1.8": 'x["a1"] > 1.8',
    "where e2 > 1.8": 'x["e2"] > 1.8',
    "at random": '(1e6 * x["a1"]) % 1 < 0.1',
}


def _started(study: Path, home: Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "iuq_pipeline.cli", "run", str(study), "--out", str(home / "results")]
    return subprocess.Popen(command, env=os.environ | {"IUQ_HOME": str(home)}, stdout=subprocess.DEVNULL)


def _summary(study: Path, home: Path) -> dict[str, Any]:
    if code := _started(study, home).wait():
        sys.exit(f"{study} ended with exit status {code}")
    return json.loads((home / "results" / "summary.json").read_text())


def kinds(folder: Path) -> None:
    """One small problem through each kind of simulator."""
    for kind in KINDS:
        with Bench(folder / kind) as bench:
            summary = _summary(bench.use(kind, runs=200).save(), bench.home)
        k, a, b = summary["epistemic"]["k"], summary["aleatory"]["a"], summary["aleatory"]["b"]
        print(
            f"{kind:<11} k from {k['lower']:.4f} to {k['upper']:.4f} (true {TRUE_K}), "
            f"a {a['mean']:.4f} sd {a['sd']:.4f}, b {b['mean']:.4f} sd {b['sd']:.4f}",
            flush=True,
        )


def kills(folder: Path, count: int = 20, workers: int = 2) -> None:
    """SIGKILL at random moments: most among the simulator's runs, and the last third in the steps after them."""
    rng = np.random.default_rng(0)
    with Bench(folder) as bench:
        study = bench.use("executable", "raise", seconds=0.02, runs=400, workers=workers).save()
        study.write_text(study.read_text().replace("surrogates = { refinement = 0 }", ""))
        start, homes = time.monotonic(), [folder / "unbroken", folder / "killed"]
        unbroken = _summary(study, homes[0])
        seconds, needed = time.monotonic() - start, len(bench.calls())
        bench.log.write_text("")
        moments = np.sort(rng.integers(1, needed, count - count // 3)).tolist()
        killed = 0
        for calls in [*moments, *[0] * (count // 3)]:
            with _started(study, homes[1]) as process:
                while len(bench.calls()) < calls and process.poll() is None:
                    time.sleep(0.005)
                time.sleep(rng.uniform(0, 0.05 if calls else 0.35 * seconds))
                killed += process.poll() is None
                process.kill()
        resumed = _summary(study, homes[1])
        repeated = len(bench.calls()) - needed
    same = all(resumed[key] == unbroken[key] for key in unbroken.keys() - {"seconds", "provenance"})
    for table in (homes[0] / "results").glob("*.parquet"):
        same &= pd.read_parquet(table).equals(pd.read_parquet(homes[1] / "results" / table.name))
    print(f"Killed {killed} times on {workers} workers: {repeated} of {needed} runs repeated; same result: {same}")


def failures(folder: Path) -> None:
    """The twin, with a tenth of its runs failing."""
    study = write_demo(folder / "twin")
    study.write_text(study.read_text().replace("twin.py:simulate", "failing.py:simulate"))
    for name, condition in FAILURES.items():
        study.with_name("failing.py").write_text(FAILING_TWIN.format(condition))
        summary = _summary(study, folder / "home")
        box = summary["epistemic"]
        holds = all(box[each]["lower"] <= true <= box[each]["upper"] for each, true in real_system.TRUE_E.items())
        volume = np.prod([each["upper"] - each["lower"] for each in box.values()])
        print(
            f"Failing {name}: {summary['failed_runs']} of {summary['simulator_runs']} runs failed; "
            f"the box holds the truth: {holds}; volume {volume:.3f} of 16",
            flush=True,
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["kinds", "kills", "failures"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"kinds": kinds, "kills": kills, "failures": failures}[name](Path(scratch))
