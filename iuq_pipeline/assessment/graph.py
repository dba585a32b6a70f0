"""How an assessment's steps depend on one another, on the study's settings and on its files.

performance_data -> model_errors -> true_value -> report
                                      evidence ----^
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from iuq_pipeline.simulators.imports import data_read_by, with_local_imports
from iuq_pipeline.step import Graph, Source, Step
from iuq_pipeline.study.assessment import READING_KEYS, AssessmentStudy, CodeSettings

RECORD_CHECKS = ("held-out coverage", "typical tests", "tested range", "steady error", "independent tests")


def assessment_graph(study: AssessmentStudy) -> Graph:
    """Only the steps that the study has a use for."""
    sources, steps = [], []
    if files := list(dict.fromkeys(model.file for model in study.models if model.file)):
        sources.append(Source("performance_files", "Measured values, and the models' values for them.", lambda: files))
    if code := study.code:
        sources.append(Source("code", "The code whose parts the models estimate.", lambda: _code_files(code)))
    if study.models:
        steps += _model_steps(study, files)
    if study.evidence:
        steps.append(
            Step(
                "evidence",
                "The interval estimates combined, and their conflict.",
                "iuq_pipeline.assessment.evidence",
                settings=_dotted(study, {"evidence"}),
                checks=("evidence conflict",),
            )
        )
    report = Step(
        "report",
        "The answer as a page, a summary and tables.",
        "iuq_pipeline.assessment.report",
        reads=tuple(step.name for step in steps),
        settings=_dotted(study, {"name", "quantity", "unit", "thresholds"}),
        checks=("evidence agrees",) if study.models and study.evidence else (),
    )
    return Graph(tuple(sources), (*steps, report))


def _model_steps(study: AssessmentStudy, files: list[Path]) -> list[Step]:
    names_suffice = len({file.name for file in files}) == len(files)  # which stay the same when the folder is moved
    which_file = {
        f"models.{model.name}.file": model.file and (model.file.name if names_suffice else str(model.file))
        for model in study.models
    }
    fitting = {"estimate", "experimental_error", "weighting", "estimate_group", "factor", "applicability"}
    return [
        Step(
            "performance_data",
            "Each model's record: measured values beside the model's own.",
            "iuq_pipeline.assessment.performance_data",
            settings=which_file | _of_models(study, {*READING_KEYS, "error"}),
            sources=("performance_files",) if files else (),
        ),
        Step(
            "model_errors",
            "Each model's bias, scatter and uncertainty factor.",
            "iuq_pipeline.assessment.model_errors",
            reads=("performance_data",),
            settings=_of_models(study, fitting),
            checks=RECORD_CHECKS if files else (),
        ),
        Step(
            "true_value",
            "The distribution of the true value, from each model and from all together.",
            "iuq_pipeline.assessment.true_value",
            reads=("performance_data", "model_errors"),
            settings=_of_models(study, {"weight", "part"})
            | _dotted(study, {"seed", "prior", "combination", "code", "upset"}),
            sources=("code",) if study.code else (),
            checks=(
                *(("combination", "models agree") if len(study.models) > len(study.parts) else ()),
                *(("prior agrees",) if study.prior else ()),
                *(("code runs",) if study.code else ()),
            ),
        ),
    ]


def _code_files(code: CodeSettings) -> list[Path]:
    listed = [each for path in code.files for each in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    own = with_local_imports(code.file, [code.folder]) if code.file.is_file() else [code.file]
    read = [each for file in own if file.is_file() for each in data_read_by(file, code.folder)]
    return list(dict.fromkeys(file for file in [*own, *read, *listed] if not file.is_dir() and file.suffix != ".pyc"))


def _of_models(study: AssessmentStudy, keys: Collection[str]) -> dict[str, Any]:
    return {
        f"models.{model.name}.{key}": value
        for model in study.models
        for key, value in model.model_dump(mode="json", include=set(keys), exclude_defaults=True).items()
    }


def _dotted(study: AssessmentStudy, keys: set[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in study.model_dump(
        mode="json", include=keys, exclude={"code": {"files"}}, exclude_none=True
    ).items():
        settings |= {f"{key}.{name}": each for name, each in value.items()} if isinstance(value, dict) else {key: value}
    return settings
