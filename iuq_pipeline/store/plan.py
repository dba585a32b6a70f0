"""A study as it stands at one moment: its settings, its files' hashes, and from them every step's key."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from iuq_core.errors import InputError
from iuq_pipeline.step import Graph, Step
from iuq_pipeline.store.code import NUMERICAL_PACKAGES, code_digest, package_versions
from iuq_pipeline.store.files import Snapshot, digest_of, write_marks
from iuq_pipeline.study.common import StudyBase


def read_study(path: Path, overrides: Mapping[str, Any] | None = None) -> tuple[StudyBase, Graph]:
    """The study and its graph. No data file is opened."""
    from iuq_pipeline.graph import graph_of
    from iuq_pipeline.study.load import load_study

    study = load_study(path, _nested(overrides or {}))
    return study, graph_of(study)


def _nested(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Make tables of dotted keys: `{"simulator.runs": 500}` is `{"simulator": {"runs": 500}}`."""
    nested: dict[str, Any] = {}
    for dotted, value in overrides.items():
        *tables, key = str(dotted).split(".")
        table = nested
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"`{name}` is overridden both with a value and, in `{dotted}`, as a table. Keep one.")
        if isinstance(value, Mapping) and isinstance(table.get(key), dict):
            value = table[key] | dict(value)
        table[key] = copy.deepcopy(value)
    return nested


def definition_of(step: Step) -> dict[str, Any]:
    """The part of a step's recipe that no data file changes."""
    return {
        "step": step.name,
        "module": step.module,
        "code": code_digest(step.module),
        "packages": package_versions(*NUMERICAL_PACKAGES),
        "settings": json.loads(json.dumps(dict(step.settings))),
    }


@dataclass(frozen=True)
class Plan:
    """One version of a study. A materialization holds to one plan, so it cannot mix two versions of its inputs."""

    study: StudyBase
    graph: Graph
    study_file: Snapshot
    overrides: dict[str, Any]
    sources: dict[str, Snapshot]
    recipes: dict[str, dict[str, Any]]
    """For each step, all that its result depends on. Its key is the digest of this."""

    @classmethod
    def of(cls, path: Path, overrides: Mapping[str, Any] | None = None) -> Self:
        marks = write_marks([path])
        study, graph = read_study(path, overrides)
        study_file = Snapshot.of([path.absolute()])
        if write_marks([path]) != marks:
            return cls.of(path, overrides)
        sources = {source.name: source.snapshot() for source in graph.sources}
        plan = cls(study, graph, study_file, dict(overrides or {}), sources, {})
        for step in graph.steps:
            plan.recipes[step.name] = definition_of(step) | {
                "sources": {name: sources[name].contents for name in step.sources},
                "inputs": {name: plan.key(name) for name in step.reads},
            }
        return plan

    def key(self, step: str) -> str:
        return digest_of(self.recipes[step])[:32]

    @property
    def path(self) -> Path:
        return self.study_file.paths[0]

    @property
    def files_digest(self) -> str:
        """Changes with the content of the study file or of any file that it names."""
        return digest_of([self.study_file.digest, *(snapshot.digest for snapshot in self.sources.values())])

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting that some step uses."""
        return {key: value for recipe in self.recipes.values() for key, value in recipe["settings"].items()}

    def lineage(self, name: str) -> list[Step]:
        """All the steps that one depends on, in the graph's order, and then that step."""
        needed = {name}
        for step in reversed(self.graph.steps):
            if step.name in needed:
                needed.update(step.reads)
        return [step for step in self.graph.steps if step.name in needed]
