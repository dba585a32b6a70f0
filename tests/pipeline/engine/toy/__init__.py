"""A study of four steps with no mathematics, on which the engine is tested.

data -> dataset ------> fit -> report
model -> training_set --^
"""

import tomllib
from pathlib import Path
from typing import Any

from iuq_core.errors import InputError
from iuq_pipeline.step import Graph, Source, Step
from iuq_pipeline.study.common import StudyBase

NASTY = "<img src=x onerror=alert(1)> **b** [l](http://example.invalid) =1+1"

calls: list[str] = []
"""The steps computed, in order."""
hooks: dict[str, Any] = {}
"""What to call in the middle of a step."""


class ToyStudy(StudyBase):
    folder: Path
    gain: float = 1.0
    label: str = NASTY
    extra_table: bool = False


def load_study(path, overrides=None):
    try:
        return ToyStudy(folder=path.absolute().parent, **(tomllib.loads(path.read_text()) | (overrides or {})))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def graph_of(study):
    shown = {"name": study.name, "label": study.label, "extra_table": study.extra_table}
    return Graph(
        sources=(
            Source("data", "Numbers.", lambda: [study.folder / "data.txt"], read_once=True),
            Source("model", "A factor.", lambda: [study.folder / "model.txt"]),
        ),
        steps=(
            Step("dataset", "The data.", f"{__name__}.dataset", sources=("data",), checks=("enough data",)),
            Step("training_set", "Runs.", f"{__name__}.training_set", (), {"seed": study.seed}, ("model",)),
            Step("fit", "The fit.", f"{__name__}.fit", ("dataset", "training_set"), {"gain": study.gain}),
            Step("report", "The report.", f"{__name__}.report", ("fit",), shown),
        ),
    )


def called(name):
    calls.append(name)
    hooks.get(name, lambda: None)()
