"""An assessment study: models' estimates of one quantity, and what is known of how far to trust them."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, PrivateAttr, ValidationInfo, model_validator

from iuq_pipeline.study.common import StudyBase
from iuq_pipeline.study.section import Section, StudyPath, beside_study

Fraction = Annotated[float, Field(ge=0, le=1)]

_PARAMETERS = {
    "normal": ("mean", "sd"),
    "lognormal": ("median", "sigma"),
    "uniform": ("lower", "upper"),
    "loguniform": ("lower", "upper"),
}
READING_KEYS = ("measured", "predicted", "sheet", "range", "variable", "header", "decimal", "test", "exclude", "group")
"""The keys of a model that say how its file is read."""
MOST_INTERVALS = 300


class StatedDistribution(Section):
    """A distribution of the quantity that the analyst states."""

    distribution: Literal["normal", "lognormal", "uniform", "loguniform"]
    """`normal` takes `mean` and `sd`, `lognormal` takes `median` and `sigma`, the others `lower` and `upper`."""
    mean: float | None = None
    """The mean of a normal."""
    sd: PositiveFloat | None = None
    """The standard deviation of a normal."""
    median: PositiveFloat | None = None
    """The median of a lognormal."""
    sigma: PositiveFloat | None = None
    """The standard deviation of a lognormal's natural logarithm."""
    lower: float | None = None
    """The least value."""
    upper: float | None = None
    """The greatest value."""

    @property
    def parameters(self) -> tuple[float, float]:
        first, second = _PARAMETERS[self.distribution]
        return getattr(self, first), getattr(self, second)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        first, second = _PARAMETERS[self.distribution]
        given = {key for keys in _PARAMETERS.values() for key in keys if getattr(self, key) is not None}
        if given != {first, second}:
            raise ValueError(f"a {self.distribution} distribution takes exactly `{first}` and `{second}`")
        if first == "lower" and self.parameters[0] >= self.parameters[1]:
            raise ValueError("`lower` must be below `upper`")
        if self.distribution == "loguniform" and self.parameters[0] <= 0:
            raise ValueError("a loguniform distribution needs `lower` above zero")
        return self


class UpsetSettings(StatedDistribution):
    """Events that no model foresees, and the broad distribution that the quantity then has."""

    weight: Fraction
    """The probability of such an event."""


class FactorSettings(Section):
    """An uncertainty factor as the analyst states it: estimate over true value, or estimate minus true value."""

    median: float | None = None
    """The factor's median."""
    scatter: PositiveFloat | None = None
    """Its standard deviation, or that of its natural logarithm where the error is multiplicative."""
    q05: float | None = None
    """Its 5th percentile. With `q95`, in place of `median` and `scatter`."""
    q95: float | None = None
    """Its 95th percentile."""

    @model_validator(mode="after")
    def _one_pair(self) -> Self:
        if {key for key, value in self if value is not None} not in ({"median", "scatter"}, {"q05", "q95"}):
            raise ValueError("give either `median` and `scatter`, or `q05` and `q95`")
        if self.q05 is not None and self.q95 is not None and self.q05 >= self.q95:
            raise ValueError("`q05` must be below `q95`")
        return self


class ModelSettings(Section):
    """One model: its estimate, and either its record against experiments or a stated uncertainty factor."""

    name: Annotated[str, Field(min_length=1, max_length=100)]
    """Names the model in the results."""
    estimate: float
    """The model's value for the quantity."""
    error: Literal["multiplicative", "additive"] = "multiplicative"
    """Whether the model errs by a ratio or by a difference."""
    file: StudyPath | None = None
    """The performance data: a table with a row a test."""
    measured: str | PositiveInt = "measured"
    """The column of measured values, by name or by number."""
    predicted: str | PositiveInt = "predicted"
    """The column of the model's values for the same tests."""
    sheet: str | None = None
    """The sheet, in a workbook."""
    range: str | None = None
    """The cells that hold the table, as in `B3:F90`."""
    variable: str | None = None
    """The matrix or struct, in a MATLAB, NumPy or HDF5 file."""
    header: bool | None = None
    """Whether the table has a row of names. By default that is seen from its cells."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default that is seen from the cells."""
    test: str | None = None
    """The column that names each test, to match tests between models. By default the measured values match them."""
    exclude: tuple[PositiveInt, ...] = ()
    """Lines of the file to leave out, numbered as an editor shows them."""
    experimental_error: Annotated[float, Field(ge=0)] = 0.0
    """The measurements' own standard deviation, relative where the error is multiplicative. It is taken out."""
    weighting: Literal["equal", "bins"] = "equal"
    """`bins` gives equal weight to each of ten bins of the measured value, as NIST's FDS validation guide does."""
    group: str | None = None
    """The column that sorts the tests into groups, each with its own bias and scatter."""
    estimate_group: str | int | None = None
    """The group to which the estimate belongs. By default a new one."""
    factor: FactorSettings | None = None
    """The uncertainty factor, in place of `file`."""
    applicability: Fraction = 1.0
    """The power to which the likelihood is raised, below 1 for a model outside its intended use."""
    weight: PositiveFloat = 1.0
    """The model's prior weight in an average, relative to the others'."""
    part: str | None = None
    """The part of the `[code]` for which this model is an alternative."""

    @property
    def multiplicative(self) -> bool:
        return self.error == "multiplicative"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.file is None) == (self.factor is None):
            raise ValueError("give either `file`, with the model's performance data, or a stated `factor`")
        for key in (*READING_KEYS, "experimental_error", "weighting"):
            if self.factor and key in self.model_fields_set:
                raise ValueError(f"`{key}` describes a `file`, and this model has a stated `factor`")
        if self.estimate_group is not None and self.group is None:
            raise ValueError("`estimate_group` needs `group`, the column that holds the groups")
        if self.group is not None and self.weighting != "equal":
            raise ValueError("`group` and `weighting` cannot be used together")
        if self.multiplicative and self.experimental_error > 2:
            raise ValueError("`experimental_error` is relative where the error is multiplicative: 5% is 0.05")
        stated = {f"factor.{key}": value for key, value in self.factor or () if value is not None}
        for key, value in ({"estimate": self.estimate} | stated).items():
            if self.multiplicative and value <= 0:
                raise ValueError(
                    f'`{key}` is {value:g}, and multiplicative error needs values above zero: use `error = "additive"`'
                )
        return self


class CombinationSettings(Section):
    """How several models become one answer."""

    method: Literal["average", "stacking", "gaussian", "frank", "independent"] = "average"
    """`average` and `stacking` mix the models' answers. The others join their likelihoods through a copula."""
    tau: Annotated[float, Field(ge=-0.98, le=0.98)] | None = None
    """Kendall's tau between any two models' errors, for `gaussian` or `frank`. By default it is fitted."""
    correlation: tuple[tuple[float, ...], ...] | None = None
    """For `gaussian`, in place of `tau`: the correlation matrix, in the order of `[[models]]`."""

    @property
    def mixes(self) -> bool:
        return self.method in ("average", "stacking")

    @model_validator(mode="after")
    def _fits_method(self) -> Self:
        if self.tau is not None and self.method not in ("gaussian", "frank"):
            raise ValueError('`tau` needs `method = "gaussian"` or `"frank"`')
        if self.correlation is not None and (self.method != "gaussian" or self.tau is not None):
            raise ValueError('`correlation` needs `method = "gaussian"` and no `tau`')
        return self


class CodeSettings(Section):
    """A code whose output is the quantity, and whose parts the models estimate."""

    python: Annotated[str, Field(pattern=r"^.+\.py:\w+$")]
    """`file.py:function`. It takes a mapping from each part's name to an array (n,), and returns an array (n,)."""
    files: tuple[StudyPath, ...] = ()
    """Other files that the code uses, so that a change to them is noticed."""
    samples: Annotated[int, Field(ge=256, le=2**20)] = 2**15
    """How often the code is evaluated, rounded down to a power of two."""
    timeout: Annotated[float, Field(gt=0, le=1e6)] = 600.0
    """The seconds that all those evaluations may take."""

    _folder: Path = PrivateAttr()

    @property
    def file(self) -> Path:
        return self._folder / Path(self.python.rpartition(":")[0]).expanduser()

    @property
    def folder(self) -> Path:
        return self._folder

    @model_validator(mode="after")
    def _beside_study(self, info: ValidationInfo) -> Self:
        self._folder = beside_study(Path(), info)
        return self


class IntervalSettings(Section):
    """An interval, and the mass of belief that the quantity lies somewhere in it."""

    lower: float
    """Its lower end."""
    upper: float
    """Its upper end."""
    mass: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The belief committed to just this interval."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower > self.upper:
            raise ValueError("`lower` must not be above `upper`")
        return self


class EvidenceSourceSettings(Section):
    """One independent source of interval estimates."""

    name: str
    """Names the source in the results."""
    intervals: Annotated[tuple[IntervalSettings, ...], Field(min_length=1)]
    """Its intervals. What their masses leave of 1 goes to the whole `range`."""

    @model_validator(mode="after")
    def _at_most_one(self) -> Self:
        total = sum(interval.mass for interval in self.intervals)
        if total > 1 + 1e-9:
            raise ValueError(f"the masses add up to {total:g}, and may be 1 at most")
        return self


class EvidenceSettings(Section):
    """Interval estimates, combined by evidence theory."""

    range: tuple[float, float]
    """The least and the greatest value that the quantity can have."""
    rule: Literal["dempster", "yager"] = "dempster"
    """`dempster` discards the conflicting mass. `yager` gives it to the whole range."""
    sources: Annotated[tuple[EvidenceSourceSettings, ...], Field(min_length=1, max_length=50)]
    """The sources."""

    @model_validator(mode="after")
    def _within_range(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError("`range` must hold the least value and then the greatest")
        if sum(len(source.intervals) for source in self.sources) > MOST_INTERVALS:
            raise ValueError(f"the sources may hold {MOST_INTERVALS} intervals in all")
        for source in self.sources:
            if any(each.lower < self.range[0] or each.upper > self.range[1] for each in source.intervals):
                raise ValueError(f"an interval of `{source.name}` reaches outside `range`")
        return self


class AssessmentStudy(StudyBase):
    """Estimates of a quantity, from which a distribution for its true value is to be found."""

    kind: Literal["assessment"]
    """Marks the study as an assessment."""
    quantity: str = "the quantity"
    """What the report calls the quantity."""
    unit: str = ""
    """Its unit, for the report."""
    thresholds: Annotated[tuple[float, ...], Field(max_length=100)] = ()
    """Values whose probability of being exceeded is wanted."""
    models: Annotated[tuple[ModelSettings, ...], Field(max_length=30)] = ()
    """The models."""
    prior: StatedDistribution | None = None
    """What was known before. By default flat: in the logarithm, where the error is multiplicative."""
    combination: CombinationSettings = CombinationSettings()
    """How several models, or several alternatives for a part, are combined."""
    code: CodeSettings | None = None
    """The code through which the parts are carried."""
    upset: UpsetSettings | None = None
    """Unforeseen events."""
    evidence: EvidenceSettings | None = None
    """Interval estimates, beside the models or alone."""

    @property
    def parts(self) -> dict[str | None, list[ModelSettings]]:
        """The models of each part of the code. Without a code, all are under None."""
        parts: dict[str | None, list[ModelSettings]] = {}
        for model in self.models:
            parts.setdefault(model.part, []).append(model)
        return parts

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        if not self.models and not self.evidence:
            raise ValueError("give at least one `[[models]]` table, or `[evidence]`")
        for key in ("prior", "code", "upset"):
            if getattr(self, key) and not self.models:
                raise ValueError(f"`{key}` applies to `[[models]]`, and the study has none")
        sources = self.evidence.sources if self.evidence else ()
        for what, names in {
            "model": [each.name for each in self.models],
            "source": [each.name for each in sources],
        }.items():
            for name, count in Counter(names).items():
                if count > 1:
                    raise ValueError(f"the {what} name `{name}` is given {count} times")
        for model in self.models:
            if (model.part is None) != (self.code is None):
                raise ValueError(f"model `{model.name}`: `part` is needed with a `[code]` table, and only with one")
            if model.weight != 1 and self.combination.method != "average":
                raise ValueError(f'model `{model.name}`: `weight` needs `method = "average"` under `[combination]`')
        for models in self.parts.values():
            if not self.combination.mixes and len({model.error for model in models}) > 1:
                raise ValueError("models that are joined in one likelihood must all have the same kind of `error`")
        if self.code and (self.prior or self.combination.correlation):
            raise ValueError(
                "`prior` and `combination.correlation` cannot be used with `[code]`: its parts are different quantities"
            )
        matrix, size = self.combination.correlation, len(self.models)
        if matrix is not None and [len(row) for row in matrix] != [size] * size:
            raise ValueError(f"`combination.correlation` must be {size} by {size}, a row and a column a model")
        return self
