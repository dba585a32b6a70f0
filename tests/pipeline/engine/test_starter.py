"""The real pipeline, end to end, on the study that `iuq init` writes."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from iuq_pipeline import load_result, materialization, run_study, starter
from iuq_pipeline.store.plan import Plan
from iuq_pipeline.study.section import Section

from .changes import CHANGES, dependants
from .servers import BIN, environment

COUNTING = """

def simulate(x, t, uncounted=simulate):
    with open({calls!r}, "a") as file:
        file.write("*" * len(x["mass"]))
    return uncounted(x, t)
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A folder in which the starter, and a copy under another name, have been run at once on one empty store."""
    folder = tmp_path_factory.mktemp("starter")
    options = {"cwd": folder, "env": environment(IUQ_HOME=folder / "home")}
    subprocess.run([BIN / "iuq", "init"], check=True, **options)
    with (folder / "model.py").open("a") as model:
        model.write(COUNTING.format(calls=str(folder / "calls")))
    command = [BIN / "iuq", "run", "study.toml"]
    runs = [subprocess.Popen(command, **options), subprocess.Popen([*command, "--set", "name=copy"], **options)]
    assert [run.wait() for run in runs] == [0, 0]
    return folder


@pytest.fixture
def study(first_run, home, untracked, tmp_path):
    """A copy of the study, in a home that holds its store."""
    for name in ("store", "runs"):
        shutil.copytree(first_run / "home" / name, home / name)
    for name in ("study.toml", "model.py", "deflection.csv"):
        shutil.copy(first_run / name, tmp_path)
    return tmp_path / "study.toml"


def assert_same(one, other):
    def answer(result):
        return {key: value for key, value in result.summary.items() if key not in ("seconds", "provenance")}

    assert answer(one) == answer(other)
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], check_exact=True)


def reused(result):
    return {name for name, step in result.summary["provenance"]["steps"].items() if step["cached"]}


def test_the_starter_finds_its_truth(first_run):
    result = load_result(first_run / "results" / "mount")
    assert [check for check in result.checks if not check.passed] == []
    mass = result.summary["epistemic"]["mass"]
    assert 2.05 < mass["lower"] < starter.MASS < mass["upper"] < 2.15
    for name, (mean, sd) in {"stiffness": starter.STIFFNESS, "damping": starter.DAMPING}.items():
        found = result.summary["aleatory"][name]
        assert found["mean_interval"][0] < mean < found["mean_interval"][1]
        assert found["sd_interval"][0] < sd < found["sd_interval"][1]


def test_two_processes_on_one_store_give_one_answer(first_run):
    mount, copy = (load_result(first_run / "results" / name) for name in ("mount", "copy"))
    assert_same(mount, copy)
    assert mount.summary["provenance"]["mlflow_run"] and copy.summary["provenance"]["mlflow_run"]


def test_an_unchanged_rerun_computes_nothing(first_run, study):
    calls = (first_run / "calls").read_text()
    result = run_study(study)
    assert calls and (first_run / "calls").read_text() == calls
    assert reused(result) == set(result.summary["seconds"])
    assert_same(result, load_result(first_run / "results" / "mount"))


def add_specimens(path, count):
    table, rng = pd.read_csv(path), np.random.default_rng(1)
    mounts = {
        "stiffness": rng.normal(1050, 40, count),
        "damping": rng.normal(30, 4, count),
        "mass": np.full(count, 2.1),
    }
    curves = rng.normal(starter.simulate(mounts, table["time"].to_numpy())["deflection"], 0.05)
    table.assign(**{f"new_{number}": curve for number, curve in enumerate(curves)}).to_csv(path, index=False)


def test_more_specimens_reuse_the_surrogates_and_equal_a_run_from_nothing(first_run, study, home, iuq):
    add_specimens(study.with_name("deflection.csv"), 20)
    updated = run_study(study, "updated")
    assert reused(updated) == {"training_set", "ssae_features", "surrogates"}
    for name in ("store", "runs"):
        shutil.rmtree(home / name)
    afresh = run_study(study, "afresh")
    assert reused(afresh) == set()
    assert_same(updated, afresh)

    code, text = iuq("diff", first_run / "results" / "mount", "updated")
    assert code == 0 and "deflection.csv changed" in text and "centre moved" in text
    before, after = (
        each.summary["aleatory"]["stiffness"] for each in (load_result(first_run / "results" / "mount"), updated)
    )
    assert f"mean moved {(after['mean'] - before['mean']) / before['sd']:+.2f} old sd" in text


def test_no_step_reads_a_setting_that_its_key_lacks(study, home, monkeypatch):
    """Such a step would be reused after that setting had changed."""
    read, computing, compute_entry = set(), [], materialization.compute_entry

    def watched(step, *arguments):
        computing.append(step.name)
        entry = compute_entry(step, *arguments)
        computing.clear()
        return entry

    def get(table, key):
        if computing and key in type(table).model_fields:
            read.add((computing[0], f"{type(table).__name__}.{key}"))
        return object.__getattribute__(table, key)

    shutil.rmtree(home / "store")
    monkeypatch.setattr(materialization, "compute_entry", watched)
    monkeypatch.setattr(Section, "__getattribute__", get)
    run_study(study)

    plan = Plan.of(study)
    keyed = {change.setting: dependants(plan, change.first) for change in CHANGES if change.first}
    assert ("sn_fits", "DistributionSettings.degree") in read
    del keyed["DataSettings.simulator"], keyed["RequirementSettings.simulator"]  # keyed as each simulator's channels
    read -= {("dataset", f"CalibrationStudy.{key}") for key in ("aleatory", "epistemic")}  # of `space`, only conditions
    assert [(step, setting) for step, setting in read if setting in keyed and step not in keyed[setting]] == []
