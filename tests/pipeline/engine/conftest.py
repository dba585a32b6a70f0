import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from iuq_pipeline import materialization
from iuq_pipeline.assets.instance import open_instance

from .servers import OUTSIDE_SETTINGS


@pytest.fixture(scope="session")
def empty_home(tmp_path_factory):
    """A home whose Dagster and MLflow tables are made, which takes seconds, and hold nothing."""
    home = tmp_path_factory.mktemp("empty_home")
    with pytest.MonkeyPatch.context() as patch:
        for name in OUTSIDE_SETTINGS:
            patch.delenv(name, raising=False)
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        with subprocess.Popen(
            [sys.executable, "-m", "iuq_pipeline.tracking.database", home], cwd=home, stderr=subprocess.DEVNULL
        ):
            open_instance(home).dispose()
    return home


@pytest.fixture
def home(empty_home, tmp_path, monkeypatch):
    """An empty home, and an empty working folder."""
    for name in OUTSIDE_SETTINGS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("IUQ_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(empty_home, tmp_path / "home"))


@pytest.fixture
def untracked(monkeypatch):
    """Spares a test that is not about MLflow the seconds of its start-up."""

    class NoTracker:
        parent = store = None

        def __init__(self, *args):
            pass

        def __getattr__(self, name):
            return lambda *args: None

    monkeypatch.setattr(materialization, "Tracker", NoTracker)


@pytest.fixture
def toy(home, monkeypatch):
    """The toy's package, put in the place of the real loader and graph."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    toy = importlib.import_module("toy")
    toy.calls.clear()
    toy.hooks.clear()
    monkeypatch.setattr("iuq_pipeline.study.load.load_study", toy.load_study)
    monkeypatch.setitem(sys.modules, "iuq_pipeline.graph", toy)
    return toy


@pytest.fixture
def study(toy, tmp_path):
    """The file of a toy study, whose answer is 12."""
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "data.txt").write_text("1 2 3")
    (folder / "model.txt").write_text("2")
    (folder / "study.toml").write_text('name = "toy"\n')
    return folder / "study.toml"
