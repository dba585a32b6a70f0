"""What the command line and reruns cost on the demo: `python benchmarks/reruns.py`."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from iuq_pipeline import Result, load_result
from iuq_pipeline.demo import write_demo

ADDED_TO_EACH_EXPERIMENT = 10


def timed(what: str, folder: Path, *arguments: str) -> None:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, used = time.perf_counter(), cpu()
    command = [sys.executable, "-m", "iuq_pipeline.cli", *arguments]
    environment = os.environ | {"IUQ_HOME": str(folder / "home")}
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    print(f"{what:<28}{time.perf_counter() - started:6.1f} s, {cpu() - used:6.1f} s of CPU", flush=True)


def run(what: str, folder: Path) -> Result:
    timed(what, folder, "run", "study.toml", "--out", what)
    result = load_result(folder / what)
    steps = result.summary["provenance"]["steps"]
    print("    reused:", ", ".join(name for name, step in steps.items() if step["cached"]) or "nothing")
    return result


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = write_demo(Path(temporary)).parent
        whole = {path: path.read_text() for path in folder.glob("*.csv")}
        for path, text in whole.items():
            path.write_text("".join(line.rsplit(",", ADDED_TO_EACH_EXPERIMENT)[0] + "\n" for line in text.splitlines()))
        timed("iuq --help", folder, "--help")
        run("180 specimens", folder)
        run("unchanged", folder)
        for path, text in whole.items():
            path.write_text(text)
        updated = run("20 more", folder)
        shutil.rmtree(folder / "home")
        afresh = run("200 from an empty store", folder)
        for name, table in afresh.tables.items():
            pd.testing.assert_frame_equal(updated.tables[name], table, check_exact=True)
        print("The last two give the same tables, bit for bit.")


if __name__ == "__main__":
    main()
