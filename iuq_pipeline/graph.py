"""The steps of a study, wired together: what each reads, and which settings it depends on."""

from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from iuq_pipeline.home import iuq_home
from iuq_pipeline.readers import data_files, pattern_folders
from iuq_pipeline.rivals.graph import rival_graph
from iuq_pipeline.step import Graph, Source, Step
from iuq_pipeline.store.files_read import defining_files
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.common import StudyBase
from iuq_pipeline.study.rival_study import RivalStudy

_LIMITS = {"below", "above"}


def graph_of(study: StudyBase) -> Graph:
    if isinstance(study, CalibrationStudy):
        return _calibration_graph(study)
    if isinstance(study, RivalStudy):
        return rival_graph(study, {name: _calibration_graph(each) for name, each in study.calibrations.items()})
    from iuq_pipeline.assessment import assessment_graph
    from iuq_pipeline.study.assessment import AssessmentStudy

    assert isinstance(study, AssessmentStudy)
    return assessment_graph(study)


def _calibration_graph(study: CalibrationStudy) -> Graph:
    paper = study.method == "paper"
    sources = (
        Source(
            "data_files",
            "The files of measurements.",
            partial(data_files, study),
            read_once=True,
            roots=partial(pattern_folders, study),
        ),
        Source("simulator", "The simulator's source, and the files that it reads.", partial(_simulator_files, study)),
    )

    def settings(*keys: str) -> dict[str, Any]:
        return {key: _setting(study, key) for key in keys}

    def step(name: str, description: str, reads: tuple[str, ...] = (), **rest: Any) -> Step:
        return Step(name, description, f"iuq_pipeline.steps.{name}", reads, **rest)

    steps: tuple[Step, ...] = (
        step(
            "dataset",
            "The measured curves: for each specimen its own times, values and conditions.",
            settings=settings("data", "conditions", "method") | _of_simulators(study, "time"),
            sources=("data_files",),
        ),
        step(
            "training_set",
            "The simulator's runs over a space-filling design, and the region in which it fails.",
            settings=settings("seed", "method", "aleatory", "epistemic", "conditions")
            | ({} if paper else settings("surrogates.refinement"))
            | _of_simulators(study, "runs", "timeout", "retries", identity=True),
            sources=("simulator",),
            checks=("simulator_failures",),
        ),
        step(
            "ssae_features",
            "A stacked sparse autoencoder for each channel, which reduces a curve to a few features.",
            ("training_set", "dataset") if paper else ("training_set",),
            settings=settings("features", "device"),
        ),
        step(
            "surrogates",
            "Fast stand-ins for the simulator, with each feature's error on test runs.",
            ("training_set", "ssae_features"),
            settings=settings("surrogates.uncertainty"),
        ),
        step(
            "refined_surrogates",
            "The surrogates after more runs where the data point, checked against the simulator at retrieved inputs.",
            ("surrogates", "dataset"),
            settings={} if paper else settings("plausibility.least_model_error"),
        ),
        step(
            "plausibility_grid",
            "The box of epistemic inputs that the data leave plausible, and the points that stand for it.",
            ("refined_surrogates", "dataset"),
            settings=settings("confidence", "plausibility.points", *(["plausibility.grid"] if paper else [])),
            checks=("epistemic_identified", "constants_shared"),
        ),
        step(
            "retrievals",
            "Each specimen's aleatory inputs at each epistemic point, and the misfit that is left.",
            ("plausibility_grid", "refined_surrogates", "dataset"),
            settings=settings("retrieval"),
            checks=(
                "surrogate_error",
                "curves_reached",
                "inside_bounds",
                "global_search",
                "outlying_specimens",
                "trusted_region",
            ),
        ),
        step(
            "sn_fits",
            "The distribution of the aleatory inputs at each epistemic point, as sliced normals.",
            ("retrievals",),
            settings=settings("distribution"),
            checks=("aleatory_identified", "enough_specimens"),
        ),
        step(
            "discrepancy_nets",
            "The model's own error: a net for each feature and epistemic point, and what is left along time.",
            ("retrievals",),
            settings=settings("discrepancy"),
        ),
        step(
            "propagation_bounds",
            "Bands for a new measurement, over all epistemic points, with discrepancy, noise and sampling error.",
            ("sn_fits", "discrepancy_nets", "refined_surrogates", "retrievals", "dataset"),
            settings=settings("propagation"),
            checks=("inside_bands",),
        ),
    )
    decisions = [
        step(
            "sensitivity",
            "Each aleatory input's share of the scatter, in time and in each requirement's statistic.",
            ("propagation_bounds", "retrievals"),
            settings={
                "requirements.statistics": [
                    each.model_dump(mode="json", exclude=_LIMITS) for each in study.requirements
                ]
            },
        ),
        study.requirements
        and step(
            "failure_probability",
            "Bounds on the probability of violating each requirement, confirmed by real runs near its limit.",
            ("propagation_bounds", "retrievals", "refined_surrogates", "training_set"),
            settings=settings("requirements"),
            checks=("limits_confirmed", "requirements_measured"),
        ),
        study.design
        and step(
            "best_design",
            "The design with the least upper probability of violating any requirement.",
            ("propagation_bounds", "retrievals", "training_set"),
            settings=settings("requirements", "design"),
            checks=("design_confirmed",),
        ),
        step(
            "next_steps",
            "How far knowing each epistemic input, more specimens or more runs would narrow the answer.",
            (
                "propagation_bounds",
                "retrievals",
                "plausibility_grid",
                *["failure_probability"] * bool(study.requirements),
            ),
        ),
    ]
    steps += tuple(each for each in decisions if isinstance(each, Step))
    everything = tuple(each.name for each in steps)
    report = step("report", "The summary, the result tables and the report.", everything, settings=settings("name"))
    return Graph(sources, (*steps, report))


def _setting(table: Any, dotted: str) -> Any:
    """One setting as JSON."""
    *parents, key = dotted.split(".")
    for name in parents:
        table = getattr(table, name)
    assert isinstance(table, BaseModel)
    return table.model_dump(mode="json", include={key})[key]


def _of_simulators(study: CalibrationStudy, *keys: str, identity: bool = False) -> dict[str, Any]:
    """Each simulator's values of these keys and, with `identity`, all else that decides which curves it gives."""
    found: dict[str, Any] = {}
    for name, simulator in study.all_simulators.items():
        values = {key: _setting(simulator, key) for key in keys}
        if identity:
            values |= simulator.identity() | {"channels": study.channels_of(name)}
        table = "simulator" if study.simulator else f"simulators.{name}"
        found |= {f"{table}.{key}": value for key, value in values.items()}
    return found


def _simulator_files(study: CalibrationStudy) -> list[Path]:
    files = (file for each in study.all_simulators.values() for file in defining_files(each, iuq_home()))
    return list(dict.fromkeys(files))
