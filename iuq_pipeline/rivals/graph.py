"""The graph of a study with rivals: a calibration's own steps for each, then their weights and one report."""

from collections.abc import Mapping
from dataclasses import replace

from iuq_pipeline.step import Graph, Scope, Step
from iuq_pipeline.study.rival_study import RivalStudy

SHARED = ("data_files", "dataset")
"""The measurements are read once."""
_OWN_SETTINGS = ("simulator", "simulators", "aleatory", "epistemic")


def rival_graph(study: RivalStudy, graphs: Mapping[str, Graph]) -> Graph:
    """Join the graphs that the rivals would have alone. No rival's steps read another's."""
    scoped = [_scoped(graph, Scope(name, study.calibrations[name])) for name, graph in graphs.items()]
    sources = {source.name: source for graph in scoped for source in graph.sources}
    steps = {step.name: step for graph in scoped for step in graph.steps[:-1]}
    weights = Step(
        "rival_weights",
        "The rivals' weights, from how each predicts held-out specimens, and which of them remain credible.",
        "iuq_pipeline.steps.rival_weights",
        ("dataset", *(Scope.joined(name, step) for name in graphs for step in ("retrievals", "propagation_bounds"))),
        {f"rivals.{name}.prior": prior for name, prior in study.priors.items()},
        checks=("rivals_weighed",),
    )
    alone = next(iter(graphs.values())).steps[-1]
    report = replace(alone, module="iuq_pipeline.steps.rival_report", reads=(*steps, weights.name))
    return Graph(tuple(sources.values()), (*steps.values(), weights, report))


def _scoped(graph: Graph, scope: Scope) -> Graph:
    def named(name: str) -> str:
        return name if name in SHARED else Scope.joined(scope.name, name)

    def scoped(step: Step) -> Step:
        settings = {
            f"rivals.{scope.name}.{key}" if key.partition(".")[0] in _OWN_SETTINGS else key: value
            for key, value in step.settings.items()
        }
        reads, sources = tuple(map(named, step.reads)), tuple(map(named, step.sources))
        return replace(step, name=named(step.name), reads=reads, sources=sources, settings=settings, scope=scope)

    return Graph(
        tuple(replace(source, name=named(source.name)) for source in graph.sources),
        tuple(
            replace(step, scope=Scope("", scope.study)) if step.name in SHARED else scoped(step) for step in graph.steps
        ),
    )
