"""How time and memory grow with the size of a study, through `iuq run`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.metering import IUQ, Cost, holds, metered, sides, summary_in
from benchmarks.problems import PROBLEMS
from benchmarks.problems.catalogue import scalable_problem
from benchmarks.problems.problem import Problem
from benchmarks.problems.study_folder import write_study


def _run(problem: Problem, specimens: int, folder: Path, model_error: str) -> Cost:
    case = problem.draw_case(np.random.default_rng(0), model_error=model_error, specimens=specimens, vary_truth=False)
    return metered(folder, IUQ, "run", write_study(problem, case, folder), "--out", "out")


def tenfold(folder: Path) -> Iterator[dict[str, str]]:
    problem = replace(PROBLEMS["plume"], times=np.linspace(0, 70, 500))
    base = _run(problem, 100, folder / "base", "decay")
    yield {"Study": "100 specimens, 500 samples, 2,000 runs", "Time and memory": str(base), "Over the first": ""}
    for name, larger, specimens in [
        ("1,000 specimens", problem, 1000),
        ("5,000 samples", replace(problem, times=np.linspace(0, 70, 5000)), 100),
        ("20,000 runs", replace(problem, runs=20_000), 100),
    ]:
        cost = _run(larger, specimens, folder / name, "decay")
        ratios = f"{cost.seconds / base.seconds:.1f} and {cost.gigabytes / base.gigabytes:.1f} times"
        yield {"Study": name, "Time and memory": str(cost), "Over the first": ratios}


def many_inputs(folder: Path) -> Iterator[dict[str, str]]:
    problem = scalable_problem(20, 10)
    cost, summary = _run(problem, 100, folder, "none"), summary_in(folder)
    shares = np.array(sides(summary)) / np.subtract(problem.space.epistemic.upper, problem.space.epistemic.lower)
    yield {
        "Study": f"20 aleatory and 10 epistemic inputs, 100 specimens, {problem.runs:,} runs",
        "Time and memory": str(cost),
        "Box holds the truth": "yes" if holds(summary, dict(problem.truth)) else "no",
        "Median side, as a share of the range": f"{np.median(shares):.3f}",
    }
