"""Set MC dropout beside the default ways of judging the nets' uncertainty: `python -m benchmarks.dropout`."""

import argparse
import itertools
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.calibrate import Calibration, calibrate
from benchmarks.problems import PROBLEMS
from benchmarks.problems.problem import NOISES, Case
from benchmarks.scoring import score
from benchmarks.trained import simulator_of, trained_surrogates
from iuq_core.discrepancy_nets.discrepancy import fit_discrepancies
from iuq_core.discrepancy_nets.features import MEMBERS, fit_feature_nets
from iuq_core.propagation_bounds.bands import propagate
from iuq_core.surrogates.dropout import departures

RUNS = 400
Z = 1.96
Figures = dict[str, float]


def known_discrepancy(seed: int, *, dropout: bool) -> Figures:
    """Three smooth functions of three inputs, seen under noise in 40 specimens, and the members at 500 new ones."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(0.5, 0.1, (540, 3))
    x, y, z = (rows.T - 0.5) / 0.1
    truth = np.column_stack([x - 0.5 * y, np.sin(x) + 0.3 * z, 0.5 * x * y + 0.3 * z**2])
    seen = truth[None, :40] + 0.15 * rng.standard_normal((40, 3))
    nets, unseen = fit_feature_nets(rows[None, :40], seen, 0 * seen, rng, paper=False, dropout=dropout)
    members = np.array([nets.predict(0, rows[40:], member) for member in range(MEMBERS)])
    errors, variances = members.mean(axis=0) - truth[40:], members.var(axis=0)
    leftover = (np.mean((seen - unseen)[0] ** 2, axis=0) - 0.15**2).clip(0)
    return {
        "inside the members alone": np.mean(errors**2 <= Z**2 * variances),
        "inside with the leftover": np.mean(errors**2 <= Z**2 * (variances + leftover)),
        "stated sd": np.sqrt(np.mean(variances + leftover)),
        "rms error": _rms(errors),
    }


def surrogate_errors(case: Case, found: Calibration, rng: np.random.Generator) -> Figures:
    """The surrogates against the simulator at 300 new specimens' inputs, averaged over the channels."""
    rows = case.problem.space.all.to_unit(case.draw_inputs(rng, 300))
    real, parts = next(simulator_of(case.problem)(rows)).curves, []
    for name, surrogate in found.refined.emulators["simulator"].channels.items():
        errors, shapes = surrogate.curves(rows) - real[name], surrogate.basis.scale * surrogate.basis.shapes
        stated = np.sqrt(np.sum(shapes * (surrogate.error @ shapes), axis=0))
        parts.append(
            {"inside": np.mean(np.abs(errors) <= Z * stated), "error %": 100 * _rms(errors) / real[name].std()}
        )
        parts[-1]["stated over real error"] = _rms(stated) / _rms(errors)
        if surrogate.network and not surrogate.process:
            alone = (departures(surrogate.network, rows, rng) @ shapes).std(axis=0)
            parts[-1]["inside the passes alone"] = np.mean(np.abs(errors) <= Z * alone)
    return _means(parts)


def answer(case: Case, found: Calibration) -> Figures:
    scores = score(case, found, np.random.default_rng(1))
    kept = {key: scores[key] for key in ("holds", "pointwise", "whole_curve", "width")}
    return kept | {"box side": np.mean(list(scores["sides"].values()))}


def with_discrepancy(case: Case, found: Calibration, *, dropout: bool) -> Figures:
    """The answer with the discrepancy fitted afresh to the same retrievals."""
    start = time.process_time()
    channels = fit_discrepancies(found.retrievals, np.random.default_rng(0), dropout=dropout).channels
    seconds, model = time.process_time() - start, replace(found.bounds.model, discrepancies=channels)
    left = np.mean([np.sqrt(each.leftover[0].mean()) / each.scale for each in channels])
    bounds = propagate(model, 2000, np.random.default_rng(0))
    return answer(case, replace(found, bounds=bounds)) | {"leftover %": 100 * left, "seconds": seconds}


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _means(rows: list[Figures]) -> Figures:
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=4, help="calibrations of each problem")
    parser.add_argument("--surrogate-repeats", type=int, default=2, help="of those, with dropout surrogates too")
    parser.add_argument("--out", type=Path, default=Path("results/dropout"))
    options, rows = parser.parse_args(), defaultdict(list)
    for seed in range(20):
        rows["known discrepancy, bootstrap"].append(known_discrepancy(seed, dropout=False))
        rows["known discrepancy, dropout"].append(known_discrepancy(seed, dropout=True))
    for problem, repeat in itertools.product([PROBLEMS["heat"], PROBLEMS["hysteresis"]], range(options.repeats)):
        rng, error = np.random.default_rng(repeat), problem.model_errors[-1 - repeat % len(problem.model_errors)]
        case = problem.draw_case(rng, model_error=error, specimens=30, noise=NOISES[repeat % len(NOISES)])
        for name, dropout in [("default", False), ("dropout", True)][: 1 + (repeat < options.surrogate_repeats)]:
            trained = trained_surrogates(problem, RUNS, options.out, dropout=dropout)
            found = calibrate(problem.space, case.dataset, trained, simulator_of(problem))
            if repeat < options.surrogate_repeats:
                errors = surrogate_errors(case, found, np.random.default_rng(2))
                rows[f"surrogates, {name}"].append(errors | answer(case, found))
            if not dropout:
                rows["discrepancy, bootstrap"].append(with_discrepancy(case, found, dropout=False))
                rows["discrepancy, dropout"].append(with_discrepancy(case, found, dropout=True))
    for name, found_rows in sorted(rows.items()):
        print(
            f"{name} ({len(found_rows)}):", ", ".join(f"{key} {value:.3f}" for key, value in _means(found_rows).items())
        )


if __name__ == "__main__":
    main()
