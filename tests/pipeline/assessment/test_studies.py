import json
import os
import shutil
import subprocess
import sys

import pytest

from iuq_pipeline.assessment import assessment_graph, describe
from iuq_pipeline.step import PROVENANCE_MARKER
from iuq_pipeline.study.assessment import AssessmentStudy, ModelSettings
from iuq_pipeline.study.load import load_study

CABLE_STUDY = """
name = "cable"
kind = "assessment"

[[models]]
name = "fds"
file = "pairs.csv"
measured = "Measured Value"
predicted = "Predicted Value"
estimate = 470.0
error = "multiplicative"       # or additive
"""
EXAMPLES = [
    "one_model",
    "factor",
    "groups",
    "applicability",
    "averaging",
    "dependent",
    "submodels",
    "upset",
    "evidence",
]


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gives_the_figures_in_the_manual(examples, work_through, name):
    study = load_study(examples / f"{name}.toml")
    deliverable, failed = work_through(study, report=True)
    manual = (examples.parents[1] / "docs" / "assessment.md").read_text(encoding="utf-8")
    row = next(line for line in manual.splitlines() if line.startswith(f"| `{name}.toml`"))
    assert "{median:.4g} ({q05:.4g} to {q95:.4g})".format(**deliverable.summary["quantity"]) in row
    assert failed == {}
    assert deliverable.page.count(PROVENANCE_MARKER) == 1
    assert describe(study)


def test_a_users_names_stay_text_and_evidence_is_set_against_the_models(examples, write_study, work_through):
    name = json.dumps("<b>$\\frac$</b>")
    top = (
        f"quantity = {name}\nunit = {name}\n[evidence]\nrange = [0, 1000]\n"
        f"[[evidence.sources]]\nname = {name}\nintervals = [{{ lower = 10, upper = 20 }}]"
    )
    model = {"file": examples / "panels.csv", "estimate": 150.0, "predicted": "solid"}
    study = write_study(model | {"name": json.loads(name)}, model | {"predicted": "shell"}, top=top)
    deliverable, failed = work_through(study, report=True)
    assert "<b>" not in deliverable.page
    assert "&lt;b&gt;$\\frac$" in deliverable.page
    assert list(failed) == ["evidence agrees"]


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_every_setting_reaches_a_key(examples):
    """A value that no step declared could change without anything being computed again."""
    study = load_study(examples / "one_model.toml")

    def declared(changed):
        return [step.settings for step in assessment_graph(changed).steps]

    others = {
        key: value
        for name in ("submodels", "upset", "evidence", "factor", "dependent")
        for key, value in load_study(examples / f"{name}.toml")
        if value and value != getattr(study, key)
    } | {"seed": 1}
    for key in AssessmentStudy.model_fields.keys() - {"kind", "schedule"}:
        assert declared(study.model_copy(update={key: others[key]})) != declared(study), key
    for key in ModelSettings.model_fields:
        model = study.models[0].model_copy(update={key: examples if key == "file" else "other"})
        assert declared(study.model_copy(update={"models": (model,)})) != declared(study), key


def test_a_codes_own_imports_and_data_are_among_its_sources(examples, tmp_path):
    folder = shutil.copytree(examples, tmp_path / "copy")
    (folder / "constants.py").write_text("LIMIT = float(open('limit.txt').read())")
    (folder / "limit.txt").touch()
    (folder / "margin.py").write_text("import constants\n")
    files = assessment_graph(load_study(folder / "submodels.toml")).sources[-1].files()
    assert [file.name for file in files] == ["margin.py", "constants.py", "limit.txt"]


def test_the_command_line_gives_the_closed_form_without_torch(examples, tmp_path):
    pairs = (examples / "cable.csv").read_text().replace("measured,predicted", "Measured Value,Predicted Value")
    (tmp_path / "pairs.csv").write_text(pairs)
    (tmp_path / "study.toml").write_text(CABLE_STUDY)
    outside = {key: value for key, value in os.environ.items() if not key.startswith(("IUQ", "DAGSTER", "MLFLOW"))}
    command = [sys.executable, "-X", "importtime", "-m", "iuq_pipeline.cli", "run", "study.toml"]
    ended = subprocess.run(command, cwd=tmp_path, env=outside, capture_output=True, text=True, check=True)
    summary = json.loads((tmp_path / "results" / "cable" / "summary.json").read_text())
    assert summary["quantity"] == pytest.approx({"median": 483.13, "q05": 410.46, "q95": 568.66}, rel=1e-4)
    assert "483.1" in ended.stdout
    assert "torch" not in ended.stderr
