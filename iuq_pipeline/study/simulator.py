"""The `[simulator]` table."""

import hashlib
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, PositiveFloat, PositiveInt, PrivateAttr, field_validator, model_validator
from pydantic import ValidationInfo as Info

from iuq_core.arrays import Floats
from iuq_pipeline.study.section import Section, beside_study

MOST_TIMES = 1_000_000
MOST_RUNS = 2_000_000
FEWEST_RUNS = 20

Kind = Literal["python", "command", "fmu", "umbridge", "elsewhere"]
_RUNNING = {"workers", "timeout", "retries", "cluster"}
_EXECUTABLE = {"stdin", "templates", "input_files", "first_run", "keep_megabytes"}
KEYS_OF: dict[Kind, set[str]] = {
    "python": _RUNNING | {"vectorized", "batch", "environment"},
    "command": _RUNNING | _EXECUTABLE | {"outputs", "batch", "environment"},
    "fmu": _RUNNING | {"variables", "start_values", "step", "environment"},
    "umbridge": _RUNNING | {"model", "config", "input_vectors", "output_vectors"},
    "elsewhere": {"outputs"},
}
"""The keys that go with each kind of simulator, besides those that all have."""

_CHANGE_NO_OUTPUT = _RUNNING | {"runs", "keep_megabytes", "files"}

Column = PositiveInt | str


class TimeSettings(Section):
    """The time grid. A plain list is short for `{ values = [...] }`."""

    start: float = 0.0
    """The first time."""
    stop: float | None = None
    """The last time."""
    points: Annotated[int, Field(ge=1, le=MOST_TIMES)] | None = None
    """The number of times, both ends included."""
    scale: Literal["linear", "log"] = "linear"
    """With `log`, the times are evenly spaced in their logarithm."""
    values: Annotated[tuple[float, ...], Field(min_length=1, max_length=MOST_TIMES)] | None = None
    """Every time, in increasing order, in place of the other keys."""

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        return {"values": value} if isinstance(value, list | tuple) else value

    @model_validator(mode="after")
    def _increasing(self) -> Self:
        spanned = [self.stop is not None, self.points is not None]
        if any(spanned) if self.values else not all(spanned):
            raise ValueError("give `start`, `stop` and `points`, or else a list of times")
        if self.stop is not None and self.stop <= self.start:
            raise ValueError(f"`start` ({self.start:g}) must be below `stop` ({self.stop:g})")
        if self.scale == "log" and self.stop is not None and self.start <= 0:
            raise ValueError(f"a log scale needs a `start` above zero, and it is {self.start:g}")
        grid = self.grid
        for at in np.flatnonzero(np.diff(grid) <= 0):
            raise ValueError(f"the times must increase, and {grid[at + 1]:g} follows {grid[at]:g}")
        return self

    @property
    def grid(self) -> Floats:
        if self.stop is None or self.points is None:
            return np.array(self.values, dtype=float)
        return (np.geomspace if self.scale == "log" else np.linspace)(self.start, self.stop, self.points)


class OutputSettings(Section):
    """Where one channel is found in what a run wrote. A plain string is short for `{ file = "..." }`."""

    file: str | None = None
    """The file, within the working folder. By default standard output. For runs made elsewhere it is relative to the
    study file, and `{{ run }}` in it stands for a run's name."""
    column: Column | None = None
    """The channel's column, by its header or its number from 1; `{{ run }}` means a column a run. Without it, all of
    the file's numbers are the curve, and a file of several runs has a row a run."""
    time: Column | None = None
    """The column of the solver's own times, from which the curve is interpolated to the grid."""
    time_file: str | None = None
    """The file of the solver's own times, where that is another file."""
    run: Column | None = None
    """In a file of several runs, the column that says which run a row belongs to, unless it is named `run`."""
    after: str | None = None
    """Read only what follows the first line that holds this text."""
    before: str | None = None
    """Stop at the next line that holds this text."""
    variable: str | None = None
    """The matrix or struct to read in a NumPy, HDF5 or MATLAB file."""
    scale: float = 1.0
    """A factor on the values."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _time_has_a_column(self) -> Self:
        if self.time is not None and self.time_file is None and self.column is None:
            raise ValueError("with a `time` column, give the channel's `column` too")
        return self


class ClusterSettings(Section):
    """The Dask cluster that makes the runs. `"local"` or an address is short for the table."""

    address: str | None = None
    """A running scheduler, such as `tcp://10.0.0.5:8786`."""
    queue: Literal["slurm", "pbs", "lsf", "sge", "htcondor", "moab", "oar"] | None = None
    """The batch system to which dask-jobqueue submits workers. Without it or `address`, the cluster is local."""
    jobs: PositiveInt = 1
    """The most batch jobs at a time."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Passed to dask-jobqueue's cluster class: `cores`, `memory`, `walltime`, `queue` and so on."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return ({} if value == "local" else {"address": value}) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.address and self.queue:
            raise ValueError("give `address` or `queue`, not both")
        if self.queue is None and self.model_fields_set & {"jobs", "options"}:
            raise ValueError("`jobs` and `options` go with `queue`")
        return self

    @property
    def is_local(self) -> bool:
        return self.address is None and self.queue is None


class SimulatorSettings(Section):
    """A simulator, its time grid and its budget. One of `python`, `command`, `fmu`, `umbridge` and `elsewhere` says
    what it is."""

    python: Annotated[str, Field(pattern=r"^.+:[^:/\\]+$")] | None = None
    """A Python function, as `model.py:simulate` or `package.module:simulate`."""
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """An executable and its arguments, each of which is a template. No shell is involved."""
    fmu: str | None = None
    """A Functional Mock-up Unit."""
    umbridge: Annotated[str, Field(pattern=r"^https?://[^@]+$")] | None = None
    """The URL of a UM-Bridge server, such as `http://localhost:4242`."""
    elsewhere: str | None = None
    """The table of inputs, a row a run, of runs that are made elsewhere. `iuq design` writes one."""

    time: TimeSettings
    """The grid on which curves are kept: `{ start, stop, points }`, with `scale = "log"` if wanted, or a list."""
    runs: Annotated[int, Field(ge=FEWEST_RUNS, le=MOST_RUNS)] | None = None
    """The budget for design and refinement; checks add at most 5%. By default it follows from the number of inputs."""
    files: tuple[str, ...] = ()
    """Other files, folders or patterns that the simulator reads. A change in them calls for new runs. An executable
    finds copies of them in its working folder."""
    version: str | None = None
    """Change this when the simulator changes in a way that no file shows, as a server or an installed library can."""

    workers: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Runs at a time. By default one a core up to 16, all that a cluster has, and one for a UM-Bridge server."""
    timeout: PositiveFloat | None = None
    """Seconds after which a run, or a batch, is ended. By default an hour until one has finished, and from then on 100
    times the longest so far, or a minute if that is more."""
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    """Further attempts at a failed run. Raising it, or `timeout`, also tries stored failures again."""
    cluster: ClusterSettings | None = None
    """Make the runs on Dask."""
    environment: dict[str, str] = Field(default_factory=dict)
    """Environment variables for the simulator."""

    vectorized: bool = True
    """Whether the Python function takes arrays of many runs, or the floats of one."""
    batch: PositiveInt | None = None
    """The most runs in one call. It makes an executable take a batch, and limits a vectorized function's."""

    stdin: str | None = None
    """The file of the working folder that the executable gets as its standard input."""
    templates: dict[str, str] = Field(default_factory=dict)
    """Files to write in the working folder, each from a Jinja template in which `{{ name }}` is an input's value."""
    input_files: dict[str, tuple[str | int | float, ...]] = Field(default_factory=dict)
    """Plain files to write in the working folder, each from a list of inputs' names and fixed numbers: a number a line,
    or with `batch` a comma-separated row a run."""
    outputs: dict[str, OutputSettings] = Field(default_factory=dict)
    """Where each channel is found."""
    first_run: int = 1
    """The number by which the executable knows the first run of a batch."""
    keep_megabytes: Annotated[float, Field(ge=0)] = 2.0
    """How much of a run's other files is kept, beside those that `outputs` names, for a corrected `outputs` to read."""

    variables: dict[str, str] = Field(default_factory=dict)
    """The FMU's variable for each input or channel whose name differs from it, or that is not one of its outputs."""
    start_values: dict[str, bool | int | float | str] = Field(default_factory=dict)
    """Fixed values for other variables of the FMU."""
    step: PositiveFloat | None = None
    """The FMU's communication step. By default the grid's spacing, or the FMU's own step where that is smaller."""

    model: str | None = None
    """The model's name on the UM-Bridge server, where it has more than one."""
    config: dict[str, JsonValue] = Field(default_factory=dict)
    """The `config` that goes with each request."""
    input_vectors: tuple[tuple[str | float, ...], ...] = ()
    """The model's input vectors, each a list of inputs' names and fixed numbers."""
    output_vectors: tuple[str, ...] = ()
    """The channels, in the order in which the model returns their curves."""

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @field_validator("command", mode="before")
    @classmethod
    def _split_words(cls, value: Any) -> Any:
        if isinstance(value, str):
            words = shlex.split(value.replace("{{ ", "{{").replace(" }}", "}}"))
            for word in {"<", ">", ">>", "2>", "2>&1", "|", "&&", ";"}.intersection(words):
                raise ValueError(f"no shell reads the command, so `{word}` has no effect. Put it in a script")
            return words
        return [str(word) for word in value] if isinstance(value, list) else value

    @field_validator("input_vectors", mode="before")
    @classmethod
    def _one_vector(cls, value: Any) -> Any:
        return [value] if isinstance(value, list) and value and not isinstance(value[0], list | tuple) else value

    @model_validator(mode="after")
    def _keys_suit_the_kind(self, info: Info) -> Self:
        if info.context:
            self._folder = beside_study(Path(), info).absolute()
        if sum(getattr(self, kind) is not None for kind in KEYS_OF) != 1:
            raise ValueError(f"give exactly one of {_listed(list(KEYS_OF))}")
        for key in sorted(self.model_fields_set - KEYS_OF[self.kind]):
            kinds: list[str] = [kind for kind, keys in KEYS_OF.items() if key in keys]
            if kinds and getattr(self, key) != type(self).model_fields[key].get_default(call_default_factory=True):
                raise ValueError(f"`{key}` goes with {_listed(kinds)}, not with `{self.kind}`")
        for key in ("outputs", "input_vectors", "output_vectors"):
            if key in KEYS_OF[self.kind] and not getattr(self, key):
                raise ValueError(f"`{self.kind}` needs `{key}` too")
        written = [name for each in self.outputs.values() for name in (each.file, each.time_file) if name]
        for channel, output in self.outputs.items():
            if self.elsewhere and output.file is None:
                raise ValueError(f"`outputs.{channel}` needs a `file`")
        for name in (*self.templates, *self.input_files, *(written if self.command else ())):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise ValueError(f"`{name}` must be a name within the working folder")
        if self.stdin is not None and self.stdin not in (*self.templates, *self.input_files):
            raise ValueError(f"`stdin` names `{self.stdin}`, which neither `templates` nor `input_files` writes")
        return self

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KEYS_OF if getattr(self, kind) is not None)

    @property
    def grid(self) -> Floats:
        return self.time.grid

    @property
    def folder(self) -> Path:
        """The study file's folder, to which the paths are relative."""
        return self._folder

    def path(self, name: str) -> Path:
        return self._folder / Path(name).expanduser()

    def source_files(self) -> list[Path]:
        """Every file whose content can change the outputs."""
        from iuq_pipeline.simulators.sources import source_files

        return source_files(self)

    def identity(self) -> dict[str, Any]:
        """The settings that can change the outputs, as JSON, with no mention of where the study lies."""
        identity = self.model_dump(mode="json", exclude=_CHANGE_NO_OUTPUT, exclude_defaults=True)
        for key in ("python", "fmu", "elsewhere"):
            if key in identity:
                identity[key] = _placeless(identity[key])
        if self.command:
            sources = set(map(str, self.source_files()))
            identity["command"] = [_placeless(word) if word in sources else word for word in self.command]
        if self.environment:  # which may hold a licence key, and the identity is shown in reports
            identity["environment"] = hashlib.sha256(repr(sorted(self.environment.items())).encode()).hexdigest()
        if self.templates:
            identity["templates"] = {name: _placeless(source) for name, source in self.templates.items()}
        if self.umbridge and self.version:
            identity["umbridge"] = "any address"
        return identity


def _placeless(path: str) -> str:
    return Path(path).name if Path(path).is_absolute() else path


def _listed(keys: list[str]) -> str:
    *first, last = (f"`{key}`" for key in keys)
    return f"{', '.join(first)} or {last}" if first else last
