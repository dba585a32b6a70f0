import pytest

from iuq_pipeline.readers import read_dataset
from iuq_pipeline.study.load import load_study


@pytest.fixture
def folder(tmp_path):
    """A study's folder, whose name would be a pattern if it were taken for one."""
    folder = tmp_path / "tests [1]"
    folder.mkdir()
    return folder


@pytest.fixture
def study_with(folder):
    """Write text files and a study with the given keys under [[data]], and load the study."""

    def load(keys, files=None, *, top="", grid="[-1000, 1000]", tables=""):
        for name, text in (files or {}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        (folder / "study.toml").write_text(
            f'name = "s"\n{top}\n[simulator]\npython = "m.py:f"\ntime = {grid}\n[aleatory]\na = [0, 1]\n{tables}\n'
            f'[[data]]\nname = "d"\n{keys}\n',
            encoding="utf-8",
        )
        return load_study(folder / "study.toml")

    return load


@pytest.fixture
def read(study_with):
    """The same, and give each specimen's curves as {specimen: {channel: [(time, value), ...]}}."""

    def curves(*args, **keys):
        [experiment] = read_dataset(study_with(*args, **keys)).experiments
        return {
            name: {
                channel: list(zip(*(each.tolist() for each in own[number]), strict=True))
                for channel, own in experiment.channels.items()
            }
            for number, name in enumerate(experiment.specimens)
        }

    return curves
