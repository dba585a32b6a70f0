"""What making and storing runs costs: `python -m benchmarks.campaign [overhead] [dask] [memory]`."""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from iuq_core.arrays import Floats
from iuq_core.progress import silent
from iuq_core.training_set import TEST
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.demo import write_demo
from iuq_pipeline.step import Context
from iuq_pipeline.steps import training_set
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.load import load_study

STUDY = 'name = "s"\naleatory = { a = [0, 1] }\ndata = [{ name = "d", files = { y = "y.csv" } }]\n'
SLEEPER = "import time\n\ndef f(x, t):\n    time.sleep(1)\n    return {'y': x['a'] * t}\n"


def _clocks() -> Floats:
    """The wall time, and the processor time of this process and of all that it has started."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return np.array([time.perf_counter(), sum(sum(each.cpu_times()[:4]) for each in family)])


def _seconds(folder: Path, runs: int, warm_up: int, **simulator: object) -> Floats:
    """The `_clocks` of a campaign's runs, after its workers have started."""
    (folder / "study.toml").write_text(STUDY)
    study = load_study(folder / "study.toml", {"simulator": simulator})
    assert isinstance(study, CalibrationStudy)
    rows = np.random.default_rng(0).random((warm_up + runs, 1))
    with open_campaign(study, "simulator", folder / "home") as campaign:
        campaign.make(rows[:warm_up])
        start = _clocks()
        campaign.make(rows)
        seconds = _clocks() - start
        assert not any(campaign.errors(rows))
    return seconds


def overhead(folder: Path, runs: int = 500) -> None:
    """An executable that prints a table, on one worker, against a bare loop that starts the same command."""
    for points in (101, 1001, 5001):
        times = np.linspace(0, 1, points)
        table = folder / f"{points}.txt"
        np.savetxt(table, np.column_stack([times, np.sin(times)]), fmt="%.8e", header="t y")
        start = _clocks()
        for _ in range(runs):
            subprocess.run(["cat", table], stdout=subprocess.DEVNULL, check=True)
        bare = _clocks() - start
        settings = {"command": ["cat", str(table)], "input_files": {"in": ["a"]}, "workers": 1, "time": times.tolist()}
        ours = _seconds(folder, runs, 2, outputs={"y": {"column": "y", "time": "t"}}, **settings)
        wall, processor = 1000 * (ours - bare) / runs
        print(f"Executable, {points:,} lines of output: {wall:.1f} ms a run, {processor:.1f} ms of processor time")


def dask(folder: Path, workers: int = 16, rounds: int = 30) -> None:
    """A simulator that sleeps for a second, on a scheduler with a process for each worker."""
    from distributed import LocalCluster

    (folder / "sleeper.py").write_text(SLEEPER)
    with LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        settings = {"python": "sleeper.py:f", "vectorized": False, "time": {"stop": 1, "points": 1001}}
        seconds = _seconds(folder, workers * rounds, 4 * workers, cluster=cluster.scheduler_address, **settings)
    print(f"{workers} Dask workers, {workers * rounds} runs of a second: {rounds / seconds[0]:.1%} busy")


def memory(folder: Path) -> None:
    """The twin's training set at two sizes, each in a process of its own."""
    for runs in (10_000, 100_000):
        process = multiprocessing.get_context("spawn").Process(target=_twin, args=(folder, runs))
        process.start()
        watched, most = psutil.Process(process.pid), 0
        while process.is_alive():
            try:
                most = max(most, sum(each.memory_info().rss for each in [watched, *watched.children(True)]))
            except psutil.Error:
                continue
            time.sleep(0.1)
        print(f"  at most {most / 1e6:.0f} MB of memory, with its workers")


def _twin(folder: Path, runs: int) -> None:
    study = load_study(write_demo(folder / "twin", "full"), {"simulator": {"runs": runs}})
    assert isinstance(study, CalibrationStudy)
    home, start = folder / f"home {runs}", time.perf_counter()
    design = training_set.compute(Context(study, home, silent)).designs["simulator"]
    print(f"Twin, {runs:,} runs: {time.perf_counter() - start:.1f} s to make and store")
    print(f"  {sum(file.stat().st_size for file in home.rglob('*.parquet')) / 1e9:.2f} GB on disk")
    parts = {"all": design.rows, "the first tenth": design.rows[: runs // 10]}
    with open_campaign(study, "simulator", home) as campaign:
        for name, rows in (parts | {"a scattered tenth": design.rows[design.part == TEST]}).items():
            start = time.perf_counter()
            sum(1 for _ in campaign.read(rows))
            print(f"  {time.perf_counter() - start:.1f} s to read {name}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["overhead", "dask", "memory"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"overhead": overhead, "dask": dask, "memory": memory}[name](Path(scratch))
