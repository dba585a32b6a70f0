"""Free the disk that derived results take."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from iuq_pipeline.store.entries import Store
from iuq_pipeline.store.files import files_in
from iuq_pipeline.store.ledger import Ledger


@dataclass(frozen=True)
class Freed:
    results: int
    result_bytes: int
    kept: int
    run_bytes: int
    """What the simulator runs take, whether or not they were removed."""


def collect(home: Path, everything: bool = False, simulator_runs: bool = False, dry_run: bool = False) -> Freed:
    """Remove what no study's latest materialization uses, or with `everything` all that can be derived again.

    Derived results refer to simulator runs, so `simulator_runs` takes all of them too, and takes them first.
    """
    if not home.is_dir():
        return Freed(0, 0, 0, 0)
    store, ledger, runs = Store(home), Ledger(home), home / "runs"
    with ledger.quiet():
        latest = [] if everything or simulator_runs else [ledger.latest(name) for name in ledger.names()]
        in_use = {store.folder(step, key) for each in latest if each for step, key in each.keys.items()}
        folders = store.folders()
        unused = [folder for folder in folders if folder not in in_use]
        freed = Freed(len(unused), sum(map(_size, unused)), len(folders) - len(unused), _size(runs))
        if not dry_run:
            for folder in [*unused, *([runs] if simulator_runs and runs.exists() else [])]:
                shutil.rmtree(folder)
    return freed


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in files_in(folder).values())
