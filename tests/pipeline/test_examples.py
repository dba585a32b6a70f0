"""Whole studies against their known truths and published fits."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from iuq_pipeline import run_study, starter
from iuq_pipeline.demo.folder import write_demo

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("IUQ_HOME", str(tmp_path / "home"))


@pytest.fixture
def example(tmp_path, test_data):
    def run(name, data_folder="."):
        shutil.copytree(EXAMPLES / name, tmp_path / name)
        shutil.copytree(
            test_data / name, tmp_path / name / data_folder, dirs_exist_ok=True, copy_function=shutil.copyfile
        )
        return run_study(tmp_path / name / "study.toml", tmp_path / "out")

    return run


def test_the_demo_finds_the_twins_truth(tmp_path):
    result = run_study(write_demo(tmp_path / "demo"), tmp_path / "out")
    summary, truth = result.summary, json.loads((tmp_path / "demo" / "truth.json").read_text())
    assert sum(len(each["surrogate_nrmse"]) for each in summary["channels"].values()) == 27
    assert summary["simulator_runs"] <= 2100
    assert all(
        each["lower"] <= truth["epistemic"][name] <= each["upper"] for name, each in summary["epistemic"].items()
    )
    assert np.prod([each["upper"] - each["lower"] for each in summary["epistemic"].values()]) < 0.1
    for name in ("a1", "a3", "a4", "a5"):
        own = np.concatenate([specimens[name] for specimens in truth["aleatory"].values()])
        assert summary["aleatory"][name]["mean"] == pytest.approx(own.mean(), abs=0.05)
        assert summary["aleatory"][name]["sd"] == pytest.approx(own.std(), rel=0.12)
    low, between, high = np.histogram(
        result.aleatory_samples.query("point == 0").a4, [0.45, 0.65, 0.85, 1.05, 1.25, 1.45]
    )[0][::2]
    assert between < min(low, high) / 2
    assert all(each.nets.left < 0.5 for each in result.model.discrepancies)
    assert all(
        each["reconstruction_nrmse"] <= each["linear_reconstruction_nrmse"] for each in summary["channels"].values()
    )


def test_the_papers_method_runs_every_step_and_its_box_holds_the_truth(tmp_path):
    small = {"method": "paper", "simulator.runs": 400, "plausibility.grid": [64, 2048], "plausibility.points": 2}
    result = run_study(starter.write_starter(tmp_path / "study"), tmp_path / "out", small)
    mass = result.summary["epistemic"]["mass"]
    assert mass["lower"] < starter.MASS < mass["upper"] < mass["lower"] + 0.95
    assert result.model.fits.distributions[0].describe() == "a sliced normal of degree 2"
    assert result.retrievals.query("point == 0").misfit.median() < 0.05


def test_virklers_panels_match_the_reference_fit(example):
    result = example("virkler")
    r, m = (result.summary["aleatory"][name] for name in ("r", "m"))
    assert r["mean"] == pytest.approx(-16.016, abs=0.02) and r["sd"] == pytest.approx(0.066, rel=0.2)
    assert m["mean"] == pytest.approx(3.068, abs=0.1) and m["sd"] == pytest.approx(0.211, rel=0.2)
    (discrepancy,) = result.model.discrepancies
    assert discrepancy.misfit * discrepancy.scale == pytest.approx(3243, rel=0.1), "the law's misfit is not noise"


def test_theophylline_matches_the_published_mixed_model(example):
    summary = example("theophylline").summary
    ke, ka, clearance = summary["epistemic"]["ln_ke"], summary["aleatory"]["ln_ka"], summary["aleatory"]["ln_Cl"]
    assert -2.9 < ke["lower"] < -2.455 < ke["upper"] < -2.1
    assert ka["mean"] == pytest.approx(0.466, abs=0.1) and ka["sd"] == pytest.approx(0.644, rel=0.15)
    assert clearance["mean"] == pytest.approx(-3.227, abs=0.05) and clearance["sd"] == pytest.approx(0.167, rel=0.15)


def test_thermogravimetry_on_32_grids_matches_the_reference_fit(example):
    best = example("pmma_tga", "data").retrievals.query("point == 0")
    assert len(best) == 32
    assert best.E.median() == pytest.approx(134, abs=10)
    assert best.ln_k.median() == pytest.approx(-5.61, abs=0.1)
