"""The keys that every kind of study has."""

from typing import Annotated

from pydantic import Field

from iuq_pipeline.study.section import Section


class StudyBase(Section):
    """The top of a study file."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$", max_length=100)]
    """Names the assets, the MLflow experiment and the results folder. Letters, digits and underscores."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The same seed gives the same result."""
    schedule: str | None = None
    """A cron expression on which `iuq ui` reruns the study."""
