"""What is claimed of the twin beyond coverage: tightness, invariance, corrupt specimens, and the fit of the spread."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture

from benchmarks.calibrate import calibrate, locate
from benchmarks.problems import PROBLEMS
from benchmarks.problems.catalogue import twin_problem
from benchmarks.problems.problem import Case, Problem
from benchmarks.scoring import score_box
from benchmarks.trained import design_of, simulator_of, trained_surrogates
from iuq_core.arrays import Floats
from iuq_core.comparison.comparison import Comparison
from iuq_core.dataset import Curves, Dataset
from iuq_core.plausibility_grid.paper import paper_plausibility
from iuq_core.plausibility_grid.result import Plausibility
from iuq_core.sn_fits.deconvolution import Estimates
from iuq_core.sn_fits.shape import choose_shape, fit_shape
from iuq_core.ssae_features.features import Recipe
from iuq_core.ssae_features.learning import learn
from iuq_core.surrogates.training import train
from iuq_pipeline.demo.real_system import draw_specimens

Row = dict[str, str]
SAMPLES = 501


def _case(problem: Problem, kind: str = "cubic10") -> Case:
    return problem.draw_case(np.random.default_rng(0), model_error=kind, specimens=100, vary_truth=False)


def _box(problem: Problem, dataset: Dataset, cache: Path | None) -> Plausibility:
    return locate(problem.space, dataset, trained_surrogates(problem, cache=cache), simulator_of(problem)).box


def _changed(dataset: Dataset, change: Callable[[str, Curves], list[tuple[Floats, Floats]]]) -> Dataset:
    experiments = (
        replace(each, channels={name: Curves.of(change(name, curves)) for name, curves in each.channels.items()})
        for each in dataset.experiments
    )
    return Dataset(tuple(experiments))


def against_paper(folder: Path) -> Iterator[Row]:
    """Both methods' boxes on the same data, with 2,000 runs and the demo's grid."""
    problem, sizes = twin_problem(SAMPLES), {"y": 10, "z1": 13, "z2": 4}
    design, recipes = (
        design_of(problem, problem.runs, refinement=0),
        {name: Recipe(size) for name, size in sizes.items()},
    )
    for kind in problem.model_errors:
        case, rng = _case(problem, kind), np.random.default_rng(0)
        learned = learn(design, simulator_of(problem), recipes, rng, case.dataset.experiments)
        emulators = {"simulator": train(design, learned, rng, paper=True).emulator}
        paper = paper_plausibility(Comparison.of(problem.space, case.dataset, emulators), 0.95, (1024, 4096), 1, rng)
        row = {"Model error": f"`{kind}`"}
        for method, box in {"robust": _box(problem, case.dataset, folder), "paper": paper}.items():
            verdict = "holds" if score_box(case, box)["holds"] else "misses"
            row[f"`{method}`"] = f"{16 * np.prod(box.upper - box.lower):.2g}, {verdict}"
        yield row


def invariance(folder: Path) -> Iterator[Row]:
    problem = twin_problem(SAMPLES)
    dataset, aleatory = _case(problem).dataset, problem.space.aleatory
    reference = _box(problem, dataset, folder)

    def rescaled(inputs: dict[str, Floats], times: Floats) -> dict[str, Floats]:
        curves = problem.simulate(inputs | {"a1": inputs["a1"] / 1e9}, times)
        return curves | {"z2": 1e9 * curves["z2"]}

    space = replace(problem.space, aleatory=replace(aleatory, upper=(2e9, *aleatory.upper[1:])))
    louder = _changed(dataset, lambda name, each: [(t, y * (1e9 if name == "z2" else 1)) for t, y in _listed(each)])
    dense = twin_problem(2 * SAMPLES - 1)
    for what, box in {
        "An input and a channel times 1e9": _box(replace(problem, space=space, simulate=rescaled), louder, None),
        "Specimens in reverse order": _box(problem, _changed(dataset, lambda _, each: _listed(each)[::-1]), folder),
        "Twice the samples": _box(dense, _case(dense).dataset, folder),
    }.items():
        moves = np.abs([box.lower - reference.lower, box.upper - reference.upper]) / (reference.upper - reference.lower)
        yield {"Change": what, "Largest move of an edge, over its side": f"{moves.max():.3f}"}


def corrupt_specimens(folder: Path) -> Iterator[Row]:
    problem = twin_problem(SAMPLES)
    case, faults = _case(problem), {("y", 3): -1, ("y", 40): 1000, ("y", 77): 0, ("z1", 12): 0.0254, ("z2", 60): -1}
    spoiled = _changed(
        case.dataset, lambda name, each: [(t, faults.get((name, n), 1) * y) for n, (t, y) in enumerate(_listed(each))]
    )
    box = _box(problem, spoiled, folder)
    corrupt, named = {n + 100 * (name != "y") for name, n in faults}, set(np.flatnonzero(box.fit.outliers))
    yield {
        "Corrupt specimens named": f"{len(named & corrupt)} of {len(corrupt)}",
        "Sound specimens named": str(len(named - corrupt)),
        "Box holds the truth": "yes" if score_box(case, box)["holds"] else "no",
    }


def density(_: Path, repeats: int = 20) -> Iterator[Row]:
    """The held-out log density of fits to 200 draws of the twin's aleatory inputs."""
    scores = []
    for seed in range(100, 100 + repeats):
        rng = np.random.default_rng(seed)
        seen, unseen = Estimates.exact(draw_specimens(rng, 200) / 2), draw_specimens(rng, 5000) / 2
        mixtures = [GaussianMixture(k, n_init=3, random_state=0).fit(seen.values) for k in range(1, 6)]
        rival = mixtures[np.argmin([each.bic(seen.values) for each in mixtures])]
        scores.append([fit_shape(seen, choose_shape(seen, None, rng), rng).logpdf(unseen).mean(), rival.score(unseen)])
    ours, theirs = np.array(scores).T - 5 * np.log(2)
    yield {
        "iuq": f"{ours.mean():+.2f}",
        "Gaussian mixture by BIC": f"{theirs.mean():+.2f}",
        "iuq is ahead in": f"{np.sum(ours > theirs)} of {repeats}",
    }


def sparse_curves(folder: Path, repeats: int = 12) -> Iterator[Row]:
    """Nine samples of one noisy channel for each of 60 specimens of the kinetics problem."""
    problem = replace(PROBLEMS["kinetics"], name="assay", experiments={"batches": ("reactant",)}, noise_level=0.25)
    trained, alone, pooled = trained_surrogates(problem, cache=folder), [], []
    for seed in range(repeats):
        case = problem.draw_case(np.random.default_rng(seed), model_error="none", specimens=60, vary_truth=False)
        found = calibrate(problem.space, case.dataset, trained, simulator_of(problem))
        alone.append(problem.space.aleatory.from_unit(found.retrievals.inputs[0]).std(axis=0, ddof=1) / case.sds)
        pooled.append(found.bounds.model.fits.moments.sd / case.sds)
    for name, each, ours in zip(problem.space.aleatory.names, np.mean(alone, 0), np.mean(pooled, 0), strict=True):
        yield {"Input": name, "Each curve fitted alone": f"{each:.2f}", "iuq": f"{ours:.2f}"}


def small_budget(folder: Path, repeats: int = 2) -> Iterator[Row]:
    """400 runs for the problems of five or six inputs, under each kind of model error, with 100 specimens."""
    for problem in (each for each in PROBLEMS.values() if len(each.space.all) <= 6):
        trained, hits, errors = trained_surrogates(problem, 400, folder), [], []
        for number, kind in enumerate(problem.model_errors * repeats):
            case = problem.draw_case(np.random.default_rng([7, number]), model_error=kind, specimens=100)
            found = calibrate(problem.space, case.dataset, trained, simulator_of(problem))
            hits.append(score_box(case, found.box)["holds"])
            errors.append(np.abs(found.bounds.model.fits.moments.sd / np.vstack(list(case.a.values())).std(axis=0) - 1))
        yield {
            "Problem": problem.name,
            "Box holds the truth": f"{sum(hits)} of {len(hits)}",
            "Median error of each spread": ", ".join(f"{each:.0%}" for each in np.median(errors, axis=0)),
        }


def _listed(curves: Curves) -> list[tuple[Floats, Floats]]:
    return [curves[specimen] for specimen in range(len(curves))]
