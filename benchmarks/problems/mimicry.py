"""How much of each model error looks like a change of the epistemic inputs: `python -m benchmarks.problems.mimicry`.

The kinds of model error were chosen for their physics and not filtered by this figure. Some of them mostly imitate a
change of e and leave little misfit, and a box sized by the misfit alone will miss the truth on those.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.problems.catalogue import PROBLEMS
from benchmarks.problems.problem import Problem
from iuq_core.arrays import Floats

STEP = 1e-5


@dataclass(frozen=True)
class Mimicry:
    """Root mean squares, as fractions of the channels' standard deviations, to first order."""

    size: float
    """The whole model error."""
    disguised: float
    """The part that a change of e takes up, after each specimen's own inputs have taken theirs."""
    visible: float
    """The part that is left as misfit."""
    shift: Floats
    """That change of e, in unit coordinates."""
    reach: Floats
    """How far each epistemic input can move, in unit coordinates, for a misfit of 1%."""


def mimicry(problem: Problem, model_error: str, specimens: int = 20) -> Mimicry:
    """Linearise the simulator about the problem's fixed truth, and project the model error on it."""
    rng, box = np.random.default_rng(0), problem.space.all
    case = problem.draw_case(rng, model_error="none", specimens=specimens, vary_truth=False)
    unit = box.to_unit(case.draw_inputs(rng, specimens))
    exact = problem.simulate(problem.named(box.from_unit(unit)), problem.times)
    seen = np.hstack([curves >= problem.cutoff for curves in exact.values()])

    def change(step: Floats | float, kind: str) -> Floats:
        real = problem.real(problem.named(box.from_unit(unit + step)), problem.times, kind)
        scaled = np.hstack([(real[name] - curves) / np.nanstd(curves) for name, curves in exact.items()])
        return np.where(seen, np.nan_to_num(scaled), 0) / np.sqrt(seen.sum())

    own, shared = len(problem.space.aleatory), len(problem.space.epistemic)
    error = change(0.0, model_error)
    columns = np.stack([change(step, "none") / STEP for step in STEP * np.eye(len(box))[: own + shared]] + [error], -1)
    basis, rest = np.linalg.qr(columns[..., :own])[0], columns[..., own:]
    rest = (rest - basis @ (basis.mT @ rest)).reshape(-1, shared + 1)
    slopes, left = rest[:, :-1], rest[:, -1]
    inverse = np.linalg.inv(slopes.T @ slopes + 1e-8 * np.eye(shared))
    shift = inverse @ slopes.T @ left
    norms = (float(np.linalg.norm(part)) for part in (error, slopes @ shift, left - slopes @ shift))
    return Mimicry(*norms, shift, 0.01 * np.sqrt(np.diag(inverse)))


if __name__ == "__main__":
    print(f"{'problem':12} {'model error':16} {'size':>7} {'as e':>7} {'misfit':>7}")
    for problem in PROBLEMS.values():
        for kind in problem.model_errors[1:]:
            found = mimicry(problem, kind)
            print(f"{problem.name:12} {kind:16} {found.size:7.2%} {found.disguised:7.2%} {found.visible:7.2%}")
