"""Exactly the steps that depend on a setting or a file get a new key, which is what has them computed again.

`test_starter.py` shows on a real run that no step reads a setting beyond these.
"""

import typing

import pytest

from iuq_pipeline.starter import write_starter
from iuq_pipeline.store.plan import Plan
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.section import Section

from .changes import CHANGES, DATA, FILES, RUNS, dependants


@pytest.fixture
def starter(tmp_path):
    for name in FILES:
        (tmp_path / name).write_text(name)
        (tmp_path / name).chmod(0o755)
    return write_starter(tmp_path)


def rekeyed(before, after):
    return {name for name in after.recipes if before.key(name) != after.key(name)}


def settings_of(table):
    """Every key of a table and of the tables within it, except those that only hold tables."""

    def tables_in(annotation):
        if isinstance(annotation, type) and issubclass(annotation, Section):
            return [annotation]
        return [each for part in typing.get_args(annotation) for each in tables_in(part)]

    for key, field in table.model_fields.items():
        within = tables_in(field.annotation)
        yield from (each for inner in within for each in settings_of(inner)) if within else [f"{table.__name__}.{key}"]


def test_every_setting_has_a_change():
    assert set(settings_of(CalibrationStudy)) - {change.setting for change in CHANGES} == set()


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change.setting)
def test_a_changed_setting(starter, change):
    before, after = Plan.of(starter, change.base), Plan.of(starter, change.base | change.overrides)
    assert rekeyed(before, after) == dependants(after, change.first)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("deflection.csv", DATA),
        ("second.csv", DATA),
        ("model.py", RUNS),
        ("helper.py", RUNS),
        ("solver", RUNS),
        ("other", ()),
        ("study.toml", ()),
    ],
)
def test_a_changed_file(starter, name, first):
    starter.with_name("second.csv").write_text("time,a\n0,1")
    starter.with_name("helper.py").write_text("GRAVITY = 9.81")
    model = starter.with_name("model.py")
    model.write_text(f"import helper\n{model.read_text()}")
    data = [{"name": stem, "files": {"deflection": f"{stem}.csv"}} for stem in ("deflection", "second")]
    overrides = {"data": data, "simulator.files": ["solver"]}

    before = Plan.of(starter, overrides)
    with starter.with_name(name).open("a") as file:
        file.write("\n# changed")
    assert rekeyed(before, Plan.of(starter, overrides)) == dependants(before, first)


def test_the_steps_down_to_the_surrogates_need_the_data_only_in_the_papers_method(starter):
    early = {"training_set", "ssae_features", "surrogates"}
    assert early & dependants(Plan.of(starter), DATA) == set()
    assert early & dependants(Plan.of(starter, {"method": "paper"}), DATA) == {"ssae_features", "surrogates"}


def test_a_renamed_folder_that_names_a_specimen(starter):
    for specimen in "ab":
        (starter.parent / "tests" / specimen).mkdir(parents=True)
        (starter.parent / "tests" / specimen / "curve.csv").write_text("time,deflection\n0,1")
    overrides = {"data": [{"name": "rig", "file": "tests/*/curve.csv", "channels": ["deflection"]}]}
    before = Plan.of(starter, overrides)
    (starter.parent / "tests" / "b").rename(starter.parent / "tests" / "c")
    assert rekeyed(before, Plan.of(starter, overrides)) == dependants(before, DATA)
