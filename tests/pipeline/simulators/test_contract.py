"""What holds for every kind of simulator."""

import time

import numpy as np
import psutil
import pytest

from iuq_core.errors import InputError
from iuq_pipeline.study.load import load_study
from tests.pipeline.simulators.bench import KINDS, TIMES, assert_exact, exact

every_kind = pytest.mark.parametrize("kind", KINDS)


@every_kind
def test_runs_are_the_models_and_are_made_once(bench, kind):
    design, rows, curves = bench.use(kind).train()
    assert_exact(rows, curves)
    assert design.usable.all() and design.repeated_runs == 2 and design.repeat_scatter == {"y": 0, "z": 0}
    assert len(bench.calls()) == len(rows) + 2 <= 42
    assert bench.check().passed

    again, _, same = bench.train()
    assert len(bench.calls()) == len(rows) + 2
    assert np.array_equal(again.rows, design.rows) and np.array_equal(same["z"], curves["z"])


@every_kind
def test_a_failing_region_is_named_and_spoils_no_other_run(bench, kind):
    design, rows, curves = bench.use(kind, "raise", runs=64).train()
    assert np.array_equal(design.usable, rows[:, 0] <= 1.8)
    assert_exact(rows, curves, design.usable)
    assert np.isnan(curves["y"][~design.usable]).all()
    assert design.failure_region.probability(np.array([[0.9, 0.5, 0.5], [0.7, 0.5, 0.5]])).tolist() == [1, 0]
    check = bench.check()
    assert not check.passed and ("where a > 1.8" in check.message or "where a > 1.79" in check.message)
    assert kind in ("fmu", "umbridge", "elsewhere") or "the mesh is tangled" in check.message


@every_kind
def test_a_curve_that_ends_early_is_valid_up_to_there(bench, kind):
    design, rows, curves = bench.use(kind, "early", runs=20).train()
    expected = np.where((rows[:, :1] > 1.8) & (TIMES > 1.01), np.nan, exact(rows)["y"])
    np.testing.assert_allclose(curves["y"], expected, rtol=1e-6)
    assert design.usable.all() and design.short_runs == np.sum(rows[:, 0] > 1.8) > 0


@every_kind
def test_when_every_run_fails_it_stops_early_with_the_first_error(bench, kind):
    bench.use(kind, "raise", edge=0, runs=300)
    with pytest.raises(InputError, match=r"no usable run in \d+ attempts\. The first error, at a = 1\.\d+, b = "):
        bench.train()
    assert kind == "elsewhere" or len(set(bench.calls())) <= 48


@every_kind
def test_two_answers_for_one_input_are_refused(bench, kind):
    with pytest.raises(InputError, match=r"two answers for one input.*`y` differed"):
        bench.use(kind, "random", edge=0, runs=200).train()
    assert kind == "elsewhere" or len(bench.calls()) <= 38


@every_kind
def test_a_missing_channel_is_refused_before_the_design_is_run(bench, kind):
    bench.use(kind)
    bench.path.write_text(bench.path.read_text().replace('z = "z.csv"', 'Z = "z.csv"'))
    with pytest.raises(InputError, match=r"channel `Z`.*Did you mean `z`\?"):
        bench.train()
    assert kind == "elsewhere" or len(bench.calls()) <= 4


@pytest.mark.parametrize("kind", ["vectorized", "executable", "fmu"])
def test_a_crash_is_one_failed_run(bench, kind):
    design, rows, curves = bench.use(kind, "crash", edge=1.95, runs=20).train()
    assert np.array_equal(design.usable, rows[:, 0] <= 1.95) and not design.usable.all()
    assert_exact(rows, curves, design.usable)
    assert "signal 6" in design.first_error


@pytest.mark.parametrize("kind", ["scalar", "executable"])
def test_a_run_that_never_returns_is_ended_with_all_that_it_started(bench, kind):
    design, rows, _ = bench.use(kind, "hang", edge=1.95, runs=20, timeout=2).train()
    assert np.array_equal(design.usable, rows[:, 0] <= 1.95)
    assert "time limit of 2 s" in design.first_error
    children = list(map(int, bench.log.with_suffix(".children").read_text().split()))
    deadline = time.monotonic() + 5
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert children and not any(map(is_running, children))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_several_simulators_share_the_inputs(bench):
    from iuq_core.progress import silent
    from iuq_pipeline.campaign import open_campaign
    from iuq_pipeline.step import Context
    from iuq_pipeline.steps import training_set

    decay = {"command": ["awk", "BEGIN { for (t = 0; t < 3; t++) print {{ a }} * exp(-{{ b }} * t) }"]}
    decay |= {"time": [0, 1, 2], "runs": 20, "outputs": {"y": {}}}
    bench.use("vectorized").path.write_text(bench.path.read_text().replace("[simulator]", "[simulators.full]"))
    data = [{"name": name, "simulator": name, "files": {c: f"{c}.csv"}} for name, c in (("decay", "y"), ("full", "z"))]
    study = load_study(bench.path, {"simulators": {"full": bench.simulator, "decay": decay}, "data": data})
    designs = training_set.compute(Context(study, bench.home, silent)).designs
    for name, channel, count in (("decay", "y", 20), ("full", "z", 40)):
        with open_campaign(study, name, bench.home) as campaign:
            [batch] = campaign.read(designs[name].rows)
        expected = exact(campaign.box.from_unit(designs[name].rows), campaign.times)[channel]
        assert list(batch.curves) == [channel] and len(expected) == count
        np.testing.assert_allclose(batch.curves[channel], expected, rtol=1e-5)
