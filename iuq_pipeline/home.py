"""Where iuq keeps its state, and where results go."""

import os
from pathlib import Path

from iuq_core.errors import InputError


def iuq_home() -> Path:
    """The folder that holds the store, Dagster's instance and MLflow's database."""
    return Path(os.environ.get("IUQ_HOME") or ".iuq").expanduser().absolute()


def results_folder(study_name: str, out: Path | None = None) -> Path:
    """Where a study's results are published."""
    return (out or Path("results") / study_name).expanduser().absolute()


def require_writable(folder: Path, cure: str) -> None:
    """Refuse a folder that cannot be made or written, before any work is spent on filling it."""
    existing = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing} is not a folder that can be written. {cure}")


def demo_study(size: str = "quick", method: str = "robust") -> Path:
    """Write the demo into the home, in a folder for each variant, and give its study file."""
    from filelock import FileLock

    from iuq_pipeline.demo import write_demo

    folder = iuq_home() / "demo"
    require_writable(folder, "Set IUQ_HOME to another.")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        return write_demo(folder / f"{size}-{method}", size, method)


def listed_studies() -> list[Path]:
    """The study files in `IUQ_STUDIES`, which separates them as `PATH` does, or else the demo's."""
    return [Path(each) for each in os.environ.get("IUQ_STUDIES", "").split(os.pathsep) if each] or [demo_study()]
