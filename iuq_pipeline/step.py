"""What a step of a study declares, what it is given and what it tells. Each step becomes one Dagster asset."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from iuq_core.check import Check
from iuq_core.progress import Progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

S = TypeVar("S")


@dataclass(frozen=True)
class Step:
    """A node of the graph, cheap to import.

    `module` is imported only when the step has to be computed. It defines `compute(context, **inputs)`, which takes the
    results of the steps in `reads` by name and returns a frozen dataclass, and `record(context, result, **inputs)`,
    which returns a `Record`. The result may depend only on those inputs, the `settings` and the `sources`.
    """

    name: str
    description: str
    module: str
    reads: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The study's values that the step uses, as JSON, under their dotted keys in the study file."""
    sources: tuple[str, ...] = ()
    """Names of the `Source`s whose content the step uses."""
    checks: tuple[str, ...] = ()
    """Names of the checks that its record always holds."""


@dataclass(frozen=True)
class Source:
    """Files of the user's that steps depend on."""

    name: str
    description: str
    files: Callable[[], list[Path]]


@dataclass(frozen=True)
class Graph:
    """All that one study computes. Steps come after those they read, and the last is `report`."""

    sources: tuple[Source, ...]
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Context(Generic[S]):
    """What a step is given besides its inputs."""

    study: S
    home: Path
    progress: Progress


@dataclass(frozen=True)
class Record:
    """What a step tells MLflow, the Dagster UI, the summary and the report about its result."""

    parameters: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    losses: dict[str, list[float]] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    table: "DataFrame | None" = None
    figure: "Figure | None" = None
