"""How often an assessment's 90% intervals hold the truth: `python benchmarks/assessment.py [GASIFICATION_DATA]`.

Prints the tables of docs/assessment.md: synthetic groups, synthetic dependent models and, given the folder of the
gasification curves, each stage of those tests held out in turn. First comes the time of each example's first run.
"""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from iuq_core.assessment import joint
from iuq_core.assessment.distribution import mixture
from iuq_core.assessment.groups import fit_groups
from iuq_core.assessment.homogeneous import fit_homogeneous
from iuq_core.assessment.posterior import Likelihood, posterior
from iuq_core.assessment.weights import averaging_weights, stacking_weights
from iuq_pipeline.assessment import model_errors, performance_data, true_value
from iuq_pipeline.study.load import load_study

METHODS = ("average", "stacking", "gaussian", "frank", "independent")
EXAMPLES = Path(__file__).absolute().parents[1] / "examples" / "assessments"
PREPARE = EXAMPLES / "gasification" / "prepare.py"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def inside(levels):
    return np.abs(levels - 0.5) <= 0.45


def first_run(study):
    """From the command line in an empty home, where Dagster and MLflow first make their databases."""
    with tempfile.TemporaryDirectory() as home:
        command, start = [sys.executable, "-m", "iuq_pipeline.cli", "run", study], time.perf_counter()
        subprocess.run(command, cwd=home, env=os.environ | {"IUQ_HOME": home}, check=True, capture_output=True)
        row(study.name, f"{time.perf_counter() - start:.1f} s")


def groups(count, size, between, trials=150):
    """Biases are normal with the sd `between`, and scatters lognormal about 1 with sigma 0.4."""
    rng, labels, shares = np.random.default_rng(0), np.repeat(np.arange(count), size), []

    def draw(members):
        biases, scatters = rng.normal(size=(2, members.max() + 1))[:, members]
        return between * biases + np.exp(0.4 * scatters) * rng.normal(size=len(members))

    for _ in range(trials):
        errors, new = draw(labels), draw(np.arange(300))
        shares.append(
            [inside(fit.law.cdf(new)).mean() for fit in (fit_groups(errors, labels), fit_homogeneous(errors))]
        )
    row(f"{count} of {size}", between, *(f"{each:.0%}" for each in np.mean(shares, axis=0)))


def dependent(size, tests, correlation, trials=1000):
    """Normal errors with biases from -1 to 1 and scatters from 1 to 1.5. The true value is zero."""
    rng, levels = np.random.default_rng(0), []
    for _ in range(trials):
        common, own = rng.normal(size=(tests + 1, 1)), rng.normal(size=(tests + 1, size))
        scores = correlation**0.5 * common + (1 - correlation) ** 0.5 * own
        errors = np.linspace(-1, 1, size) + np.linspace(1, 1.5, size) * scores
        new, record = errors[0], errors[1:]
        fits = [fit_homogeneous(each) for each in record.T]
        laws, logs = [fit.law for fit in fits], np.column_stack([fit.held_out.log_density for fit in fits])
        each = list(map(Likelihood.of, new, laws))
        alone = list(map(posterior, each))
        answers = (
            mixture(alone, averaging_weights(logs)),
            mixture(alone, stacking_weights(logs)),
            posterior(joint.fitted_gaussian(new, record).likelihood),
            posterior(joint.fitted_frank(new, laws, record).likelihood),
            posterior(joint.independent(each)),
        )
        levels.append([answer.cdf(0) for answer in answers])
    row(size, tests, correlation, *(f"{each:.0%}" for each in inside(np.array(levels)).mean(axis=0)))


def gasification(data):
    script = runpy.run_path(str(PREPARE))
    pairs, found = script["all_pairs"](data), {method: [] for method in METHODS}
    with tempfile.TemporaryDirectory() as folder:
        for start in script["STARTS"]:
            measured = script["write_study"](pairs, Path(folder), start, "average")
            studies = [load_study(Path(folder, "study.toml"), {"combination": {"method": each}}) for each in METHODS]
            records = performance_data.read_all(studies[0])
            errors = model_errors.fit_all(studies[0], records)
            for method, study in zip(METHODS, studies, strict=True):
                answer = true_value.assess(study, records, errors).distribution
                found[method].append((inside(answer.cdf(measured)).sum(), np.ptp(answer.quantile([0.05, 0.95]))))
    for method, stages in found.items():
        held, widths = np.transpose(stages)
        row(method, f"{held.sum():.0f} of {len(pairs)}", f"{np.median(widths):.1f}")


if __name__ == "__main__":
    for example in sorted(EXAMPLES.glob("*.toml")):
        first_run(example)
    row("groups", "between", "grouped", "pooled")
    for case in [(3, 8, 3), (6, 5, 3), (6, 5, 0), (20, 3, 1)]:
        groups(*case)
    row("models", "tests", "correlation", *METHODS)
    for case in [(2, 12, 0.9), (4, 30, 0.8), (8, 20, 0.7), (4, 30, 0.0)]:
        dependent(*case)
    for folder in sys.argv[1:]:
        row("method", "inside", "median width")
        gasification(Path(folder))
