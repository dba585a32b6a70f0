"""`iuq check` and `iuq design`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from iuq_pipeline.campaign import open_campaign
from iuq_pipeline.campaign.forecast import duration
from iuq_pipeline.cli import app
from iuq_pipeline.demo.twin import simulate
from iuq_pipeline.readers import read_dataset
from iuq_pipeline.starter import write_starter
from iuq_pipeline.study.load import load_study
from tests.pipeline.simulators.bench import gathered


@pytest.fixture
def iuq(iuq, bench, monkeypatch):
    monkeypatch.setenv("IUQ_HOME", str(bench.home))
    monkeypatch.chdir(bench.folder)
    return lambda name, *arguments: iuq(name, bench.save(), *arguments)


def test_check_tries_a_few_runs_which_are_kept_and_forecasts_the_rest(bench, iuq):
    bench.use("scalar", seconds=0.1, runs=6000, workers=2, time={"stop": 2, "points": 2001})
    code, text = iuq("check")
    assert code == 0 and len(bench.calls()) == 6
    assert "30 specimens" in text and "came out the same" in text and "Up to 6,294 runs to make" in text
    assert float(re.search(r"([\d.]+) min on 2 workers", text)[1]) >= 6294 * 0.1 / 2 / 60
    assert float(re.search(r"Disk: about ([\d.]+) MB", text)[1]) == pytest.approx(6294 * 2 * 2001 * 4e-6, rel=0.1)
    assert iuq("check")[0] == 0 and len(bench.calls()) == 6


def test_check_refuses_what_run_would(bench, iuq):
    bench.use("scalar", "raise", edge=0)
    code, text = iuq("check")
    assert code == 2 and "the mesh is tangled" in text and "Traceback" not in text
    (bench.folder / "y.csv").unlink()
    calls = bench.calls()
    assert iuq("check")[0] == 2 and bench.calls() == calls


def test_design_needs_no_simulator(bench, iuq):
    bench.simulator = {"python": "absent.py:simulate"}
    assert iuq("design") == (0, "Wrote 40 runs to design.csv.\n")
    assert list(pd.read_csv("design.csv")) == ["run", "a", "b", "k"]


def test_design_tells_how_each_run_ended(bench, iuq):
    bench.use("scalar", "raise").train(runs=32)
    assert iuq("design", "--status")[0] == 0
    table = pd.read_csv("status.csv")
    assert table["status"].tolist() == ["failed" if a > 1.8 else "ok" for a in table["a"][:32]] + ["not made"] * 8
    assert table["error"].dropna().str.contains("the mesh is tangled").all()
    assert iuq("design", "--status", "--out", "y.csv")[0] == 2


def test_durations_read_well():
    assert list(map(duration, [0.00021, 0.25, 3.21, 600, 7200, 1e6])) == [
        *("0.21 ms", "250 ms", "3.2 s", "10 min", "2.0 h", "12 days")
    ]


def test_the_stand_in_for_the_nasa_kit_needs_only_its_study_file(tmp_path):
    study = load_study(Path(__file__).parents[3] / "examples/nasa_kit/study.toml")
    assert [len(experiment.specimens) for experiment in read_dataset(study).experiments] == [100, 100]
    rows = np.random.default_rng(0).random((2, 9))
    for name in study.all_simulators:
        with open_campaign(study, name, tmp_path) as campaign:
            twin = simulate(dict(zip(campaign.box.names, 2 * rows.T, strict=True)), campaign.times)
            for channel, curves in gathered(campaign.simulate(rows)).items():
                np.testing.assert_allclose(curves, twin[channel], atol=1e-4)


def test_check_doubts_data_in_other_units(tmp_path, monkeypatch):
    monkeypatch.setenv("IUQ_HOME", str(tmp_path / "home"))
    study = write_starter(tmp_path / "study")
    assert "No fault was found" in CliRunner().invoke(app, ["check", str(study)]).output
    with (study.parent / "model.py").open("a") as model:
        model.write(
            "\ndef simulate(x, t, whole=simulate):\n    return {'deflection': whole(x, t)['deflection'] + 273}\n"
        )
    text = CliRunner().invoke(app, ["check", str(study)]).output
    assert "Look at `deflection`" in text and "No fault" not in text
