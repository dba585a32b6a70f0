"""Dask, with a real scheduler and worker processes on loopback."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from iuq_core.errors import InputError
from iuq_pipeline.campaign import open_campaign
from tests.pipeline.simulators.bench import assert_exact, gathered

ROWS = np.random.default_rng(0).random((60, 3))
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def start(bench, *arguments):
    process = bench.enter_context(subprocess.Popen([sys.executable, "-m", *arguments], stderr=subprocess.DEVNULL))
    bench.callback(process.kill)
    return process


def listening():
    return {each.laddr.ip for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN}


def test_a_killed_worker_loses_nothing_and_a_lost_scheduler_is_reported(bench):
    file = bench.folder / "scheduler.json"
    scheduler = start(bench, "distributed.cli.dask_scheduler", "--port", "0", "--scheduler-file", file, *ON_LOOPBACK)
    options = ["--scheduler-file", file, "--nthreads", "1", "--no-nanny", *ON_LOOPBACK]
    workers = [start(bench, "distributed.cli.dask_worker", *options) for _ in range(2)]
    while not file.exists() or not file.read_text().endswith("}"):
        time.sleep(0.05)
    bench.use("scalar", seconds=0.03, workers=2, cluster=json.loads(file.read_text())["address"])
    victims = [workers[0]]

    def progress(task, done, total):
        if victims and done > 10 and psutil.Process(victims[0].pid).children():
            victims.pop().kill()

    with open_campaign(bench.study(), "simulator", bench.home, progress) as campaign:
        while campaign.workers() < 2:
            time.sleep(0.1)
        assert_exact(campaign.box.from_unit(ROWS), gathered(campaign.simulate(ROWS)))
    assert not victims and len(bench.calls()) <= len(ROWS) + 2
    assert not psutil.Process(workers[1].pid).children()

    progress = lambda task, done, total: done > 3 and scheduler.kill()  # noqa: E731
    with open_campaign(bench.study(), "simulator", bench.home, progress) as campaign:
        with pytest.raises(InputError, match=r"The Dask scheduler .* was lost"):
            campaign.make(ROWS / 2)
        assert not any(campaign.errors(ROWS / 2)) and campaign.count_missing(ROWS / 2) < len(ROWS) - 3


def test_a_local_cluster_listens_on_loopback_only(bench):
    with bench.use("vectorized", "raise", cluster="local", workers=2).campaign() as campaign:
        curves = gathered(campaign.simulate(ROWS))
        assert listening() <= {"127.0.0.1"}
    assert_exact(campaign.box.from_unit(ROWS), curves, ROWS[:, 0] <= 0.8)
    assert np.isnan(curves["y"][ROWS[:, 0] > 0.8]).all()


def slurm(bench, monkeypatch, sbatch):
    """Stand-ins for Slurm's two commands, which run a job on this machine."""
    for name, script in {"sbatch": sbatch, "scancel": 'kill -9 "-$1"'}.items():
        bench.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
        (bench.folder / "bin" / name).chmod(0o755)
    monkeypatch.setenv("HOME", str(bench.folder))
    monkeypatch.setenv("PATH", f"{bench.folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    options = {"cores": 1, "memory": "2GB", "nanny": False, "scheduler_options": {"host": "127.0.0.1"}}
    options["worker_extra_args"] = ON_LOOPBACK
    return bench.use("scalar", cluster={"queue": "slurm", "options": options})


def test_a_batch_system_gets_jobs_that_speak_tls(bench, monkeypatch):
    job = bench.log.with_name("job")
    slurm(bench, monkeypatch, f'cp "$1" {job}; setsid bash {job} >{job}.log 2>&1 & echo "Submitted batch job $!"')
    with bench.campaign() as campaign:
        assert_exact(campaign.box.from_unit(ROWS), gathered(campaign.simulate(ROWS)))
    assert "#SBATCH" in job.read_text() and "tls://127.0.0.1" in job.read_text()


def test_a_refused_job_is_reported(bench, monkeypatch):
    slurm(bench, monkeypatch, "echo invalid partition >&2; exit 1")
    with pytest.raises(InputError, match=r"(?s)`cluster` cannot be used.*invalid partition"):
        bench.train()
