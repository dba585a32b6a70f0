"""From a study file to its validated settings."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from iuq_core.errors import InputError
from iuq_pipeline.limits import INPUTS, STUDY_BYTES
from iuq_pipeline.readers.text import read_text
from iuq_pipeline.study.assessment import AssessmentStudy
from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.faults import explain
from iuq_pipeline.wording import offer

Study: TypeAlias = CalibrationStudy | AssessmentStudy

KINDS: dict[str, type[Study]] = {"calibration": CalibrationStudy, "assessment": AssessmentStudy}


def load_study(path: Path | str, overrides: Mapping[str, Any] | None = None) -> Study:
    """Read and validate a study file, whose paths are taken as relative to it.

    `overrides` is laid over the file's values before validation: tables merge key by key, anything else replaces.
    A fault raises an `InputError` that names the file and the dotted key, or the line.
    """
    path = Path(path)
    values = _merged(_parse(path), overrides or {})
    kind = values.get("kind", "calibration")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{path}: `kind` cannot be `{kind}`. {offer(str(kind), KINDS)}")
    try:
        study = KINDS[kind].model_validate(values, context={"folder": path.absolute().parent})
    except ValidationError as error:
        if "kind" not in values and "models" in values:
            raise InputError(f'{path}: a study with [[models]] needs the line kind = "assessment".') from None
        raise InputError(f"{path}: {explain(error, KINDS[kind])}") from None
    if isinstance(study, CalibrationStudy):
        INPUTS.enforce(len(study.space.all), str(path))
    return study


def _parse(path: Path) -> dict[str, Any]:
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
        cure = "\nWrite a path with / or in single quotes: \\ starts an escape." if "\\" in line else ""
        raise InputError(f"{path}, line {number}: not valid TOML. {error}:\n    {line[:200]}{cure}") from None


def _merged(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(values)
    for key, value in overrides.items():
        below = merged.get(key)
        merged[key] = _merged(below, value) if isinstance(value, Mapping) and isinstance(below, Mapping) else value
    return merged
