"""Measure the decisions: `python -m benchmarks.decisions {coverage,rare,indices,virkler}`."""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.special import ndtri

from benchmarks.calibrate import calibrate
from benchmarks.problems.catalogue import PROBLEMS, twin_problem
from benchmarks.problems.problem import SHAPES, Case, Problem
from benchmarks.trained import simulator_of, trained_surrogates
from examples.virkler.model import simulate as paris_law
from iuq_core.arrays import Floats
from iuq_core.basis import resample
from iuq_core.dataset import Curves, Dataset, Experiment
from iuq_core.failure_probability.bounds import failure_probabilities
from iuq_core.failure_probability.rare import rare_event
from iuq_core.failure_probability.requirement import Requirement
from iuq_core.inputs import Box, InputSpace
from iuq_core.prediction.runner import Runner
from iuq_core.prediction.support import SupportedModel
from iuq_core.sensitivity.shapley import indices
from iuq_core.validation.verdict import validate
from iuq_pipeline.store import codec

STATISTICS = {
    "twin": [("z1", "max_abs", 1, (2.5, 5.0)), ("y", "rms", 1, None)],
    "heat": [("near", "max", 1, None), ("far", "final", -1, None)],
    "kinetics": [("intermediate", "max", -1, None), ("reactant", "final", 1, (0.0, 20.0))],
}
"""For each problem: a channel, its statistic, the side that violates, and the window."""
PROBABILITIES = (0.1, 0.002)
SPECIMENS = (200, 40)
"""In all experiments together. Every third calibration has the fewer."""
TRUTH_DRAWS = 10_000


def case_of(problem: Problem, number: int) -> Case:
    """Model errors and populations take turns."""
    return problem.draw_case(
        np.random.default_rng([6, number]),
        model_error=problem.model_errors[number % len(problem.model_errors)],
        specimens=SPECIMENS[(number + number // 6) % 3 == 2] // len(problem.experiments),
        shape=SHAPES[number // 2 % len(SHAPES)],
    )


def calibrated(problem: Problem, case: Case, number: int, cache: Path) -> SupportedModel:
    folder = cache / f"model-{problem.name}-{number}"
    if not folder.exists():
        trained = trained_surrogates(problem, cache=cache)
        found = calibrate(problem.space, case.dataset, trained, simulator_of(problem), number)
        codec.save(SupportedModel.of(found.bounds.model, found.retrievals), folder)
    return codec.load(folder)


def true_limits(problem: Problem, case: Case, cache: Path, number: int) -> list[Requirement]:
    """Limits that the real system violates with the `PROBABILITIES`: both for one statistic, the first for another."""
    folder = cache / f"limits-{problem.name}-{number}"
    if not folder.exists():
        wanted = [Requirement("", "simulator", *each[:2], 0.0, *each[2:]) for each in STATISTICS[problem.name]]
        rows = case.draw_inputs(np.random.default_rng(number), TRUTH_DRAWS)
        real = problem.real(problem.named(rows), problem.times, case.model_error)
        limits = []
        for each in wanted:
            times = each.times(problem.times)
            margins = each.margin(resample(problem.times, real[each.channel], times), times)
            limits += [replace(each, limit=each.sign * float(np.quantile(margins, 1 - p))) for p in PROBABILITIES]
        codec.save(limits[:3], folder)
    return codec.load(folder)


def coverage(arguments: argparse.Namespace) -> None:
    """A line for each calibration, and then the shares of bounds that hold the truth, and the median widths."""
    rows = []
    for name, count in (each.split("=") for each in arguments.problems):
        problem = twin_problem(251) if name == "twin" else PROBLEMS[name]
        for number in range(*map(int, count.split(":"))):
            case = case_of(problem, number)
            model, limits = (
                calibrated(problem, case, number, arguments.cache),
                true_limits(problem, case, arguments.cache, number),
            )
            # Each limit gets the runs that a study with that one requirement would.
            runner = Runner(simulator_of(problem), problem.times, len(limits) * (problem.runs // 60))
            found = failure_probabilities(model, limits, {"simulator": runner}, np.random.default_rng(number))
            bounds = [(each.probability.lower, each.probability.upper) for each in found.violations]
            specimens = sum(len(each) for each in case.a.values())
            print(
                name,
                number,
                case.model_error,
                specimens,
                *(f"[{low:.4f}, {high:.4f}]" for low, high in bounds),
                flush=True,
            )
            rows += [(name, specimens, p, *each) for p, each in zip(PROBABILITIES * 2, bounds, strict=False)]
    print("\nproblem     specimens  truth  bounds  held  median width")
    for name in [*dict.fromkeys(each[0] for each in rows), "all"]:
        for specimens in SPECIMENS:
            for p in PROBABILITIES:
                own = np.array(
                    [each[3:] for each in rows if name in (each[0], "all") and each[1:3] == (specimens, p)]
                ).reshape(-1, 2)
                held = np.sum((own[:, 0] <= p) & (p <= own[:, 1]))
                print(f"{name:12}{specimens:9}{p:7}{len(own):8}{held:6}{np.median(np.ptp(own, axis=1)):14.3f}")


def rare(arguments: argparse.Namespace) -> None:
    """Events of probability 1e-5. Plain sampling is within a factor of 1.5, 19 times in 20, after 2.3 million draws."""
    p = 1e-5

    def normal(x: Floats) -> Floats:
        return -0.5 * np.sum(x**2 + np.log(2 * np.pi), axis=1)

    def uniform(x: Floats) -> Floats:
        return np.where(np.all((x >= 0) & (x <= 1), axis=1), 0.0, -np.inf)

    events = {
        "a plane, 2 normal inputs": (2, normal, lambda x: x.sum(axis=1) / 2**0.5 + ndtri(p)),
        "a plane, 20 normal inputs": (20, normal, lambda x: x.sum(axis=1) / 20**0.5 + ndtri(p)),
        "four separate regions, 5 normal inputs": (5, normal, lambda x: np.abs(x[:, :2]).max(axis=1) + ndtri(p / 4)),
        "a ring, 2 normal inputs": (2, normal, lambda x: np.sum(x**2, axis=1) + 2 * np.log(p)),
        "a corner, 4 uniform inputs": (4, uniform, lambda x: (24 * p) ** 0.25 - x.sum(axis=1)),
    }
    for name, (size, logpdf, margin) in events.items():
        found = []
        for rng in map(np.random.default_rng, range(arguments.repeats)):
            draws = rng.standard_normal((1500, size)) if logpdf is normal else rng.random((1500, size))
            event = rare_event(margin, logpdf, draws, rng)
            found.append((max(event.probability / p, p / event.probability), event.evaluations))
        factors, costs = np.array(found).T
        close = f"{np.sum(factors <= 1.5)} of {len(found)} within 1.5, worst {factors.max():.2f}"
        print(f"{name}: {close}, at most {costs.max():,.0f} evaluations")


def closed_forms(arguments: argparse.Namespace) -> None:
    """The greatest error of any index, over the repeats."""
    first, second, joint = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
    ishigami = np.array([[first + joint / 2, second, joint / 2], [first, second, 0], [first + joint, second, joint]])
    # y = x1 + x2 + x3, where x3 has twice the spread and a correlation of 0.6 with x2 (Iooss and Prieur, 2019).
    linear = np.array([[1, 2.74, 4.66], [1, 4.84, 6.76], [1, 0.64, 2.56]])
    covariance = [[1, 0, 0], [0, 1, 1.2], [0, 1.2, 4]]
    errors = []
    for rng in map(np.random.default_rng, range(arguments.repeats)):
        found = [
            indices(
                lambda x: (np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2)[:, None],
                rng.uniform(-np.pi, np.pi, (2**15, 3)),
                rng,
            ),
            indices(
                lambda x: x.sum(axis=1, keepdims=True), rng.multivariate_normal(np.zeros(3), covariance, 2**15), rng
            ),
        ]
        errors.append(
            [
                np.abs(np.array([each.shapley, each.first_order, each.total])[..., 0] - exact / exact[0].sum()).max()
                for each, exact in zip(found, (ishigami, linear), strict=True)
            ]
        )
    print("Ishigami {:.4f}, correlated linear Gaussian {:.4f}".format(*np.max(errors, axis=0)))


def virkler(arguments: argparse.Namespace) -> None:
    """Calibrate on a random half of the panels and test on the other half, as it is and with 30% more cycles."""
    table = loadmat(Path(os.environ["IUQ_TEST_DATA"]) / "virkler" / "virkler.mat")["v"]
    space = InputSpace(Box(("m", "r"), (2.2, -16.6), (4.2, -15.4), (False, False)))
    problem = Problem(
        "virkler",
        space,
        np.linspace(9, 49.8, 205),
        {"panels": ("cycles",)},
        paris_law,
        paris_law,
        (),
        (),
        {},
        1000,
        True,
    )

    def panels(chosen: Floats, scale: float = 1.0) -> Dataset:
        curves = Curves.of([(table[:, 0], scale * table[:, 1 + each]) for each in chosen])
        return Dataset(
            (
                Experiment(
                    "panels", "simulator", tuple(map(str, chosen)), {"cycles": curves}, np.empty((len(chosen), 0))
                ),
            )
        )

    rows = []
    for number in range(arguments.splits):
        rng = np.random.default_rng(number)
        known, new = np.split(rng.permutation(68), 2)
        found = calibrate(
            space, panels(known), trained_surrogates(problem, cache=arguments.cache), simulator_of(problem), number
        )
        model, band, lives = (
            SupportedModel.of(found.bounds.model, found.retrievals),
            found.bounds.bands[0],
            table[-1, 1 + new],
        )
        same, scaled = (validate(model, panels(new, scale), rng) for scale in (1.0, 1.3))
        rows.append(
            (np.mean((lives >= band.lower[-1]) & (lives <= band.upper[-1])), same.accepted, not scaled.accepted)
        )
        print(number, rows[-1], same.channels[0].faults, same.channels[0].area, flush=True)
    covered, accepted, rejected = np.array(rows).T
    print(f"lives in the 95% band: {covered.mean():.3f} +- {covered.std(ddof=1) / np.sqrt(len(rows)):.3f}")
    print(f"accepted {accepted.sum():.0f} of {len(rows)}, and rejected {rejected.sum():.0f} when scaled")


if __name__ == "__main__":
    jobs = {"coverage": coverage, "rare": rare, "indices": closed_forms, "virkler": virkler}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument(
        "--problems", nargs="+", default=["twin=12", "heat=44", "kinetics=44"], metavar="NAME=[FROM:]TO"
    )
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--cache", type=Path, default=Path(".iuq/benchmarks"), help="Delete it when the core changes.")
    given, started = parser.parse_args(), time.process_time()
    jobs[given.job](given)
    print(f"{time.process_time() - started:.0f} s of CPU")
