"""The demo through each interface, and at each size."""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.metering import IUQ, holds, metered, sides, summary_in
from iuq_pipeline import load_result
from iuq_pipeline.demo import real_system, write_demo

Row = dict[str, str]


def interfaces(folder: Path) -> Iterator[Row]:
    study = folder / ".iuq" / "demo" / "quick-robust" / "study.toml"
    script = f"import iuq_pipeline; iuq_pipeline.run_study({str(study)!r})"
    examples = Path(__file__).parents[1] / "examples"
    for what, where, command in [
        ("`iuq --help`", ".", [IUQ, "--help"]),
        ("`iuq demo`", ".", [IUQ, "demo"]),
        ("`iuq demo` again", ".", [IUQ, "demo"]),
        ("`iuq check` on the demo", "check", [IUQ, "check", study]),
        ("`run_study` on the demo", "python", [sys.executable, "-c", script]),
        ("`iuq init`", "starter", [IUQ, "init", "study"]),
        ("`iuq run` on what it wrote", "starter", [IUQ, "run", "study/study.toml"]),
        ("`iuq run` on an assessment", "assessment", [IUQ, "run", examples / "assessments" / "one_model.toml"]),
    ]:
        yield {"Command": what, "Time and memory": str(metered(folder / where, *command))}


def demo(folder: Path, size: str, method: str) -> Iterator[Row]:
    cost = metered(folder, IUQ, "demo", "--size", size, "--method", method, "--out", "out")
    summary = summary_in(folder)
    truth = json.loads((folder / ".iuq" / "demo" / f"{size}-{method}" / "truth.json").read_text())["aleatory"]
    own = {name: np.concatenate([each[name] for each in truth.values()]) for name in ("a1", "a3", "a4", "a5")}
    channels, aleatory = summary["channels"].values(), summary["aleatory"]
    figures = {
        "Time and memory": str(cost),
        "Simulator runs": f"{summary['simulator_runs']:,}",
        "Box holds the truth": "yes" if holds(summary, real_system.TRUE_E) else "no",
        "Volume of the box, out of 16": f"{math.prod(sides(summary)):.2g}",
        "Worst error of a mean": f"{max(abs(aleatory[name]['mean'] - a.mean()) for name, a in own.items()):.3f}",
        "Worst error of a spread": f"{max(abs(aleatory[name]['sd'] / a.std() - 1) for name, a in own.items()):.1%}",
        "Reconstruction NRMSE": ", ".join(f"{each['reconstruction_nrmse']:.2%}" for each in channels),
        "The same by PCA": ", ".join(f"{each['linear_reconstruction_nrmse']:.2%}" for each in channels),
        "Worst surrogate NRMSE": f"{max(max(each['surrogate_nrmse']) for each in channels):.2%}",
        "Worst discrepancy NRMSE": f"{max(max(each['discrepancy_nrmse']) for each in channels):.2%}",
        "Held-out residual left by the nets": ", ".join(
            f"{each.nets.left:.2f}" for each in load_result(folder / "out").model.discrepancies
        ),
    }
    print({name: round(seconds, 1) for name, seconds in summary["seconds"].items()}, file=sys.stderr)
    yield {"Demo": f"{size}, {method}", **figures}


def full_without_model_error(folder: Path) -> Iterator[Row]:
    """The sides of the box at full size. Run after the full demo, in its folder, it reuses that one's surrogates."""
    metered(folder, IUQ, "run", write_demo(folder / "exact", "full", model_error="none"), "--out", "out")
    summary = summary_in(folder)
    widths = {name: f"{side:.4f}" for name, side in zip(summary["epistemic"], sides(summary), strict=True)}
    yield {"Box holds the truth": "yes" if holds(summary, real_system.TRUE_E) else "no", **widths}
