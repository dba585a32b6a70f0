"""A design as a table: for runs to be made elsewhere, or to see how each stored run ended."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from iuq_core.errors import InputError
from iuq_core.training_set import CHECKING_SHARE
from iuq_pipeline.campaign.campaign import Campaign
from iuq_pipeline.campaign.plan import plan_runs, whole_design
from iuq_pipeline.simulators.elsewhere import as_heading
from iuq_pipeline.simulators.outputs import RUN_COLUMN
from iuq_pipeline.study.calibration import CalibrationStudy

_REPEAT_AT = (19, 39)
"""These runs repeat the first two, which shows a simulator that gives two answers. There is one for every 20 runs."""


def write_design(study: CalibrationStudy, simulator_name: str, path: Path) -> int:
    """Write a row for each run of the budget, and give their number.

    Outputs are matched to rows by their names, so a table that is already there is only ever extended.
    """
    box, design = study.space.all, whole_design(study, simulator_name)
    order = list(range(len(design)))
    for first, at in enumerate(_REPEAT_AT[: int(CHECKING_SHARE * len(design))]):
        order.insert(at, first)
    rows = box.from_unit(design[order[: len(design)]]).tolist()
    content = _csv([RUN_COLUMN, *map(as_heading, box.names)], ([run, *row] for run, row in enumerate(rows, 1)))
    if path.is_file() and not content.startswith(path.read_bytes()):
        raise InputError(
            f"{path} holds other or more runs than this study's design, and outputs may belong to them. "
            "Move it and its outputs away, or write the design elsewhere with --out."
        )
    _write(path, content)
    return len(rows)


def write_status(study: CalibrationStudy, campaign: Campaign, path: Path) -> int:
    """Write each run of the design with its inputs, status and error, and give their number."""
    design = plan_runs(study, campaign.name).rows if campaign.can_run else campaign.finished.unit_rows
    header = ["status", "error", *map(as_heading, campaign.box.names)]
    if path.is_file() and not path.read_bytes().startswith(b"status,error,"):
        raise InputError(f"{path} exists, and is no table of statuses. Name another file with --out.")
    rows = []
    for row, stored, failure in zip(design, campaign.stored(design), campaign.failures(design), strict=True):
        ending = [failure.status, as_heading(failure.error)] if failure else ["ok" if stored else "not made", ""]
        rows.append([*ending, *np.ravel(campaign.box.from_unit(row)).tolist()])
    _write(path, _csv(header, rows))
    return len(rows)


def _csv(header: list[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()


def _write(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
