import numpy as np
import pytest
from scipy import stats

from iuq_core.errors import InputError
from iuq_pipeline.assessment import describe
from iuq_pipeline.assessment.performance_data import read_all
from iuq_pipeline.assessment.shared_tests import shared_rows

CABLE = "measured,predicted\n360,375\n425,430\n455,470\n505,500\n575,520\n575,500\n"
NIST_COLUMNS = {"measured": "Measured Value", "predicted": "Predicted Value", "estimate": 100.0}


@pytest.fixture
def study_of(tmp_path, write_study):
    def make(*texts, **keys):
        for index, text in enumerate(texts):
            (tmp_path / f"pairs{index}.csv").write_text(text)
        return write_study(*({"file": f"pairs{index}.csv", "estimate": 470.0} | keys for index in range(len(texts))))

    return make


@pytest.mark.parametrize(
    ("file", "count", "experimental", "weighting", "scatter", "bias"),
    [
        ("Cable_Failure_Time", 35, 0.12, "bins", 0.15, 1.14),
        ("HGL_Temperature_Forced_Ventilation", 130, 0.07, "bins", 0.14, 1.09),
        ("HGL_Temperature_No_Ventilation", 32, 0.06, "bins", 0.06, 1.07),
        ("Entrainment", 87, 0.05, "bins", 0.05, 1.11),
        ("Smoke_Obscuration", 18, 0.19, "equal", 0.19, 1.01),
    ],
)
def test_nists_figures_are_reproduced_and_held_out_pairs_are_covered(
    test_data, write_study, work_through, file, count, experimental, weighting, scatter, bias
):
    keys = NIST_COLUMNS | {"file": test_data / "fds_validation" / f"FDS_{file}_Points.csv"}
    summary, failed = work_through(write_study(keys | {"experimental_error": experimental, "weighting": weighting}))
    model = summary["models"]["a"]
    assert model["tests"] == count
    assert np.round(list(model["nist"].values()), 2).tolist() == [bias, scatter, experimental]
    assert "held-out coverage" not in failed
    coverage = work_through(write_study(keys))[0]["models"]["a"]["held_out_coverage"]
    assert stats.binomtest(round(coverage * count), count, 0.9).pvalue > 0.05


def test_nists_placeholders_are_named_and_can_be_excluded(test_data, write_study, work_through):
    keys = NIST_COLUMNS | {"file": test_data / "fds_validation" / "FDS_Smoke_Concentration_Points.csv"}
    with pytest.raises(InputError, match=r"lines 27 and 30 .*1e-12.*placeholder.*exclude = \[27, 30\]"):
        describe(write_study(keys))
    assert work_through(write_study(keys | {"exclude": [27, 30]}))[0]["models"]["a"]["tests"] == 28
    assert "lines 27 and 30" in work_through(write_study(keys | {"error": "additive"}))[1]["typical tests"]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (CABLE + "1e-12,380\n", {}, r"pairs0.csv, line 8 .*placeholder"),
        (CABLE + "0,380\n400,410\n390,-2\n", {}, r"lines 8 and 10 .*zero or negative.*additive"),
        (CABLE + "-999,380\n", {"error": "additive"}, r"line 8 .*placeholder"),
        ("measured,predicted\n1,2\n3,4\n5,\n", {}, "too few pairs for model `a`. It has 2 usable"),
        ("measured,predicted\n1,2\n", {}, "too few pairs"),
        ("measured,predicted\n1,2\n2,4\n3,6\n", {}, "Model `a`, pairs0.csv: .*same amount in every test"),
        (CABLE + "400,about 410\n300,310\n", {}, "line 8, column `predicted`"),
        (CABLE, {"measured": "mesured"}, "Did you mean `measured`"),
        (CABLE, {"measured": "predicted"}, "the same column"),
        (CABLE, {"exclude": [1, 40]}, "names lines 1 and 40, where there are no data"),
        (CABLE.replace("measured,predicted", "measured (K),predicted (°C)"), {"error": "additive"}, "one unit"),
        ("g,measured,predicted\nx,1,2\n,2,3\ny,3,4\n", {"group": "g"}, "line 3, column `g`: a name is needed"),
        (CABLE, {"group": "measured", "estimate_group": 57}, "no test is in that group. Did you mean `575`"),
        (CABLE, {"estimate": 0.0}, "multiplicative error needs values above zero"),
        (CABLE, {"experimental_error": 5.0}, "5% is 0.05"),
        (CABLE, {"applicability": 0.1}, r"Model `a`: .*\[prior\]"),
    ],
)
def test_a_fault_is_named(study_of, text, keys, message):
    with pytest.raises(InputError, match=message):
        describe(study_of(text, **keys))


def test_a_spreadsheets_export_gives_the_same_answer_and_says_what_it_left_out(study_of, work_through):
    clean = work_through(study_of(CABLE))[0]["quantity"]
    rows = CABLE.replace(",", ",0;").splitlines()[1:]
    saved = "\r\n".join(["Cable tests;", "", "MEASURED [K];Predicted [K]", *rows[:3], ";", "480,0;n/a", *rows[3:]])
    assert work_through(study_of(saved))[0]["quantity"] == clean
    assert "Model `a` leaves out line 8 of pairs0.csv, for want of a value." in describe(study_of(saved))


def test_a_group_that_stands_apart_is_named_unless_the_estimate_has_its_own(study_of, work_through):
    biases = [1, -2, 0, 2, -1, 1.5, -0.5, 60]
    rows = [
        f"g{group},{460 + 10 * test},{460 + 10 * test + bias + test % 2}"
        for group, bias in enumerate(biases)
        for test in range(3)
    ]
    text = "\n".join(["rig,measured,predicted", *rows])
    assert "lines 23, 24 and 25" in work_through(study_of(text, group="rig"))[1]["typical tests"]
    summary, failed = work_through(study_of(text, group="rig", estimate_group="G3", error="additive"))
    assert summary["quantity"]["median"] == pytest.approx(470 - 2 - 1 / 3, abs=0.05)
    assert "typical tests" not in failed


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("360,1\n425,2\n455,3\n505,4\n575,5\n575,6\n", [[0, 0], [1, 1], [2, 2], [3, 3], [4, 4], [5, 5]]),
        ("360,1\n425,\n455,3\n505,4\n575,5\n575,6\n", [[0, 0], [2, 1], [3, 2], [4, 3], [5, 4]]),
        ("575,1\n505,2\n575,3\n455,4\n425,5\n360,6\n", [[0, 5], [1, 4], [2, 3], [3, 1]]),
        ("360,1\n401,2\n402,3\n403,4\n404,5\n405,6\n", []),
    ],
)
def test_tests_are_matched_by_their_measured_values(study_of, second, expected):
    assert shared_rows(read_all(study_of(CABLE, "measured,predicted\n" + second)).tests).tolist() == expected


def test_tests_are_matched_by_name(study_of):
    def rows(second):
        head = "id,measured,predicted\n"
        return shared_rows(read_all(study_of(head + "p,5,6\nq,5,4\nr,7,7.5\n", head + second, test="id")).tests)

    assert rows("R,7,8\nQ,5,5.5\nP,5,4\n").tolist() == [[0, 2], [1, 1], [2, 0]]
    with pytest.raises(InputError, match="lines 2 and 4: the test `p` is there 2 times"):
        rows("p,5,8\nq,5,5.5\np,5,4\n")
    with pytest.raises(InputError, match=r"`r` measured 7 in pairs0.csv, line 4 and 70 in pairs1.csv, line 2"):
        rows("r,70,80\nq,5,5.5\np,5,4\n")
