from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from iuq_pipeline import materialization, run_study
from tests.pipeline.engine.servers import OUTSIDE_SETTINGS

STUDY = """
name = "bar"
features.kind = "linear"
plausibility.points = 3
propagation.samples = 400
distribution.degree = 1

[simulator]
python = "model.py:simulate"
time = { stop = 1.0, points = 21 }
runs = 400
workers = 1

[aleatory]
"=level" = [0.0, 2.0]
slope = [0.0, 2.0]

[conditions]
gap = [0.0, 1.0]

[[data]]
name = "rig"
files = { y = "y.csv" }
conditions = { gap = 0.5 }

[[requirements]]
name = "<b>peak</b>"
channel = "y"
statistic = "max"
below = 2.38

[design]
variables = "gap"
runs = 80
"""
MODEL = """
def simulate(x, t):
    return {"y": (x["=level"] + 3 * (x["gap"] - 0.3) ** 2)[:, None] + x["slope"][:, None] * t}
"""


def write_curves(path, seed, scale=1.0):
    """At the tested gap, the peak is normal with mean 2.12 and standard deviation 0.2."""
    rng, times = np.random.default_rng(seed), np.linspace(0, 1, 21)
    curves = rng.normal(1.12, 0.16, 50) + np.outer(times, rng.normal(1, 0.12, 50)) + rng.normal(0, 0.002, (21, 50))
    pd.DataFrame(scale * curves, pd.Index(times, name="time")).add_prefix("s").to_csv(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The study and its home. MLflow, whose start-up takes seconds, is left out."""
    folder = tmp_path_factory.mktemp("bar")
    (folder / "study.toml").write_text(STUDY)
    (folder / "model.py").write_text(MODEL)
    write_curves(folder / "y.csv", 0)
    with pytest.MonkeyPatch.context() as patch:
        for name in OUTSIDE_SETTINGS:
            patch.delenv(name, raising=False)
        tracker = Mock()
        tracker.parent = tracker.current_step.return_value = None
        patch.setattr(materialization, "Tracker", lambda *args: tracker)
        patch.setenv("IUQ_HOME", str(folder / "home"))
        yield folder


@pytest.fixture(scope="module")
def result(folder):
    return run_study(folder / "study.toml", folder / "results")
