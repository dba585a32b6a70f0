"""The `[[data]]` tables."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from iuq_pipeline.study.section import Section, beside_study


def _one_or_more(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) or isinstance(value, Path) else value


Label: TypeAlias = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
Labels: TypeAlias = Annotated[tuple[Label, ...], BeforeValidator(_one_or_more)]
Paths: TypeAlias = Annotated[Labels, Field(min_length=1)]
OneColumn: TypeAlias = Annotated[int, Field(ge=1, strict=True)] | str
Column: TypeAlias = OneColumn | Annotated[tuple[str, ...], Field(min_length=1)]


class Reading(Section):
    """The keys that say where in a file its table is."""

    sheet: Label | None = None
    """The sheet of a workbook. With `*` in it, every sheet that matches holds a specimen."""
    range: str | None = None
    """The cells that hold the table, as in `B3:F90`, or `B3:F` to the last row."""
    variable: str | None = None
    """The variable of a MATLAB, HDF5 or NumPy file, as in `results.curves`."""
    header: bool | None = None
    """Whether the table begins with names. By default the cells show it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default the cells show it."""
    transpose: bool | None = None
    """Whether a row, in place of a column, holds a curve."""

    @property
    def reading(self) -> dict[str, Any]:
        """Those of these keys that are given, as `read_table` takes them."""
        return {key: value for key in Reading.model_fields if (value := getattr(self, key)) is not None}


class Conversion(Section):
    """The keys that turn a file's values into a channel's: `relative` first, then `scale`, then `offset`."""

    relative: Literal["ratio", "difference"] | None = None
    """Divide each curve by its first sample, or subtract that sample."""
    scale: float = 1.0
    """A factor on the values."""
    offset: float = 0.0
    """Added to the values."""

    @field_validator("scale")
    @classmethod
    def _not_zero(cls, value: float) -> float:
        if value == 0:
            raise ValueError("a scale of zero would erase the measurements")
        return value


class ChannelSettings(Conversion):
    """One channel of a `file`. A column alone is short for `{ column = ... }`."""

    column: Column | None = None
    """Its name, its number from 1, or the names that it has in different files. By default the channel's name."""
    where: dict[str, Labels] = Field(default_factory=dict)
    """Only rows with these values in these columns belong to the channel."""

    @model_validator(mode="before")
    @classmethod
    def _from_column(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str | int | list | tuple) else value


class WideSettings(Reading, Conversion):
    """One channel's wide table. A path alone is short for `{ file = "..." }`."""

    file: Paths
    """A path, a pattern, or a list of either."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | Path | list | tuple) else value


class ConditionsFileSettings(Reading):
    """A table of conditions with a row a specimen. A path alone is short for `{ file = "..." }`."""

    file: Label
    """The path."""
    specimen: Column | None = None
    """The column of the specimens' names. By default the one that holds them."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | Path) else value


class DataSettings(Reading):
    """One experiment's measurements, given by `files` or by `file` and `channels`."""

    name: Annotated[str, Field(min_length=1, max_length=100)]
    """Names the experiment in the results."""
    simulator: str | None = None
    """The simulator of this experiment, where the study has several."""
    files: dict[str, WideSettings] = Field(default_factory=dict)
    """A wide table for each channel: a column of times, then a column a specimen."""
    file: Labels = ()
    """A long table with a row a sample, or a pattern or list of files with a specimen each."""
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    """The channels of `file`: a list of names, or a table that gives each its column and conversion."""
    specimen: Annotated[tuple[OneColumn, ...], BeforeValidator(_one_or_more)] = ()
    """The column that names the specimen in a long table, or several columns that name it together."""
    time: Column | None = None
    """The column of times. By default the one that is named so, or else a wide table's first."""
    time_step: Annotated[float, Field(gt=0)] | None = None
    """For tables with no column of times: the time from one row to the next. The first row is at zero."""
    time_scale: Annotated[float, Field(gt=0)] = 1.0
    """A factor that turns the file's times into the simulator's."""
    time_offset: float = 0.0
    """Added to the times after `time_scale`."""
    window: tuple[float, float] | None = None
    """Only samples between these two of the simulator's times are used."""
    where: dict[str, Labels] = Field(default_factory=dict)
    """Only rows of `file` with these values in these columns are used."""
    exclude: Labels = ()
    """Specimens to leave out, or columns of a wide table that are none."""
    missing: Annotated[tuple[float, ...], BeforeValidator(_one_or_more)] = ()
    """Numbers, such as -999, that stand for a missing value."""
    conditions: dict[str, Annotated[float, Field(strict=True)] | str] = Field(default_factory=dict)
    """For a condition, its value for all these specimens, or its column where that has another name."""
    conditions_file: ConditionsFileSettings | None = None
    """A table of the conditions, with a row a specimen."""
    noise: Literal["constant", "proportional"] | None = None
    """How the noise depends on the value. By default it is chosen from the data."""

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @field_validator("channels", mode="before")
    @classmethod
    def _from_names(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple):
            return value
        if not all(isinstance(name, str) for name in names):
            raise ValueError("list the channels' names, or give each its column, as in { y = 2 }")
        if len(set(names)) < len(names):
            raise ValueError("a channel is listed twice")
        return {name: {} for name in names}

    @field_validator("files", "conditions", mode="before")
    @classmethod
    def _not_a_path(cls, value: Any, info: ValidationInfo) -> Any:
        if info.field_name == "conditions" and isinstance(value, str):
            raise ValueError(f'for a table of conditions, write conditions_file = "{value}"')
        if info.field_name == "files" and isinstance(value, str | list):
            raise ValueError('give each channel its file, as in { y = "y.csv" }, or use `file` and `channels`')
        return value

    @model_validator(mode="after")
    def _one_layout(self, info: ValidationInfo) -> Self:
        if info.context:
            self._folder = beside_study(Path(), info).absolute()
        if bool(self.files) == bool(self.file):
            raise ValueError('give either `files`, as in { y = "y.csv" }, or `file` with `channels`')
        if self.file and not self.channels:
            raise ValueError('`file` needs `channels`. For a column a specimen, write files = { <channel> = "..." }')
        for key in ("channels", "specimen", "where"):
            if self.files and getattr(self, key):
                raise ValueError(f"`{key}` goes with `file`, not with `files`")
        if self.time_step and (self.time or self.specimen or self.where):
            raise ValueError("`time_step` is for tables with no `time` column, and goes with no `specimen` or `where`")
        if self.window and self.window[0] >= self.window[1]:
            raise ValueError(f"`window` must begin ({self.window[0]:g}) before it ends ({self.window[1]:g})")
        return self

    @property
    def channel_names(self) -> tuple[str, ...]:
        """The simulator's channels that this experiment measures, in order of name."""
        return tuple(sorted(self.files or self.channels))

    def path(self, name: str) -> Path:
        """A path or a pattern of this table, which is relative to the study file."""
        return self._folder / Path(name.replace("\\", "/")).expanduser()
