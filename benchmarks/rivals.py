"""Weigh three rival simulators against known truths: `python -m benchmarks.rivals`.

Each trial draws its own truth, population, noise and specimens, and calibrates every rival with default settings.
Finished calibrations are kept in the `--out` folder, so an interrupted benchmark resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.calibrate import calibrate
from benchmarks.problems.problem import NOISES, SHAPES, Case
from benchmarks.problems.relaxation import OUTSIDER, RIVALS
from benchmarks.trained import simulator_of, trained_surrogates
from iuq_core.propagation_bounds.bands import Band
from iuq_core.rivals.combination import united_bands
from iuq_core.rivals.rival import Rival
from iuq_core.rivals.weighing import weigh
from iuq_pipeline.store import codec

SPECIMENS = 30
NEW_SPECIMENS = 1000


def draw(number: int, *, one_true: bool, noise_level: float) -> Case:
    """The true rival, the kind of noise and the population's shape come in turn."""
    real = list(RIVALS.values())[number % len(RIVALS)] if one_true else OUTSIDER
    return replace(real, noise_level=noise_level).draw_case(
        np.random.default_rng([number, one_true]),
        model_error="none",
        specimens=SPECIMENS,
        noise=NOISES[(number + number // 3) % len(NOISES)],
        shape=SHAPES[(number + number // 9) % len(SHAPES) if number % 2 else 0],
    )


def calibrated(case: Case, name: str, folder: Path) -> Rival:
    if not folder.exists():
        problem = RIVALS[name]
        trained = trained_surrogates(problem, cache=folder.parent / "surrogates")
        found = calibrate(problem.space, case.dataset, trained, simulator_of(problem))
        codec.save((found.retrievals, found.bounds), folder)
    return Rival(case.dataset, *codec.load(folder))


def trial(case: Case, stem: Path) -> dict[str, Any]:
    rivals = {name: calibrated(case, name, stem.with_name(f"{stem.name}-{name}")) for name in RIVALS}
    rng, real = np.random.default_rng(0), case.problem.name
    weighing = weigh(rivals, dict.fromkeys(rivals, 1.0), 0.95, rng)
    leader, kept = weighing.credible[0], [rivals[name].bounds for name in weighing.credible]
    (band,), new = united_bands(kept), case.measure(rng, NEW_SPECIMENS)["relaxation"]["stress"]
    plateaus = np.concatenate([each.model.space.epistemic.from_unit(each.model.points)[:, _at(each)] for each in kept])
    fits = {name: each.comparison.blocks[0] for name, each in rivals.items()}
    apart = [np.sqrt(np.mean((each.level - fits[leader].level) ** 2)) / each.scale for each in fits.values()]
    return {
        "true one leads": leader == real,
        "true one is credible": real in weighing.credible,
        "credible rivals": len(kept),
        "nearest other fit": sorted(apart)[1],
        "farthest other fit": max(apart),
        "samples inside": 1 - _outside(band, "lower", "upper", new).mean(),
        "curves inside": 1 - _outside(band, "curve_lower", "curve_upper", new).any(axis=1).mean(),
        "width over the true one": np.mean(band.upper - band.lower)
        / np.diff(np.quantile(new, [0.025, 0.975], 0), 1, 0).mean(),
        "box holds the plateau": plateaus.min()
        <= case.e[case.problem.space.epistemic.names.index("plateau")]
        <= plateaus.max(),
    }


def _at(bounds: Any) -> int:
    return bounds.model.space.epistemic.names.index("plateau")


def _outside(band: Band, lower: str, upper: str, curves: Any) -> Any:
    return (curves < getattr(band, lower)) | (curves > getattr(band, upper))


def describe(values: list[Any]) -> str:
    if isinstance(values[0], bool | np.bool):
        return f"{sum(values)} of {len(values)}"
    return f"mean {np.mean(values):.3f}, median {np.median(values):.3f}, from {min(values):.3f} to {max(values):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--one-true", type=int, default=20, help="trials in which one of the rivals is true")
    parser.add_argument("--none-true", type=int, default=10)
    parser.add_argument("--noise", type=float, default=0.02, help="over the channel's standard deviation")
    parser.add_argument("--out", type=Path, default=Path("results/rivals"))
    options = parser.parse_args()
    for one_true, label, count in [(True, "one", options.one_true), (False, "none", options.none_true)]:
        rows = [
            trial(
                draw(number, one_true=one_true, noise_level=options.noise),
                options.out / f"{label}-{options.noise}-{number}",
            )
            for number in range(count)
        ]
        print(f"{label} true, {count} trials", flush=True)
        for key in rows[0] if rows else ():
            if one_true or not key.startswith("true one"):
                print(f"  {key}: {describe([row[key] for row in rows])}", flush=True)


if __name__ == "__main__":
    main()
