"""Calibrate against known truths again and again: `python -m benchmarks.coverage`.

Each calibration draws its own truth, population, noise and specimens, and runs every step after `surrogates` with the
default settings. Finished calibrations are kept in the `--out` folder, so an interrupted benchmark resumes.
"""

import argparse
import itertools
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.calibrate import calibrate
from benchmarks.coverage_tables import tables
from benchmarks.problems import PROBLEMS
from benchmarks.problems.catalogue import twin_problem
from benchmarks.problems.problem import NOISES, SHAPES, Problem
from benchmarks.scoring import score
from benchmarks.trained import simulator_of, trained_surrogates

SPECIMENS = (10, 80, 25, 200)
TWIN_SAMPLES = 501


def cases(problem: Problem, repeat: int) -> Iterator[dict[str, Any]]:
    """Every kind of model error, with the specimen counts, noises and shapes in turn."""
    for number, kind in enumerate(problem.model_errors):
        turn = repeat + number
        yield {
            "repeat": repeat,
            "model_error": kind,
            "specimens": SPECIMENS[turn % len(SPECIMENS)],
            "noise": NOISES[turn % len(NOISES)],
            "shape": SHAPES[(repeat + 2 * number + repeat // 3) % len(SHAPES)],
        }


def run(problem: Problem, settings: dict[str, Any], seed: int, cache: Path) -> dict[str, Any]:
    trained = trained_surrogates(problem, cache=cache)
    rng = np.random.default_rng([seed, settings["repeat"], *f"{problem.name}{settings['model_error']}".encode()])
    case = problem.draw_case(rng, **{key: value for key, value in settings.items() if key != "repeat"})
    start = time.process_time()
    scores = score(case, calibrate(problem.space, case.dataset, trained, simulator_of(problem)), rng)
    return {"problem": problem.name, **settings, **scores, "seconds": time.process_time() - start}


def measure(folder: Path, names: Sequence[str] = tuple(PROBLEMS), repeats: int = 5, seed: int = 3) -> str:
    """Calibrate `repeats` times for each problem and kind of model error, and give the tables."""
    problems = [twin_problem(TWIN_SAMPLES) if name == "twin" else PROBLEMS[name] for name in names]
    (folder / f"seed{seed}").mkdir(parents=True, exist_ok=True)
    rows = []
    for repeat, problem in itertools.product(range(repeats), problems):
        for settings in cases(problem, repeat):
            file = folder / f"seed{seed}" / f"{problem.name}-{settings['model_error']}-{repeat}.json"
            if not file.exists():
                file.write_text(json.dumps(run(problem, settings, seed, folder / "surrogates")))
            rows.append(json.loads(file.read_text()))
    return tables(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS), help="by default all")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1, help="the published figures use 3, on which nothing is tuned")
    parser.add_argument("--out", type=Path, default=Path("results/coverage"))
    options = parser.parse_args()
    print(measure(options.out, options.problems, options.repeats, options.seed))
