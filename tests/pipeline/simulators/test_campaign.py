"""A campaign survives, and its result does not depend on how it went."""

import contextlib
import errno
import os
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import psutil
import pytest

from iuq_core.errors import InputError
from iuq_pipeline.campaign import chunks
from tests.pipeline.simulators.bench import assert_exact, gathered

ROWS = np.random.default_rng(0).random((150, 3))

CAMPAIGN = """
import sys, resource, pathlib, numpy as np
from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.study.load import load_study

with open_campaign(load_study(sys.argv[1]), "simulator", pathlib.Path(sys.argv[2])) as campaign:
    for count in map(int, sys.argv[3:]):
        sum(1 for _ in campaign.simulate(np.random.default_rng(0).random((count, 3))))
        print(__import__("psutil").Process().memory_info().rss)
"""


def started(bench, *counts):
    command = [sys.executable, "-c", CAMPAIGN, bench.save(), bench.home, *map(str, counts or [len(ROWS)])]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def await_calls(bench, count, process):
    while len(bench.calls()) < count:
        assert process.poll() is None
        time.sleep(0.002)


def stored_curves(bench):
    with bench.campaign() as campaign:
        assert campaign.count_missing(ROWS) == 0
        return campaign.box.from_unit(ROWS), gathered(campaign.read(ROWS))


def test_one_worker_and_four_give_the_same(bench):
    first, _, curves = bench.use("vectorized", "raise", runs=300).train(workers=1)
    bench.home = bench.home.with_name("another home")
    second, _, same = bench.train(workers=4)
    assert np.array_equal(first.rows, second.rows) and np.array_equal(first.part, second.part)
    assert all(np.array_equal(curves[channel], same[channel], equal_nan=True) for channel in "yz")


def test_a_larger_budget_makes_only_the_new_runs(bench):
    small, *_ = bench.use("vectorized").train(runs=40)
    large, *_ = bench.train(runs=100)
    assert np.array_equal(large.rows[:40], small.rows) and np.array_equal(large.part[:40], small.part)
    assert len(bench.calls()) == 102


def test_after_each_kill_only_the_runs_in_flight_are_repeated(bench):
    bench.use("scalar", seconds=0.012, workers=2)
    for calls in (3, 66, 120):
        with started(bench) as process:
            await_calls(bench, calls, process)
            workers = psutil.Process(process.pid).children()
            process.kill()
        for worker in workers:
            with contextlib.suppress(psutil.NoSuchProcess):
                while worker.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)
    with bench.campaign() as campaign:
        campaign.make(ROWS)
    assert_exact(*stored_curves(bench))
    assert len(bench.calls()) <= len(ROWS) + 3 * 2


def test_two_processes_on_one_store_make_each_run_once(bench):
    bench.use("scalar", seconds=0.005)
    with started(bench, 50, 100, 150) as first, started(bench, 150) as second:
        assert first.wait() == second.wait() == 0
    assert_exact(*stored_curves(bench))
    assert set(Counter(bench.calls()).values()) == {1}


def test_memory_does_not_grow_with_the_number_of_runs(bench):
    bench.write("f.py", "import numpy as np\nf = lambda x, t: dict.fromkeys('yz', np.outer(x['a'], t))")
    bench.simulator = {"python": "f.py:f", "time": {"stop": 2, "points": 5001}}
    with started(bench, 2000, 10_000) as process:
        few, many = map(int, process.stdout.read().split())
    assert many - few < 0.25 * 8000 * 2 * 5001 * 4


def test_a_full_disk_loses_no_finished_run(bench, monkeypatch):
    bench.use("scalar", seconds=0.011)
    with bench.campaign() as campaign:
        campaign.make(ROWS[:10])

        def full(descriptor):
            raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch, pytest.raises(InputError, match="The disk is full"):
            patch.setattr(os, "fsync", full)
            campaign.make(ROWS[:20])
        assert campaign.count_missing(ROWS[:20]) == 10 and not list(bench.home.rglob("*.partial"))
        assert_exact(campaign.box.from_unit(ROWS[:20]), gathered(campaign.simulate(ROWS[:20])))
    assert len(bench.calls()) == 21


def test_an_outage_is_not_taken_for_failed_runs(bench):
    outage = bench.log.with_suffix(".outage")
    with bench.use("scalar").campaign() as campaign:
        campaign.make(ROWS[:50])
        outage.touch()
        with pytest.raises(InputError, match=r"has stopped working.*the mesh is tangled"):
            campaign.make(ROWS)
    outage.unlink()
    with bench.campaign() as campaign:
        assert campaign.count_missing(ROWS) == 100


def test_many_failures_in_a_row_may_be_a_region(bench):
    inside = np.column_stack([np.linspace(0.85, 1, 50), ROWS[:50, 1:]])
    with bench.use("scalar", "raise").campaign() as campaign:
        campaign.make(np.zeros((1, 3)))
        campaign.make(inside)
        assert all(campaign.errors(inside))


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: data.replace(data[6000:6004], b"oops")])
def test_a_damaged_file_is_set_aside_and_its_runs_are_made_again(bench, damage):
    with bench.use("vectorized").campaign() as campaign:
        campaign.make(ROWS)
    largest = max(bench.home.rglob("*.parquet"), key=lambda path: path.stat().st_size)
    largest.write_bytes(damage(largest.read_bytes()))
    with bench.campaign() as campaign:
        assert_exact(campaign.box.from_unit(ROWS), gathered(campaign.read(ROWS)))
    assert largest.with_suffix(".damaged").exists() and len(bench.calls()) == len(ROWS) + 64


def test_runs_in_a_later_format_are_refused_and_left_alone(bench, monkeypatch):
    with monkeypatch.context() as patch, bench.use("vectorized").campaign() as campaign:
        patch.setattr(chunks, "FORMAT_VERSION", 2)
        campaign.make(ROWS[:4])
    with pytest.raises(InputError, match="is in format 2"):
        bench.train()
    assert len(list(bench.home.rglob("*.parquet"))) == 1
