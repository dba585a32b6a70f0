"""The Python entry points, and the result that both return."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from iuq_core.check import Check
from iuq_core.errors import InputError
from iuq_core.progress import Progress, silent

if TYPE_CHECKING:
    from pandas import DataFrame

    from iuq_core.distribution import Distribution

FORMAT_VERSION = 1

SUMMARY = "summary.json"
REPORT = "report.html"
MODEL = "model"
PREDICTION_RUNS = 300


@dataclass(frozen=True)
class Result:
    """A results folder. Each table is also an attribute: `result.bounds` is `result.tables["bounds"]`."""

    folder: Path
    summary: dict[str, Any] = field(repr=False)
    tables: "dict[str, DataFrame]" = field(repr=False, compare=False)

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(Check(**check) for check in self.summary["checks"])

    @cached_property
    def model(self) -> Any | None:
        """What the study saved for later predictions, if anything. It is read on first use."""
        from iuq_pipeline.store import codec

        if not any(name.startswith(f"{MODEL}/") for name in self.summary["files"]):
            return None
        model = codec.load(self.folder / MODEL) if self._is_current() else None
        if not self._is_current():
            raise InputError(f"{self.folder} has been given other results since these were loaded. Load it again.")
        return model

    def distribution(self, point: int = 0, *, rival: str | None = None) -> "Distribution":
        """That of the aleatory inputs at an epistemic point, with `rvs`, `logpdf` and `marginals` as SciPy has them."""
        from iuq_pipeline.decisions.export import distribution_at
        from iuq_pipeline.decisions.saved import Saved

        return distribution_at(Saved.of(self, rival), point)

    def sample(self, count: int, point: int | None = None, *, seed: int = 0, rival: str | None = None) -> "DataFrame":
        """Draw `count` specimens at one epistemic point or at each, with a column for the point and for each input."""
        from iuq_pipeline.decisions.export import samples_of
        from iuq_pipeline.decisions.saved import Saved

        return samples_of(Saved.of(self, rival), count, point, seed)

    def predict(
        self,
        study: str | PathLike[str],
        at: Mapping[str, float] | None = None,
        *,
        channels: Sequence[str] = (),
        runs: int = PREDICTION_RUNS,
        rival: str | None = None,
        out: str | PathLike[str] | None = None,
        progress: Progress = silent,
    ) -> "Result":
        """As `iuq predict`: by the simulator in the file `study`, with the conditions in `at` held at those values."""
        from iuq_pipeline.decisions.prediction import run_prediction
        from iuq_pipeline.decisions.saved import Saved

        saved, names = Saved.of(self, rival), [channels] if isinstance(channels, str) else channels
        folder = saved.folder_for("prediction", out)
        return run_prediction(saved, Path(study).expanduser(), at or {}, names, runs, folder, progress)

    def validate(
        self,
        data: str | PathLike[str],
        *,
        rival: str | None = None,
        out: str | PathLike[str] | None = None,
        progress: Progress = silent,
    ) -> "Result":
        """As `iuq validate`: test the calibration on the specimens that the `[[data]]` tables in a file name."""
        from iuq_pipeline.decisions.saved import Saved
        from iuq_pipeline.decisions.validation import run_validation

        saved = Saved.of(self, rival)
        return run_validation(saved, Path(data).expanduser(), saved.folder_for("validation", out), progress)

    def _is_current(self) -> bool:
        return bool(read_summary(self.folder)["provenance"]["key"] == self.summary["provenance"]["key"])

    def __getattr__(self, name: str) -> "DataFrame":
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"this result has no `{name}`; its tables are: {', '.join(tables)}")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]


def run_study(
    path: str | PathLike[str], out: str | PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None
) -> Result:
    """Run a study as `iuq run` does, but silently, and return its result.

    Results go to `out`, by default `results/<name>`. `overrides` replace settings of the study file, by their dotted
    keys. A fault in the study, its data or its simulator raises `iuq_core.errors.InputError`.
    """
    from iuq_pipeline.launch import launch

    return load_result(launch(Path(path), None if out is None else Path(out), overrides))


def load_result(folder: str | PathLike[str]) -> Result:
    """Read the results that a run wrote to `folder`."""
    import pandas as pd

    folder = Path(folder).expanduser().absolute()
    summary = read_summary(folder)
    for name in summary["files"]:
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing. Run the study again to restore it.")
    names = [name for name in summary["files"] if name.endswith(".parquet") and "/" not in name]
    result = Result(folder, summary, {name.removesuffix(".parquet"): pd.read_parquet(folder / name) for name in names})
    return result if result._is_current() else load_result(folder)


def read_summary(folder: Path) -> dict[str, Any]:
    """The `summary.json` of a results folder."""
    path = folder / SUMMARY
    try:
        summary = json.loads(path.read_bytes())
    except OSError:
        raise InputError(f"{folder} has no {SUMMARY}. Name a folder that `iuq run` has written.") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Run the study again.") from None
    if not isinstance(summary, dict) or not {"format_version", "files", "provenance"} <= summary.keys():
        raise InputError(f"{path} was not written by iuq. Name a folder that `iuq run` has written.")
    if summary["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{path} is in format {summary['format_version']}, and this iuq reads format {FORMAT_VERSION}. Upgrade iuq."
        )
    return summary
