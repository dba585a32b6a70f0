"""Reading the user's files. `table.read_table` reads one table, and `read_dataset` all of a study's measurements."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from iuq_core.dataset import Dataset
    from iuq_pipeline.study.calibration import CalibrationStudy

__all__ = ["data_files", "pattern_folders", "read_dataset"]


def data_files(study: "CalibrationStudy") -> list[Path]:
    """Every file that `read_dataset` would read now, whether or not it exists. No file is opened."""
    from iuq_pipeline.readers.patterns import files_of

    return list(dict.fromkeys(path for data in study.data for path in files_of(data)))


def pattern_folders(study: "CalibrationStudy") -> list[Path]:
    """The folders in which the patterns start, the outermost first. What a pattern matches below names specimens."""
    from iuq_pipeline.readers.patterns import folders_of

    return sorted({folder for data in study.data for folder in folders_of(data)})


def read_dataset(study: "CalibrationStudy") -> "Dataset":
    """A study's measurements, checked against its time grids, its conditions' bounds and its method.

    Specimens and channels come in order of name, so their order in the files changes no result. Times lie within the
    simulator's grid and conditions within their bounds. Every fault is an `InputError`.
    """
    from iuq_pipeline.readers.experiments import read_experiments

    return read_experiments(study)
