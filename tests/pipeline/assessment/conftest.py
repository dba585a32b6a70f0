import importlib
import json
from pathlib import Path

import pytest

from iuq_core.progress import silent
from iuq_pipeline.assessment import assessment_graph
from iuq_pipeline.assessment.summary import Assessed, summary_of
from iuq_pipeline.step import Context
from iuq_pipeline.store import codec
from iuq_pipeline.study.load import load_study


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[3] / "examples" / "assessments"


@pytest.fixture
def write_study(tmp_path):
    """Write a study of the given models, with `top` above them, and load it."""

    def write(*models, top=""):
        lines = ['name = "case"', 'kind = "assessment"', top]
        for index, model in enumerate(models):
            lines.append("[[models]]")
            for key, value in ({"name": "abcdef"[index]} | model).items():
                text = json.dumps(value, default=str)
                lines.append(f"{key} = {text.replace(':', ' =') if isinstance(value, dict) else text}")
        (tmp_path / "study.toml").write_text("\n".join(lines))
        return load_study(tmp_path / "study.toml")

    return write


@pytest.fixture
def work_through(tmp_path):
    """Run a study's steps without Dagster. Gives the summary and the failed checks, and if asked the deliverable."""

    def work(study, report=False):
        results, checks = {}, ()
        for step in assessment_graph(study).steps[: None if report else -1]:
            module, context = importlib.import_module(step.module), Context(study, tmp_path, silent, checks)
            inputs = {name: results[name] for name in step.reads}
            results[step.name] = module.compute(context, **inputs)
            told = module.record(context, results[step.name], **inputs).checks
            assert tuple(check.name for check in told) == step.checks
            checks += told
            if step.name != "report":
                codec.save(results[step.name], tmp_path / step.name)
                results[step.name] = codec.load(tmp_path / step.name)
        failed = {check.name: check.message for check in checks if not check.passed}
        if report:
            return results["report"], failed
        evidence = results.pop("evidence", None)
        return summary_of(study, Assessed(**results) if results else None, evidence), failed

    return work
