import socket

import pytest

from iuq_pipeline import run_study


def family(client, result):
    """A materialization's parent run, and its children by step."""
    parent = client.get_run(result.summary["provenance"]["mlflow_run"])
    children = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
    return parent, {child.info.run_name: child for child in children}


def artifacts(client, run):
    return [each.path for each in client.list_artifacts(run.info.run_id)]


def test_each_step_is_a_child_run_and_a_reused_one_points_to_its_maker(study, toy, home, tmp_path):
    from mlflow import MlflowClient

    first = run_study(study)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "results", "study"]
    client = MlflowClient(f"sqlite:///{home}/mlflow.db")
    parent, made = family(client, first)
    assert client.get_experiment(parent.info.experiment_id).name == "toy"
    assert {run.info.status for run in (parent, *made.values())} == {"FINISHED"}
    assert sorted(made) == ["dataset", "fit", "report", "training_set"]
    assert artifacts(client, parent) == ["report.html", "summary.json"]
    assert artifacts(client, made["fit"]) == ["figure.png"]
    assert made["fit"].data.params == {"gain": "1.0", "layers": "3"}
    assert (parent.data.metrics["fit/nrmse/y _m_"], parent.data.metrics["fit/nrmse/y _m__2"]) == (0.25, 0.5)
    curve = client.get_metric_history(made["fit"].info.run_id, "loss/net")
    assert {(0, 1.0), (999, 0.0)} <= {(point.step, point.value) for point in curve}

    toy.hooks["report"] = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        run_study(study, overrides={"label": "new"})
    runs = client.search_runs([parent.info.experiment_id], f"tags.dagster_run != '{parent.data.tags['dagster_run']}'")
    again = {run.data.tags.get("step"): run for run in runs}
    assert again["fit"].data.tags["made_by_run"] == made["fit"].info.run_id
    assert [again[step].info.status for step in ("fit", "report", None)] == ["FINISHED", "FAILED", "FAILED"]


@pytest.mark.parametrize("uri", ["http://me:pw7Qx@127.0.0.1:{}", "postgresql+psycopg2://me:pw7Qx@127.0.0.1:{}/runs"])
def test_a_server_that_is_down_costs_no_result_and_shows_no_password(study, home, monkeypatch, caplog, uri):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.format(not_listening.getsockname()[1]))
        result = run_study(study)
    assert (result.summary["total"], result.summary["provenance"]["mlflow_run"]) == (12, None)
    assert caplog.text.count("This run is not tracked") == 1
    assert "pw7Qx" not in caplog.text
    written = [path for folder in (home, result.folder) for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in written if b"pw7Qx" in path.read_bytes()]
