"""What every table of the study file has in common."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    """A table of the study file: frozen, with no unknown keys, and documented by its fields' docstrings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


def beside_study(path: Path, info: ValidationInfo) -> Path:
    """Resolve a path against the study file's folder, which validation gets as `context={"folder": ...}`."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


StudyPath = Annotated[Path, AfterValidator(beside_study)]
