"""Writing the demo's study, simulator, measurements and truth."""

import hashlib
import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from string import Template

import numpy as np

from iuq_core.errors import InputError
from iuq_pipeline.demo import real_system

HERE = Path(__file__).parent
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Size:
    runs: int
    points: int
    samples: int
    paper_grid: tuple[int, int]
    refined: bool


SIZES = {
    "quick": Size(runs=2000, points=12, samples=2000, paper_grid=(1024, 4096), refined=True),
    "full": Size(runs=100_000, points=50, samples=10_000, paper_grid=(10_000, 50_000), refined=False),
}


def write_demo(
    folder: Path, size: str = "quick", method: str = "robust", model_error: str = "cubic10", seed: int = 0
) -> Path:
    """Make `folder` hold the demo, and give its study file. Files that are already current are not touched."""
    choices = {"size": tuple(SIZES), "method": ("robust", "paper"), "model error": real_system.MODEL_ERRORS}
    for (what, known), given in zip(choices.items(), (size, method, model_error), strict=True):
        if given not in known:
            raise InputError(f"The demo has no {what} `{given}`. Choose one of: {', '.join(known)}.")
    folder.mkdir(parents=True, exist_ok=True)
    _keep_current(folder / "twin.py", (HERE / "twin.py").read_bytes())
    recipe = {
        "format_version": FORMAT_VERSION,
        "model_error": model_error,
        "seed": seed,
        "code": _digest([HERE / "twin.py", HERE / "real_system.py", Path(__file__)]),
    }
    if not _measured_by(recipe, folder):
        _write_measurements(folder, recipe, model_error, seed)
    _keep_current(folder / "study.toml", _study_text(SIZES[size], method, seed).encode())
    return folder / "study.toml"


def _study_text(size: Size, method: str, seed: int) -> str:
    return Template((HERE / "study.toml.in").read_text(encoding="utf-8")).substitute(
        seed=seed,
        method=method,
        runs=size.runs,
        points=size.points,
        samples=size.samples,
        surrogates="" if size.refined else "\n[surrogates]\nrefinement = 0\n",
        grid=f"grid = {list(size.paper_grid)}\n" if method == "paper" else "",
    )


def _data_files(folder: Path) -> list[Path]:
    return [folder / f"{channel}.csv" for channels in real_system.EXPERIMENTS.values() for channel in channels]


def _digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _measured_by(recipe: dict[str, object], folder: Path) -> bool:
    """Whether the folder's measurements were made by this recipe and have not changed since."""
    try:
        truth = json.loads((folder / "truth.json").read_bytes())
        return truth["recipe"] == recipe and truth["data"] == _digest(_data_files(folder))
    except (OSError, ValueError, KeyError):
        return False


def _write_measurements(folder: Path, recipe: dict[str, object], model_error: str, seed: int) -> None:
    rng = np.random.default_rng(seed)
    specimens = {}
    for experiment, channels in real_system.EXPERIMENTS.items():
        a = real_system.draw_specimens(rng, real_system.SPECIMENS)
        names = [f"{experiment}_{number:03}" for number in range(1, len(a) + 1)]
        measured = real_system.measure(rng, a, model_error)
        for channel in channels:
            table, text = np.column_stack([real_system.TIMES, measured[channel].T]), io.BytesIO()
            np.savetxt(text, table, fmt="%.6g", delimiter=",", header=",".join(["time", *names]), comments="")
            _keep_current(folder / f"{channel}.csv", text.getvalue())
        specimens[experiment] = {"specimen": names} | dict(zip(real_system.ALEATORY, a.T.tolist(), strict=True))
    truth = {
        "epistemic": real_system.TRUE_E,
        "aleatory": specimens,
        "recipe": recipe,
        "data": _digest(_data_files(folder)),
    }
    _keep_current(folder / "truth.json", json.dumps(truth, indent=1).encode())


def _keep_current(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(path)
