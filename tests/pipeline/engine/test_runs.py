import json
import os
import shutil

import numpy as np
import pytest

from iuq_core.errors import InputError
from iuq_pipeline import load_result, run_study

pytestmark = pytest.mark.usefixtures("untracked")

ALL = ["dataset", "training_set", "fit", "report"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_publishes_what_load_result_reads(study, toy, tmp_path):
    result = run_study(study)
    assert toy.calls == ALL
    assert result == load_result("results/toy")
    assert result.folder == tmp_path / "results" / "toy"
    assert list(result.fit["value"]) == [2, 4, 6]
    np.testing.assert_array_equal(result.model, [2, 4, 6])

    summary = json.loads((result.folder / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["format_version"], summary["total"], summary["undefined"]) == (1, 12, None)
    assert list(summary["seconds"]) == ALL
    assert summary["checks_seen"] == ["enough data"]
    assert summary["checks"] == [{"name": "enough data", "passed": False, "message": f"3 values of {toy.NASTY}"}]
    sha256_of_2 = "d4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35"
    assert summary["provenance"]["sources"]["model"] == [{"name": "model.txt", "sha256": sha256_of_2}]

    page = result.report.read_text()
    assert sha256_of_2 in page and summary["provenance"]["dagster_run"] in page
    assert "&lt;img" in page and "<img" not in page


def test_exactly_what_a_change_touches_is_computed_again(study, toy, tmp_path):
    def rerun(path=study, **overrides):
        toy.calls.clear()
        return run_study(path, overrides=overrides).summary["total"], list(toy.calls)

    rerun()
    assert rerun() == (12, [])
    assert rerun(gain=2) == (24, ["fit", "report"])
    assert rerun(seed=1) == (18, ALL[1:])

    data = study.with_name("data.txt")
    before = data.stat()
    data.write_text("1 2 4")
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rerun() == (14, ["dataset", "fit", "report"])
    assert rerun(shutil.copytree(study.parent, tmp_path / "moved") / study.name) == (14, [])


def test_bad_data_stops_before_simulating_and_leaves_results_whole(study, toy):
    published = contents(folder := run_study(study).folder)
    study.with_name("data.txt").write_text("1 two")
    study.with_name("model.txt").write_text("3")
    toy.calls.clear()
    with pytest.raises(InputError, match="text among the numbers"):
        run_study(study)
    assert toy.calls == ["dataset"]
    assert contents(folder) == published


@pytest.mark.parametrize(("changer", "changed_back"), [("dataset", False), ("training_set", True)])
def test_a_file_that_changes_during_a_run_leaves_nothing_under_the_wrong_key(study, toy, changer, changed_back):
    model = study.with_name("model.txt")
    toy.hooks[changer] = lambda: (model.write_text("5"), changed_back and model.write_text("2"))
    with pytest.raises(InputError, match=r"model\.txt changed during the run"):
        run_study(study)
    toy.hooks.clear()
    toy.calls.clear()
    model.write_text("2")
    assert run_study(study).summary["total"] == 12
    assert toy.calls == ALL[1:]


def test_no_later_step_works_with_a_changed_simulator(study, toy, home):
    toy.hooks["fit"] = lambda: study.with_name("model.txt").write_text("5")
    with pytest.raises(InputError, match=r"model\.txt changed during the run, so `fit` was not stored"):
        run_study(study)
    assert not (home / "store" / "fit").exists()


def test_a_run_keeps_to_the_version_that_it_began_with(study, toy):
    toy.hooks["fit"] = lambda: (study.with_name("data.txt").write_text("9"), study.write_text('name="toy"\ngain=7'))
    assert run_study(study).summary["total"] == 12


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_stopped_run_keeps_its_finished_work(study, toy, error):
    def stop():
        raise error

    toy.hooks["fit"] = stop
    with pytest.raises(error):
        run_study(study)
    toy.hooks.clear()
    toy.calls.clear()
    run_study(study)
    assert toy.calls == ["fit", "report"]


def test_a_damaged_entry_is_computed_again(study, toy, home):
    run_study(study)
    stored = next(home.glob("store/fit/*/value/arrays.safetensors"))
    stored.write_bytes(stored.read_bytes()[:-8] + bytes(8))
    toy.calls.clear()
    assert run_study(study, overrides={"label": "new"}).summary["total"] == 12
    assert toy.calls == ["fit", "report"]


def test_publishing_touches_only_its_own_files(study, tmp_path):
    out = tmp_path / "mine"
    (out / "model").mkdir(parents=True)
    mine = [out / "notes.parquet", out / "model" / "solver.py"]
    for path in mine:
        path.write_text("mine")
    first = run_study(study, out, {"extra_table": True})
    second = run_study(study, out)
    assert (list(first.tables), list(second.tables)) == (["extra", "fit"], ["fit"])
    assert sorted(path.name for path in out.iterdir()) == [
        "fit.parquet",
        "model",
        "notes.parquet",
        "report.html",
        "summary.json",
    ]
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    with pytest.raises(InputError, match="other results since"):
        first.model  # noqa: B018


def test_results_never_replace_an_input(study):
    data = study.with_name("data.txt")
    data.symlink_to(data.rename(study.with_name("fit.parquet")))
    with pytest.raises(InputError, match="which the study reads"):
        run_study(study, study.parent)
    assert data.read_text() == "1 2 3"


def test_faults_that_cost_no_work(study, toy, tmp_path):
    with pytest.raises(InputError, match="not a folder that can be written"):
        run_study(study, study / "below_a_file")
    with pytest.raises(InputError, match=r"has no summary\.json"):
        load_result(tmp_path)
    study.with_name("model.txt").unlink()
    with pytest.raises(InputError, match=r"model\.txt cannot be read"):
        run_study(study)
    assert toy.calls == []
