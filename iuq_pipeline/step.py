"""What a step of a study declares, what it is given and what it tells. Each step becomes one Dagster asset."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from iuq_core.check import Check
from iuq_core.progress import Progress
from iuq_pipeline.store.files import Snapshot

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

S = TypeVar("S")

PROVENANCE_MARKER = "<!-- provenance -->"


@dataclass(frozen=True)
class Scope:
    """A part of a graph that has a study of its own, as a rival does. Its steps' names start with its name, if it has
    one, but their modules see that study and the plain names."""

    name: str = ""
    study: Any = None

    @staticmethod
    def joined(scope: str, name: str) -> str:
        return f"{scope}__{name}"

    def plain(self, name: str) -> str:
        return name.removeprefix(self.joined(self.name, "")) if self.name else name

    def said(self, message: str) -> str:
        """A check's message, with whom it is about."""
        return f"With `{self.name}`: {message}" if self.name else message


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
    scope: Scope = Scope()


@dataclass(frozen=True)
class Source:
    """Files of the user's that steps depend on."""

    name: str
    description: str
    files: Callable[[], list[Path]]
    read_once: bool = False
    """Whether only the steps that name this source open its files. A run then goes on if they change later.
    Otherwise they must stay as they are for every step downstream, as a simulator's must."""
    roots: Callable[[], list[Path]] = list
    """Folders below which a file's path matters as its name does, since subfolders can name specimens."""

    def snapshot(self) -> Snapshot:
        return Snapshot.of(self.files(), self.roots())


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
    checks: tuple[Check, ...] = ()
    """The checks of all the steps upstream of this one, in the graph's order."""
    plots: Mapping[str, Path] = field(default_factory=dict)
    """The stored plot of each of those steps that has one, as a PNG file."""


@dataclass(frozen=True)
class Record:
    """What a step tells MLflow, the Dagster UI, the summary and the report about its result."""

    parameters: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    losses: dict[str, list[float]] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    table: "DataFrame | None" = None
    figure: "Figure | None" = None


@dataclass(frozen=True)
class Deliverable:
    """What `report`, the last step of every graph, returns. It is published as the results folder."""

    summary: dict[str, Any]
    """Becomes `summary.json`, which gets `format_version`, `seconds`, `provenance` and, if it has none, `checks`."""
    tables: "dict[str, DataFrame]"
    """Each becomes `<name>.parquet`."""
    headline: tuple[str, ...]
    """The answer in plain lines, for the closing summary."""
    page: str
    """Becomes `report.html`, with the provenance section in place of `PROVENANCE_MARKER`."""
    model: Any | None = None
    """Any storable value. It is saved under `model/`, for later predictions."""
