"""The definitions that the UI serves, driven in this process."""

import dagster as dg
import pytest

from iuq_core.errors import InputError
from iuq_pipeline import load_result, run_study
from iuq_pipeline.assets import launchpad
from iuq_pipeline.assets.instance import open_instance
from iuq_pipeline.assets.names import as_markdown
from iuq_pipeline.assets.studies import definitions_of
from iuq_pipeline.store.ledger import Ledger

pytestmark = pytest.mark.usefixtures("untracked")


@pytest.fixture
def instance(home):
    with open_instance(home) as instance:
        yield instance


def materialize(study, instance, *steps, **config):
    job = definitions_of([study]).resolve_job_def("toy_job")
    selection = [dg.AssetKey(["toy", step]) for step in steps] or None
    run_config = {"resources": {"study_toy": {"config": config}}}
    return job.execute_in_process(run_config, instance=instance, asset_selection=selection)


def test_a_broken_study_says_why_and_leaves_the_others(study):
    broken, twin, bad_cron = (study.with_name(f"{name}.toml") for name in ("broken", "twin", "cron"))
    broken.write_text("name = ")
    twin.write_text('name = "toy"')
    bad_cron.write_text('name = "cron"\nschedule = "daily"')
    definitions = definitions_of([broken, study, twin, bad_cron])
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert {dep.asset_key.to_user_string() for dep in specs["toy/dataset"].deps} == {"toy/data"}
    assert "Invalid value" in specs["broken_studies/broken_1"].description
    assert "is also that of" in specs["broken_studies/twin_3"].description
    assert "not a cron expression" in specs["broken_studies/cron_4"].description


def test_a_missing_file_fails_only_its_own_study_in_a_run_of_all(study, instance, tmp_path):
    (other := tmp_path / "other.toml").write_text('name = "other"')
    job = definitions_of([other, study]).resolve_implicit_global_asset_job_def()
    selection = [dg.AssetKey([name, "report"]) for name in ("other", "toy")]
    result = job.execute_in_process(instance=instance, raise_on_error=False, asset_selection=selection)
    (failure,) = result.get_step_failure_events()
    assert failure.step_key == "other__report" and "data.txt cannot be read" in failure.step_failure_data.error.message
    assert load_result("results/toy").summary["total"] == 12


def test_one_asset_brings_its_inputs_up_to_date_and_publishes_nothing(study, toy, instance, tmp_path):
    (event,) = materialize(study, instance, "fit").get_asset_materialization_events()
    assert toy.calls == ["dataset", "training_set", "fit"]
    assert event.materialization.metadata["plot"].value.startswith("![plot](data:image/png;base64,")
    assert not (tmp_path / "results").exists()


def test_the_launchpad_overrides_settings(study, toy, instance):
    result = materialize(study, instance, overrides={"gain": 2}, out="results/trial")
    assert load_result("results/trial").summary["total"] == 24
    (check,) = result.get_asset_check_evaluations()
    assert not check.passed and check.description == as_markdown(f"3 values of {toy.NASTY}")


@pytest.mark.parametrize(
    "config",
    [
        {"overrides": {"simulator.python": "other.py:f"}},
        {"overrides": {"simulators": {"fine": {"runs": 50, "command": ["other"]}}}},
        {"overrides": {"data": [{"file": "other.csv"}]}},
        {"out": "/elsewhere"},
        {"out": "results/../elsewhere"},
    ],
)
def test_the_launchpad_names_no_code_and_no_files(config):
    allowed = {"overrides": {"seed": 1, "simulator": {"runs": 50}, "simulators.fine.time.points": 9}, "out": None}
    assert launchpad.read(allowed) == (None, allowed["overrides"])
    with pytest.raises(InputError, match="The launchpad"):
        launchpad.read(allowed | config)


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("<b>*a*</b> ![i](x)", r"\<b\>\*a\*\</b\> \!\[i\](x)"),
        ("specimen `<b>`", "specimen `<b>`"),
        ("``<b>`", r"\`\`\<b\>\`"),
        ("a\n# http://b", "a \\# http:\u2060//b"),
    ],
)
def test_text_stays_text_in_markdown(text, markdown):
    assert as_markdown(text) == markdown


def test_the_sensor_waits_until_a_changed_file_is_whole(study, instance, home, monkeypatch):
    monkeypatch.setenv("IUQ_SETTLE_SECONDS", "0")
    sensor, cursor = definitions_of([study]).resolve_sensor_def("toy_changed"), None

    def runs_asked():
        nonlocal cursor
        asked = 0
        for _ in range(3):
            tick = sensor.evaluate_tick(dg.build_sensor_context(instance, cursor))
            cursor, asked = tick.cursor, asked + len(tick.run_requests)
        return asked

    assert runs_asked() == 0
    data = study.with_name("data.txt")
    data.touch()
    assert runs_asked() == 0
    with data.open("w") as file:
        print("4 5", file=file, flush=True)
        assert runs_asked() == 0
    with Ledger(home).turn("toy", "run", pytest.fail):
        assert runs_asked() == 0
    assert runs_asked() == 1
    for path, text in [(study.with_name("model.txt"), "3"), (study, 'name = "toy"\nseed = 1')]:
        path.write_text(text)
        assert runs_asked() == 1
    study.write_text("name = ")
    assert runs_asked() == 0


def test_a_schedule_piles_up_no_runs(study, instance, home):
    study.write_text('name = "toy"\nschedule = "30 2 * * *"')
    schedule = definitions_of([study]).resolve_schedule_def("toy_schedule")
    assert len(schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests) == 1
    with Ledger(home).turn("toy", "run", pytest.fail):
        assert not schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests


def test_a_killed_run_is_closed_by_the_next(study, instance, home):
    killed = instance.add_run(dg.DagsterRun("toy_job", status=dg.DagsterRunStatus.STARTED))
    (home / "studies").mkdir()
    (home / "studies" / "toy.running").write_text(killed.run_id)
    run_study(study)
    assert sorted(run.status.value for run in instance.get_runs()) == ["FAILURE", "SUCCESS"]
