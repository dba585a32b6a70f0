"""Calibrate against known truths again and again: `python -m benchmarks.coverage`.

Each calibration draws its own truth, population, noise and specimens, and runs every step after `surrogates` with the
default settings. Finished calibrations are kept in the `--out` folder, so an interrupted benchmark resumes.
"""

import argparse
import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.calibrate import calibrate, locate
from benchmarks.coverage_tables import tables
from benchmarks.problems import PROBLEMS
from benchmarks.problems.catalogue import twin_problem
from benchmarks.problems.problem import NOISES, SHAPES, Problem
from benchmarks.scoring import score, score_box
from benchmarks.trained import simulator_of, trained_surrogates

SPECIMENS = (10, 80, 25, 200)
TWIN_SAMPLES = 501


def cases(problem: Problem, repeats: range) -> Iterator[dict[str, Any]]:
    """Every kind of model error, with the specimen counts, noises and shapes in turn."""
    for repeat, (number, kind) in itertools.product(repeats, enumerate(problem.model_errors)):
        turn = repeat + number
        yield {
            "repeat": repeat,
            "model_error": kind,
            "specimens": SPECIMENS[turn % len(SPECIMENS)],
            "noise": NOISES[turn % len(NOISES)],
            "shape": SHAPES[(repeat + 2 * number + repeat // 3) % len(SHAPES)],
        }


def run(problem: Problem, settings: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    trained = trained_surrogates(problem, options.runs, options.out / "surrogates")
    rng = np.random.default_rng(
        [options.seed, settings["repeat"], *f"{problem.name}{settings['model_error']}".encode()]
    )
    case = problem.draw_case(rng, **{key: value for key, value in settings.items() if key != "repeat"})
    given, start = (problem.space, case.dataset, trained, simulator_of(problem)), time.process_time()
    scores = score_box(case, locate(*given).box) if options.box_only else score(case, calibrate(*given), rng)
    return {"problem": problem.name, **settings, **scores, "seconds": time.process_time() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS), help="by default all")
    parser.add_argument("--repeats", type=int, default=6, help="calibrations for each problem and kind of model error")
    parser.add_argument("--runs", type=int, help="the budget, in place of each problem's own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--box-only", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("results/coverage"))
    options = parser.parse_args()
    problems = [twin_problem(TWIN_SAMPLES) if name == "twin" else PROBLEMS[name] for name in options.problems]
    folder = options.out / f"seed{options.seed}-runs{options.runs or 'own'}{'-box' * options.box_only}"
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for repeat, problem in itertools.product(range(options.repeats), problems):
        for settings in cases(problem, range(repeat, repeat + 1)):
            file = folder / f"{problem.name}-{settings['model_error']}-{repeat}.json"
            if not file.exists():
                file.write_text(json.dumps(run(problem, settings, options)))
            rows.append(json.loads(file.read_text()))
    print(tables(rows))


if __name__ == "__main__":
    main()
