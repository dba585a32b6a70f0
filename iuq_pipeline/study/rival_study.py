"""A study with rivals: a whole calibration for each, on the same measurements."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from iuq_pipeline.study.calibration import CalibrationStudy
from iuq_pipeline.study.common import StudyBase

RIVAL_COLUMN = "rival"
"""The result tables' column that says whose a row is."""


class RivalStudy(StudyBase):
    """What a study file with `[rivals.<name>]` tables is read as."""

    calibrations: dict[str, CalibrationStudy]
    """By rival, in order of name."""

    @classmethod
    def of(cls, calibrations: Mapping[str, CalibrationStudy]) -> Self:
        """Raises a `ValueError` where the rivals cannot be compared."""
        (first_name, first), *_ = calibrations.items()
        if first.method == "paper":
            raise ValueError(
                'rivals are weighed by their best fits, which `method = "paper"` does not seek. Use `robust`'
            )
        for name, each in calibrations.items():
            if RIVAL_COLUMN in each.space.all.names:
                raise ValueError(f"the result tables have a column `{RIVAL_COLUMN}` of their own: rename that input")
            ours, theirs = each.all_simulators, first.all_simulators
            if ours.keys() != theirs.keys() or not all(np.array_equal(ours[at].grid, theirs[at].grid) for at in ours):
                raise ValueError(
                    f"the rivals `{first_name}` and `{name}` differ in their time grids or their simulators' names. "
                    "Give `time` once, outside the rivals' tables"
                )
        shared = {key: getattr(first, key) for key in StudyBase.model_fields}
        return cls.model_construct(**shared, calibrations=dict(calibrations))

    @property
    def shared(self) -> CalibrationStudy:
        """Any one calibration, for what all have in common: everything but simulators and unknown inputs."""
        return next(iter(self.calibrations.values()))

    @property
    def priors(self) -> dict[str, float]:
        return {name: each.rivals[name].prior for name, each in self.calibrations.items()}
