import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from iuq_core.errors import InputError
from iuq_pipeline.assessment import describe
from iuq_pipeline.assessment.model_errors import fit_all
from iuq_pipeline.assessment.performance_data import read_all
from iuq_pipeline.assessment.true_value import assess
from iuq_pipeline.study.load import load_study

METHODS = ["average", "stacking", "gaussian", "frank", "independent"]


def by(method, more=""):
    return f'[combination]\nmethod = "{method}"\n{more}'


@pytest.fixture
def panels(examples):
    estimates = {"beam": 165.0, "shell": 141.0, "solid": 156.0}
    return {
        name: {"file": examples / "panels.csv", "predicted": name, "estimate": each} for name, each in estimates.items()
    }


@pytest.mark.parametrize("method", METHODS)
def test_an_exact_copy_adds_no_confidence(write_study, work_through, panels, method):
    def answer(*names):
        return work_through(write_study(*(panels[name] for name in names), top=by(method)))[0]["quantity"]

    assert answer("shell", "shell") == answer("shell")
    assert answer("shell", "solid", "shell") == answer("shell", "solid")


def test_the_right_kind_of_error_gets_the_weight_in_any_unit(tmp_path, write_study, work_through):
    rng = np.random.default_rng(0)
    measured = np.geomspace(1, 50, 40)
    predicted = measured * np.exp(rng.normal(0, 0.1, 40))
    weights = []
    for unit in (1e-6, 1e6):
        pd.DataFrame({"measured": unit * measured, "predicted": unit * predicted}).to_csv(
            tmp_path / "pairs.csv", index=False
        )
        model = {"file": "pairs.csv", "estimate": 10 * unit}
        weights.append(work_through(write_study(model, model | {"error": "additive"}))[0]["models"]["b"]["weight"])
    assert weights[0] == pytest.approx(weights[1])
    assert weights[0] < 1e-3


def test_stated_factors_are_averaged_with_their_prior_weights(write_study, work_through):
    model = {"error": "additive", "factor": {"median": 1.0, "scatter": 2.0}}
    study = write_study(
        model | {"estimate": 11.0}, model | {"estimate": 41.0, "weight": 3.0}, top="thresholds = [12.0]"
    )
    summary, failed = work_through(study)
    assert summary["thresholds"][0]["probability"] == pytest.approx(0.25 * stats.norm.sf(1) + 0.75, abs=1e-5)
    assert list(failed) == ["models agree"]


def test_a_stated_correlation_gives_the_closed_form(write_study, work_through):
    model = {"error": "additive", "factor": {"median": 0.0, "scatter": 2.0}}
    for stated in ("correlation = [[1, 0.5], [0.5, 1]]", "tau = 0.333333333333"):
        study = write_study(model | {"estimate": 10.0}, model | {"estimate": 12.0}, top=by("gaussian", stated))
        assert work_through(study)[0]["quantity"]["q95"] == pytest.approx(stats.norm(11, 3**0.5).ppf(0.95), rel=1e-4)


def test_held_out_tests_expose_a_false_independence(write_study, work_through, panels):
    models = panels["shell"], panels["solid"], panels["solid"] | {"estimate": 155.0}
    assert "90% intervals hold only" in work_through(write_study(*models, top=by("independent")))[1]["combination"]


def test_doubts_about_a_record_or_a_prior_fail_their_checks(write_study, work_through, panels):
    assert work_through(write_study(panels["solid"]))[1] == {}
    assert list(work_through(write_study(panels["solid"] | {"estimate": 900.0}))[1]) == ["tested range"]
    for upper, expected in [(50, ["prior agrees"]), (1e6, [])]:
        prior = f'[prior]\ndistribution = "uniform"\nlower = 0\nupper = {upper}'
        assert list(work_through(write_study(panels["solid"], top=prior))[1]) == expected


@pytest.mark.parametrize(
    ("method", "message"),
    [("stacking", "Stacking needs tests.*no tests of `b`"), ("frank", "cannot be fitted.*State `tau`")],
)
def test_nothing_is_fitted_to_a_stated_factor(write_study, panels, method, message):
    stated = {"estimate": 150.0, "factor": {"median": 1.0, "scatter": 0.1}}
    with pytest.raises(InputError, match=message):
        describe(write_study(panels["shell"], stated, top=by(method)))


@pytest.fixture
def coded(tmp_path, write_study):
    def make(source, more=""):
        (tmp_path / "code.py").write_text(f"import numpy as np\n{source}")
        parts = [
            {"part": "x", "estimate": 6.0, "factor": {"median": 2.0, "scatter": 0.3}},
            {"part": "x", "estimate": 5.0, "factor": {"median": 1.0, "scatter": 0.3}},
            {"part": "y", "estimate": 10.0, "factor": {"median": 1.0, "scatter": 0.4}},
        ]
        return write_study(*parts, top=f'[code]\npython = "code.py:f"\n{more}')

    return make


def test_averaged_parts_are_carried_through_a_code_that_is_loaded_afresh(tmp_path, coded, work_through):
    study = coded("from constants import GAIN\ndef f(p): return GAIN * p['x'] * p['y']")
    for gain in (1, 2):
        (tmp_path / "constants.py").write_text(f"GAIN = {gain}")
        found = np.array(list(work_through(study)[0]["quantity"].values()))
        levels = stats.lognorm(0.5, scale=[[30 * gain], [50 * gain]]).cdf(found).mean(axis=0)
        assert levels == pytest.approx([0.5, 0.05, 0.95], abs=2e-3)


@pytest.mark.parametrize(
    ("source", "more", "message"),
    [
        ("def f(p): return p['z']", "", r"KeyError: 'z' \(line 2\). It is given a mapping from x, y"),
        ("def g(p): pass", "", "no function `f`"),
        ("def f(p): return 1.0", "", "must return an array of 256 real numbers"),
        ("def f(p): return np.sqrt(p['x'] - 3)", "", "gives no number in .* cases, as at x = "),
        ("import time\ntime.sleep(60)", "timeout = 0.1", "ended after 0.1 s"),
    ],
)
def test_a_codes_fault_is_named(coded, source, more, message):
    with pytest.raises(InputError, match=message):
        describe(coded(source, more))


def test_the_gasification_models_are_not_independent(test_data, examples, tmp_path):
    script = runpy.run_path(str(examples / "gasification" / "prepare.py"))
    measured = script["write_study"](script["all_pairs"](test_data / "gasification"), tmp_path, 200, "gaussian")
    study = load_study(tmp_path / "study.toml")
    data = read_all(study)
    errors = fit_all(study, data)
    assert assess(study, data, errors).distribution.cdf(measured) == pytest.approx(0.5, abs=0.45)
    independent = load_study(tmp_path / "study.toml", {"combination": {"method": "independent"}})
    assert "90% intervals hold only" in assess(independent, data, errors).checks[0].message
