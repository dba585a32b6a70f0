"""A calibrated model together with the specimens that stand behind it."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from iuq_core.arrays import Flags, Floats, Integers
from iuq_core.model import CalibratedModel
from iuq_core.retrievals.retrieval import Retrievals
from iuq_core.sn_fits.deconvolution import UNIFORM_VARIANCE


@dataclass(frozen=True, kw_only=True)
class SupportedModel(CalibratedModel):
    """What decisions need besides the model: how much the data say, and where they end. Outliers are left out."""

    retrieved: Floats
    """The specimens' best-fitting inputs (points, specimens, aleatory)."""
    experiments: tuple[str, ...]
    counts: Integers
    """The specimens of each experiment."""
    covariance: Floats
    """Of the aleatory inputs at point 0."""
    information: Floats
    """What each experiment says about their mean, as a precision (experiments, aleatory, aleatory)."""
    mean_shift: Floats
    """How far model error may have moved each one's mean."""
    free: Flags
    """The epistemic inputs to which no measured curve responds. Any mix of their values is as plausible as any point,
    and has that point's distribution."""

    @classmethod
    def of(cls, model: CalibratedModel, retrievals: Retrievals) -> Self:
        sound, experiments = ~retrievals.outliers, len(retrievals.experiments)
        points, weights = model.fits.distributions[0].quadrature(np.random.default_rng(0))
        offsets = points - weights @ points
        covariance = offsets.T @ (weights[:, None] * offsets)
        each = np.linalg.inv(covariance + retrievals.estimates[0].errors)
        each = np.broadcast_to(each, (len(sound), *covariance.shape))
        members = (retrievals.experiment_of == np.arange(experiments)[:, None]) & sound
        return cls(
            **{field.name: getattr(model, field.name) for field in fields(CalibratedModel)},
            retrieved=retrievals.inputs[:, sound],
            experiments=retrievals.experiments,
            counts=members.sum(axis=1),
            covariance=covariance,
            information=np.tensordot(members.astype(float), each, 1),
            mean_shift=retrievals.mean_shift,
            free=_free_inputs(model, retrievals.inputs[0, sound][:32]),
        )

    def worth(self, slopes: Floats, doubled: str | None = None) -> float:
        """How many exactly known specimens the curves are worth for one quantity, with an experiment `doubled` or not.

        `slopes` (aleatory, aleatory) is the mean outer product of the quantity's gradient. Noisy curves are worth less
        than one each, and nothing where the quantity depends on an input that they do not show.
        """
        copies = 1 + np.array([name == doubled for name in self.experiments])
        count = float(copies @ self.counts)
        precision = np.tensordot(copies, self.information, 1) + np.eye(len(slopes)) / UNIFORM_VARIANCE
        unknown = np.sum(slopes * np.linalg.inv(precision))
        return float(np.clip(np.sum(slopes * self.covariance) / unknown, 1.0, count)) if unknown > 0 else count


def _free_inputs(model: CalibratedModel, aleatory: Floats) -> Flags:
    """Those that are wide in the box, and whose whole width changes no measured curve visibly."""
    own, ends = len(model.space.aleatory), (model.points.min(axis=0), model.points.max(axis=0))
    free = ends[1] - ends[0] > 0.5
    for discrepancy in model.discrepancies:
        surrogate = model.surrogate_of(discrepancy)
        basis, rows = surrogate.basis.at(discrepancy.times), model.rows(0, aleatory, discrepancy.conditions)
        visible = max(np.sqrt(np.median(discrepancy.noise.misfit)) / 2, 2 * surrogate.rms_error)
        for column in np.flatnonzero(free):
            curves = []
            for end in ends:
                moved = rows.copy()
                moved[:, own + column] = end[column]
                curves.append(basis.curves(surrogate.coordinates(moved)))
            free[column] = np.sqrt(np.mean((curves[1] - curves[0]) ** 2)) < visible
    return free
