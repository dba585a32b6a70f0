"""From a study file to its validated settings."""

import re
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeAlias, cast

from pydantic import ValidationError

from iuq_core.errors import InputError
from iuq_pipeline.limits import INPUTS, STUDY_BYTES
from iuq_pipeline.readers.names import fold
from iuq_pipeline.readers.text import read_text
from iuq_pipeline.study.assessment import AssessmentStudy
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.faults import explain, user_keys
from iuq_pipeline.study.rival_study import RivalStudy
from iuq_pipeline.study.rivals import split_rivals
from iuq_pipeline.wording import offer

Study: TypeAlias = CalibrationStudy | RivalStudy | AssessmentStudy

KINDS: dict[str, type[Study]] = {"calibration": CalibrationStudy, "assessment": AssessmentStudy}

_SLIPS = {
    "^```": "Remove the code fence that was copied with the text.",
    "[\u00a0\u202f]": "The line holds a no-break space, as text from a web page does. Type the spaces again.",
    "[\u2018\u2019\u201c\u201d]": 'Use plain quotation marks (") in place of the curly ones.',
    "\u2212": "Use a plain minus sign (-).",
    r"\\": "Write a path with / or in single quotes: \\ starts an escape.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in small letters.",
    r"^[^#\"']*(?<![\w.])(\.\d|\d+\.(?!\d))": "A number needs a digit on both sides of its point, as in 0.5 and 2.0.",
    r"^[^#\"'\[{]*=\s*-?\d+,\d": "Write numbers with a decimal point.",
    r"^[\w.]+\s*=\s*[^\W\d](?!rue\b|alse\b)": "Put text in quotation marks.",
    r"\{[^}]*$": "Keep a { ... } table on one line.",
}
"""What a line of invalid TOML may show, and the cure."""


def load_study(path: Path | str, overrides: Mapping[str, Any] | None = None) -> Study:
    """Read and validate a study file, whose paths are taken as relative to it.

    `overrides` is laid over the file's values before validation: tables merge key by key, anything else replaces.
    A fault raises an `InputError` that names the file and the dotted key, or the line.
    """
    return study_of(_merged(read_values(Path(path)), overrides or {}), Path(path))


def study_of(values: dict[str, Any], path: Path) -> Study:
    """Validate values as those of the study file at `path`."""
    kind = fold(str(values.get("kind", "calibration")))
    if kind not in KINDS:
        raise InputError(f"{path}: `kind` cannot be `{values['kind']}`. {offer(kind, KINDS)}")
    if kind == "calibration" and values.get("rivals"):
        return _with_rivals(values, path)
    return _checked(kind, values, path)


def _with_rivals(values: dict[str, Any], path: Path) -> RivalStudy:
    try:
        split = split_rivals(values)
        calibrations = {name: _checked("calibration", each, path, name) for name, each in split.items()}
        return RivalStudy.of(cast("dict[str, CalibrationStudy]", calibrations))
    except ValueError as error:
        raise InputError(f"{path}: `rivals`: {error}.") from None


def _checked(kind: str, values: dict[str, Any], path: Path, rival: str = "") -> Study:
    where = f"{path}, with the rival `{rival}`" if rival else str(path)
    try:
        study = _validated(KINDS[kind], values, path.absolute().parent)
    except ValidationError as error:
        if "kind" not in values and "models" in values:
            raise InputError(f'{path}: a study with [[models]] needs the line kind = "assessment".') from None
        raise InputError(f"{where}: {explain(error, KINDS[kind])}") from None
    if isinstance(study, CalibrationStudy):
        INPUTS.enforce(len(study.space.all), where)
    return study


def _validated(model: type[Study], values: dict[str, Any], folder: Path) -> Study:
    """Validate, taking a keyword such as `Log` in any letter case."""
    try:
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        values = deepcopy(values)
        for fault in error.errors():
            given = fault["input"]
            if fault["type"] == "literal_error" and repr(fold(str(given))) in fault["ctx"]["expected"]:
                *tables, key = user_keys(fault["loc"])
                reduce(getitem, tables, values)[key] = fold(given)  # type: ignore[index, arg-type]
        return model.model_validate(values, context={"folder": folder})


def read_values(path: Path) -> dict[str, Any]:
    """The file's TOML, not yet validated."""
    text = read_text(path, STUDY_BYTES)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is not a study file: its brackets are nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        lines = text.rstrip().split("\n")
        found = re.search(r"at line (\d+)", str(error))
        number = min(int(found[1]), len(lines)) if found else len(lines)
        line = lines[number - 1].strip()
        cure = next((f"\n{words}" for sign, words in _SLIPS.items() if re.search(sign, line)), "")
        raise InputError(f"{path}, line {number}: not valid TOML. {error}:\n    {line[:200]}{cure}") from None


def _merged(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(values)
    for key, value in overrides.items():
        below = merged.get(key)
        merged[key] = _merged(below, value) if isinstance(value, Mapping) and isinstance(below, Mapping) else value
    return merged
