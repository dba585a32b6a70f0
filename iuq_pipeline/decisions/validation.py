"""Test a saved calibration against new specimens."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from iuq_core.check import Check
from iuq_core.dataset import Dataset
from iuq_core.errors import InputError
from iuq_core.progress import Progress
from iuq_core.validation.verdict import ChannelVerdict, Validation, validate
from iuq_pipeline.decisions.chapters import MOST_LINES, PACKAGE
from iuq_pipeline.decisions.plots import bands_plot
from iuq_pipeline.decisions.saved import Saved
from iuq_pipeline.readers import data_files, read_dataset
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.page import number, percent, render
from iuq_pipeline.report.tables import bounds_table
from iuq_pipeline.results import Result
from iuq_pipeline.steps.numerics import computing
from iuq_pipeline.store.files import Snapshot
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.load import read_values, study_of
from iuq_pipeline.wording import counted, listed, offer

_TESTS = {"pointwise_band": "pointwise band", "curve_band": "whole-curve band", "area": "area metric"}
_MOST_STRANGERS = 50


def run_validation(saved: Saved, path: Path, out: Path, progress: Progress) -> Result:
    study = _study(saved, path)
    dataset, files = read_dataset(study), data_files(study)
    _require_known_channels(saved, dataset)
    with computing(study, "validation") as rng:
        found = validate(saved.model, dataset, rng, progress)
    specimens = _specimens(saved, found, dataset)
    checks = [_accepted(found), _belonging(specimens), _new(saved, study, files)]
    return saved.write("validation", [_chapter(saved, found, dataset, specimens)], checks, [path, *files], out)


def _study(saved: Saved, path: Path) -> CalibrationStudy:
    """The file's `[[data]]` tables, with the calibration's inputs and times. No simulator is run."""
    values = read_values(path)
    if not values.get("data"):
        raise InputError(f"{path} has no [[data]] table. Name the new specimens' files in one, as a study file does.")
    asked = {each.get("simulator") for each in np.ravel(values["data"]) if isinstance(each, dict)}
    grids = {name: next(iter(each.channels.values())).basis.times for name, each in saved.model.emulators.items()}
    used = [name for name in grids if name in asked] or list(grids)
    simulators = {name: {"python": "unread:unread", "time": grids[name].tolist()} for name in used}
    method = saved.result.summary["method"]
    study = study_of(saved.tables | {"method": method, "simulators": simulators, "data": values["data"]}, path)
    assert isinstance(study, CalibrationStudy)
    return study


def _require_known_channels(saved: Saved, dataset: Dataset) -> None:
    for experiment in dataset.experiments:
        known = saved.model.emulators[experiment.simulator].channels
        for name, curves in experiment.channels.items():
            if name not in known:
                raise InputError(
                    f"Data `{experiment.name}`: the calibration has no channel `{name}`. {offer(name, known)}"
                )
            times = known[name].features.basis.times
            if known[name].gives_features and not (
                len(curves[0][0]) == len(times) and np.allclose(curves[0][0], times)
            ):
                raise InputError(
                    f'Data `{experiment.name}`: with method = "paper", `{name}` must be measured at the times of the '
                    'calibration\'s curves. Calibrate with method = "robust".'
                )


def _specimens(saved: Saved, found: Validation, dataset: Dataset) -> pd.DataFrame:
    parts, box, judged = [], saved.model.space.aleatory, found.belonging
    for experiment in dataset.experiments:
        own = [each for each in found.channels if each.band.experiment == experiment.name]
        inside = np.average([each.inside for each in own], axis=0, weights=[each.present for each in own])
        whole = np.all([each.whole for each in own], axis=0)
        parts.append(
            pd.DataFrame(
                {
                    "experiment": experiment.name,
                    "specimen": experiment.specimens,
                    "samples_inside": inside,
                    "curves_inside": whole,
                }
            )
        )
    table = pd.concat(parts, ignore_index=True).assign(
        misfit_ratio=judged.misfit_ratio,
        distance_ratio=judged.distance_ratio,
        belongs=np.maximum(judged.misfit_ratio, judged.distance_ratio) <= 1,
    )
    names = [f"{name}_input" if name in table else name for name in box.names]
    return table.join(pd.DataFrame(box.from_unit(judged.inputs), columns=names))


def _faults(found: ChannelVerdict) -> str:
    return ", ".join(_TESTS[each] for each in found.faults)


def _accepted(found: Validation) -> Check:
    faults = [
        f"`{each.band.channel}` of `{each.band.experiment}` ({_faults(each)})" for each in found.channels if each.faults
    ]
    if not faults:
        return Check("validated", True, "The new specimens agree with the bands and the predicted distribution.")
    advice = (
        "Check the new data's units. If they are right, these specimens are of another population: calibrate on them."
    )
    return Check("validated", False, f"The new specimens contradict the calibration in {'; '.join(faults)}. {advice}")


def _belonging(specimens: pd.DataFrame) -> Check:
    strangers = specimens["specimen"][~specimens["belongs"]]
    if strangers.empty:
        return Check("specimens_belong", True, "Every new specimen is like the calibrated ones.")
    message = f"Unlike the calibrated specimens: {listed(strangers, 8)}. Look at how they were made and tested."
    return Check("specimens_belong", False, message)


def _new(saved: Saved, study: CalibrationStudy, files: list[Path]) -> Check:
    """Part of a calibrated file may be new, so only the same files under the same selection are refused credit."""
    known = {each["sha256"] for each in saved.provenance["sources"]["data_files"]}
    chosen = {repr((each["where"], each["exclude"])) for each in saved.provenance["settings"]["data"]}
    asked = {repr((each["where"], each["exclude"])) for each in study.model_dump(mode="json", include={"data"})["data"]}
    reused = [each["name"] for each in Snapshot.of(files).contents if each["sha256"] in known]
    if len(reused) == len(files) and asked & chosen:
        message = f"The calibration was fitted to {listed(reused)}, so agreement proves little. Test other specimens."
        return Check("specimens_new", False, message)
    return Check("specimens_new", True, "These are not the measurements that were calibrated on.")


def _entry(found: ChannelVerdict) -> dict[str, Any]:
    return {
        "specimens": int(found.present.sum()),
        "pointwise_coverage": float(found.inside[found.present].mean()),
        "curve_coverage": float(found.whole[found.present].mean()),
        "area": found.area.best,
        "least_area": found.area.least,
        "allowed_area": found.area.allowed,
        "mean_curve_error": found.area.distance,
        "failed_tests": list(found.faults),
    }


def _chapter(saved: Saved, found: Validation, dataset: Dataset, specimens: pd.DataFrame) -> Chapter:
    confidence, strangers = saved.model.confidence, specimens[~specimens["belongs"]]
    verdict = "is accepted by" if found.accepted else "is rejected by"
    lines = [
        f"The calibration {verdict} {counted(len(specimens), 'new specimen')}, at {percent(confidence)} confidence."
    ]
    entries: dict[str, dict[str, Any]] = {}
    rows = []
    for each in found.channels:
        entry = entries.setdefault(each.band.experiment, {}).setdefault(each.band.channel, _entry(each))
        samples, curves = (percent(entry[key]) for key in ("pointwise_coverage", "curve_coverage"))
        area, allowed, error = (number(value, 2) for value in (each.area.least, each.area.allowed, each.area.distance))
        rows.append(
            (each.band.experiment, each.band.channel, _faults(each) or "none", samples, curves, area, allowed, error)
        )
        lines.append(
            f"`{each.band.channel}` of `{each.band.experiment}`: the bands hold {samples} of the samples and {curves} "
            f"of the whole curves. The area metric is {area}, and chance explains up to {allowed}."
        )
    named = [
        (
            row["experiment"],
            row["specimen"],
            "the model cannot fit its curve" if row["misfit_ratio"] > 1 else "its inputs lie far from the others'",
        )
        for row in strangers.to_dict("records")
    ]
    by_name = {each.name: each for each in dataset.experiments}
    bands = [each.band for each in found.channels]
    plot = bands_plot(bands, [by_name[band.experiment].channels[band.channel] for band in bands])
    html = render(
        "validation.html", PACKAGE, confidence=confidence, rows=rows, plot=plot, strangers=named[:_MOST_STRANGERS]
    )
    summary = {
        "accepted": found.accepted,
        "experiments": entries,
        "strangers": [dict(zip(("experiment", "specimen", "reason"), each, strict=True)) for each in named],
        "notes": list(dataset.notes),
    }
    tables = {"specimens": specimens, "bounds": bounds_table(bands)}
    return Chapter("The tests", html, tuple(lines[: 1 + MOST_LINES]), summary, tables)
