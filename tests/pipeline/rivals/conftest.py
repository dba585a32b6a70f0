import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "rivals"


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A copy of the example's study file, with a home of its own."""
    monkeypatch.setenv("IUQ_HOME", str(tmp_path / "home"))
    return shutil.copytree(EXAMPLE, tmp_path / "seals") / "study.toml"
