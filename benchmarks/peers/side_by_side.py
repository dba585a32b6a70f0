"""iuq and sbi on the same files and cores: the time to an answer, and how often the box holds the truth."""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.calibrate import locate
from benchmarks.metering import IUQ, metered, summary_in
from benchmarks.peers.twin_cases import REPEATS, peer_cases
from benchmarks.problems import PROBLEMS
from benchmarks.trained import simulator_of, trained_surrogates
from iuq_core.arrays import Floats
from iuq_pipeline.demo import real_system, write_demo

OUR_RUNS = 1000
SBI_BUDGETS = ((1000, 10_000),)
"""Simulator runs and emulated populations."""


def times(folder: Path) -> Iterator[dict[str, str]]:
    """The steps after `sn_fits` have no counterpart in sbi's route, so their time is given apart."""
    study = write_demo(folder / "study")
    study.write_text(study.read_text().replace("runs = 2000", f"runs = {OUR_RUNS}"))
    whole = metered(folder / "iuq", IUQ, "run", study, "--out", "out").seconds
    steps = summary_in(folder / "iuq")["seconds"]
    ours = whole - sum(list(steps.values())[list(steps).index("sn_fits") + 1 :])
    yield {
        "Tool": f"iuq, {OUR_RUNS:,} runs, to the box and the distribution",
        "Time": f"{ours:.0f} s",
        "Over iuq's": "",
    }
    yield {"Tool": "iuq, the whole study", "Time": f"{whole:.0f} s", "Over iuq's": f"{whole / ours:.1f}"}
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[2])
    for runs, populations in SBI_BUDGETS:
        start, own = time.time(), folder / f"sbi-{runs}"
        metered(own, sys.executable, "-m", "benchmarks.peers.sbi_route", study.parent, str(runs), str(populations))
        seconds = json.loads((own / "sbi.json").read_text())["answered"] - start
        yield {"Tool": _sbi(runs, populations), "Time": f"{seconds:.0f} s", "Over iuq's": f"{seconds / ours:.1f}"}


def their_boxes(folder: Path) -> Iterator[dict[str, str]]:
    """Those that `times` left in the same folder."""
    for runs, populations in SBI_BUDGETS:
        yield _scored(
            _sbi(runs, populations), np.array(json.loads((folder / f"sbi-{runs}" / "sbi.json").read_text())["boxes"])
        )


def our_boxes(folder: Path) -> Iterator[dict[str, str]]:
    problem = PROBLEMS["twin"]
    trained = trained_surrogates(problem, OUR_RUNS, folder)
    found = (locate(problem.space, case.dataset, trained, simulator_of(problem)).box for case in peer_cases())
    yield _scored(
        f"iuq, {OUR_RUNS:,} runs",
        problem.space.epistemic.from_unit(np.array([[box.lower, box.upper] for box in found])),
    )


def _sbi(runs: int, populations: int) -> str:
    return f"sbi, {runs:,} runs, {populations:,} populations"


def _scored(tool: str, boxes: Floats) -> dict[str, str]:
    """For each kind of model error, how many boxes (cases, 2, inputs) hold the truth, and their median volume."""
    truth = np.array(list(real_system.TRUE_E.values()))
    hits = np.all((boxes[:, 0] <= truth) & (truth <= boxes[:, 1]), axis=1).reshape(-1, REPEATS).sum(axis=1)
    volumes = np.median(np.prod(boxes[:, 1] - boxes[:, 0], axis=1).reshape(-1, REPEATS), axis=1)
    cells = (f"{hit} of {REPEATS}, {volume:.1e}" for hit, volume in zip(hits, volumes, strict=True))
    return {"Tool": tool} | {f"`{kind}`": cell for kind, cell in zip(real_system.MODEL_ERRORS, cells, strict=True)}
