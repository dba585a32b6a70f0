import importlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from iuq_core.progress import silent
from iuq_pipeline.graph import graph_of
from iuq_pipeline.report.page import png
from iuq_pipeline.step import Context
from iuq_pipeline.steps import report
from iuq_pipeline.study.load import load_study

SETTINGS = """
name = "case"
features.kind = "linear"
plausibility.points = 3
propagation.samples = 400
distribution.degree = 1
[simulator]
python = "model.py:simulate"
runs = 80
"""

DECAY = r"""
time = { start = 0.01, stop = 100.0, points = 40, scale = "log" }
[aleatory]
'<img src=x>$k^$' = { bounds = [0.03, 3.0], scale = "log" }
[epistemic]
gain = [1.0, 3.0]
[[data]]
name = "<u>rig</u>"
files = { '<i>y</i> $\frac$' = "y.csv" }
"""
DECAY_MODEL = r"""
def simulate(x, t):
    return {r"<i>y</i> $\frac$": x["gain"][:, None] / (1 + x["<img src=x>$k^$"][:, None] * t)}
"""

LINE = """
time = { start = -1.0, stop = 1.0, points = 101 }
[aleatory]
x2 = [0.0, 2.0]
x10 = [0.0, 2.0]
[[data]]
name = "rig"
files = { y = "y.csv" }
"""
LINE_MODEL = """
def simulate(x, t):
    return {"y": x["x2"][:, None] + x["x10"][:, None] * t}
"""


@dataclass(frozen=True)
class Calibration:
    """Every step's result and record, made without Dagster."""

    context: Context
    results: dict
    records: dict

    @classmethod
    def of(cls, folder: Path, study: str, model: str, data: pd.DataFrame):
        (folder / "study.toml").write_text(SETTINGS + study)
        (folder / "model.py").write_text(model)
        data.rename_axis("time").to_csv(folder / "y.csv")
        context, results, records = Context(load_study(folder / "study.toml"), folder, silent), {}, {}
        for step in graph_of(context.study).steps:
            module, inputs = importlib.import_module(step.module), {name: results[name] for name in step.reads}
            results[step.name] = module.compute(context, **inputs)
            told = records[step.name] = module.record(context, results[step.name], **inputs)
            context = replace(context, checks=context.checks + told.checks)
            if told.figure:
                (plot := folder / f"{step.name}.png").write_bytes(png(told.figure))
                context = replace(context, plots=context.plots | {step.name: plot})
        return cls(context, results, records)

    @property
    def report(self):
        return self.results["report"]

    @property
    def page(self):
        return BeautifulSoup(self.report.page, "html.parser")

    def rewritten(self, **settings):
        """The report of the same results, had the study these settings."""
        context = replace(self.context, study=self.context.study.model_copy(update=settings))
        return report.compute(context, **{name: each for name, each in self.results.items() if name != "report"})


@pytest.fixture(scope="package")
def decay(tmp_path_factory):
    """One input and a time axis on log scales, a gain of 2, names full of markup, and one curve upside down."""
    rng, times = np.random.default_rng(0), np.geomspace(0.01, 100, 25)
    curves = 2 / (1 + np.outer(times, rng.lognormal(-1, 0.4, 12))) + 0.005 * rng.standard_normal((25, 12))
    curves[:, 0] *= -1
    names = ["<script>alert(1)</script>", "=1+1", "**bold**", "{{ 7 * 7 }}", *"abcdefgh"]
    return Calibration.of(tmp_path_factory.mktemp("decay"), DECAY, DECAY_MODEL, pd.DataFrame(curves, times, names))


@pytest.fixture(scope="package")
def line(tmp_path_factory):
    """250 straight lines, all bent by 0.1 (t^2 - 1/3), which the model cannot follow. There is no epistemic input."""
    rng, times = np.random.default_rng(0), np.linspace(-1, 1, 101)
    curves = np.vander(times, 2) @ rng.normal(1, 0.15, (2, 250)) + 0.1 * (times[:, None] ** 2 - 1 / 3)
    data = pd.DataFrame(curves + 0.003 * rng.standard_normal(curves.shape), times).add_prefix("s")
    return Calibration.of(tmp_path_factory.mktemp("line"), LINE, LINE_MODEL, data)
