import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats

from iuq_core.errors import InputError
from iuq_pipeline import load_result, run_study
from iuq_pipeline.study.load import load_study

from .conftest import write_curves

PEAK = "<b>peak</b>"
LIMIT = {"name": "peak", "channel": "y", "statistic": "max", "below": 2.0}
SIMULATOR = '[simulator]\npython = "other.py:simulate"\ntime = { stop = 2.0, points = 11 }\nworkers = 1\n'


def failed(result):
    return [each.name for each in result.checks if not each.passed]


def test_a_run_gives_bounds_a_design_sensitivity_and_next_steps(result):
    summary, peak = result.summary, result.summary["requirements"][PEAK]
    assert peak["lower"] < stats.norm.sf(1.3) < peak["upper"] < 0.35
    assert summary["design"]["values"]["gap"] == pytest.approx(0.3, abs=0.03)
    assert summary["design"]["any_requirement"]["upper"] < peak["upper"]
    assert summary["sensitivity"]["requirements"][PEAK]["=level"]["shapley"] == pytest.approx(0.64, abs=0.15)
    assert summary["next_steps"][0]["subject"] == "rig"
    assert peak["confirming_runs"] >= 5 and not failed(result)
    assert 200 + peak["confirming_runs"] < summary["simulator_runs"] - summary["design"]["simulator_runs"] <= 420
    assert {"probability_boxes", "sensitivity", "next_steps"} <= result.tables.keys()
    page = BeautifulSoup(result.report.read_text(), "html.parser")
    titles = {each.text for each in page.find_all("h2")}
    assert {"Requirements", "The best design", "What drives the scatter", "What to do next"} <= titles
    assert PEAK in page.text and not page.find("b", string="peak")


def test_a_new_limit_recalibrates_nothing_and_one_never_reached_gets_an_upper_limit(result, folder):
    far = LIMIT | {"name": PEAK, "below": 100.0}
    again = run_study(folder / "study.toml", folder / "again", {"requirements": [far], "design": None})
    computed = {name for name, each in again.summary["provenance"]["steps"].items() if not each["cached"]}
    assert computed == {"failure_probability", "next_steps", "report"}
    peak = again.summary["requirements"][PEAK]
    assert peak["lower"] == peak["best"] == 0 < peak["upper"] < 0.01


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"requirements": [LIMIT | {"window": [0.5, 3]}]}, "must lie within the simulator's times, 0 to 1"),
        ({"requirements": [LIMIT | {"conditions": {"gaps": 1}}]}, "Did you mean `gap`"),
        ({"requirements": [LIMIT | {"conditions": {"gap": 2}}]}, "outside `conditions.gap`"),
        ({"requirements": [LIMIT | {"conditions": {"gap": 1}}]}, "is a design variable"),
        ({"requirements": []}, "needs [[requirements]]"),
        ({"design": {"variables": ["slope"]}}, "not under [conditions]"),
    ],
)
def test_faults_in_the_study_file(folder, overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_study(folder / "study.toml", overrides)


def test_prediction_past_the_calibrations_bounds(result, folder, iuq):
    code, output = iuq("predict", result.folder, folder / "study.toml", "--at", "gap=1.3", "--runs", 80)
    found = load_result(folder / "results-prediction")
    assert code == 0 and "no specimen was tested under such conditions" in output
    assert found.bounds.iloc[-1][["lower", "upper"]].tolist() == pytest.approx([5 - 0.42, 5 + 0.42], abs=0.12)
    assert found.summary["requirements"][PEAK]["lower"] > 0.9
    assert failed(found) == ["discrepancy_carries_over", "requirements_measured"]


def test_prediction_of_what_was_tested_keeps_the_discrepancy_and_the_surrogate(result, folder, tmp_path):
    found = result.predict(folder / "study.toml", out=tmp_path)
    assert not failed(found) and found.summary["simulator_runs"] <= 50
    assert found.bounds["upper"].to_numpy() == pytest.approx(result.bounds["upper"].to_numpy(), abs=0.08)


def test_prediction_by_another_simulator_with_a_condition_of_its_own(result, tmp_path):
    source = 'def simulate(x, t):\n    return {"force": (x["load"] * x["slope"])[:, None] * t}\n'
    (tmp_path / "other.py").write_text(source)
    (path := tmp_path / "other.toml").write_text(SIMULATOR + "[conditions]\nload = [1, 9]\n")
    found = result.predict(path, {"load": 5}, channels=["force"], runs=60, out=tmp_path / "out")
    assert found.bounds.iloc[-1][["lower", "upper"]].tolist() == pytest.approx([7.5, 12.5], abs=0.7)
    assert not found.summary["channels"]["force"]["discrepancy_carries_over"]
    with pytest.raises(InputError, match="--at load=VALUE"):
        result.predict(path, channels=["force"], out=tmp_path / "out")
    with pytest.raises(InputError, match="force"):
        result.predict(path, {"load": 5}, channels=["forse"], runs=40, out=tmp_path / "out")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--at", "gaps=1"], "Did you mean `gap`"),
        (["--at", "gap"], "NAME=VALUE"),
        (["--at", "gap=nan"], "cannot be nan"),
        (["--at", "gap=0", "--at", "gap=1"], "twice"),
        (["--runs", "3"], "from 40 to"),
        (["--rival", "a"], "has no rivals"),
    ],
)
def test_faults_in_a_prediction(result, folder, iuq, words, message):
    code, output = iuq("predict", result.folder, folder / "study.toml", *words)
    assert code == 2 and message in output


def test_no_prediction_or_validation_replaces_a_calibration(result, folder):
    for work in (result.predict, result.validate):
        with pytest.raises(InputError, match="holds other results"):
            work(folder / "study.toml", out=result.folder)


@pytest.mark.parametrize(("scale", "code"), [(1.0, 0), (1.3, 3)])
def test_validation(result, tmp_path, iuq, scale, code):
    write_curves(tmp_path / "new.csv", 1, scale)
    (tmp_path / "new.toml").write_text('[[data]]\nname = "lot2"\nfiles = { y = "new.csv" }\nconditions = { gap = 0.5 }')
    assert iuq("validate", result.folder, tmp_path / "new.toml", "--strict", "--out", tmp_path / "out")[0] == code
    found = load_result(tmp_path / "out")
    assert found.summary["accepted"] == found.specimens["belongs"].all() == (not failed(found)) == (not code)
    assert (found.summary["experiments"]["lot2"]["y"]["pointwise_coverage"] > 0.85) == (not code)


def test_validation_on_the_calibrated_specimens_is_called_what_it_is(result, folder, tmp_path):
    assert failed(result.validate(folder / "study.toml", out=tmp_path)) == ["specimens_new"]


def test_export(result, tmp_path, iuq):
    for name in ("a.csv", "a.parquet"):
        assert iuq("export", result.folder, tmp_path / name, "--samples", 3000)[0] == 0
    text, exact = pd.read_csv(tmp_path / "a.csv"), pd.read_parquet(tmp_path / "a.parquet")
    assert list(text) == ["point", "'=level", "slope"] and np.allclose(text, exact)
    assert exact["slope"].std() == pytest.approx(result.summary["aleatory"]["slope"]["sd"], rel=0.05)
    assert result.distribution().marginals["slope"].mean() == pytest.approx(exact["slope"].mean(), abs=0.01)
    for words, message in [
        (["a.csv"], "--overwrite"),
        (["a.txt"], ".csv or"),
        (["b.csv", "--point", 9], "no epistemic"),
    ]:
        code, output = iuq("export", result.folder, tmp_path / words[0], *words[1:])
        assert code == 2 and message in output
