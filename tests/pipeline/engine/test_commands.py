import errno
import re
import subprocess
import sys
import time

import pytest

from iuq_pipeline import run_study
from iuq_pipeline.cli.terminal import TerminalWatcher
from iuq_pipeline.step import Step
from iuq_pipeline.store.ledger import Ledger

pytestmark = pytest.mark.usefixtures("untracked")


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_help_imports_nothing_slow():
    code = "import sys, iuq_pipeline.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"dagster", "matplotlib", "mlflow", "numpy", "pandas", "pydantic", "scipy", "torch"} & set(modules)


def test_run_closes_with_the_answer_the_failed_checks_and_the_report(iuq, study, tmp_path):
    code, text = iuq("run", study, "--set", "gain=2", "--out", "elsewhere")
    assert code == 0
    assert "[bold]Total 24.0" in text and "1 of 1 checks failed" in text
    assert lines(text)[-1] == f"Report: {tmp_path / 'elsewhere' / 'report.html'}"
    assert "fit reused" in lines(iuq("run", study, "--set", "gain=2")[1])


def test_a_terminal_gets_a_bar_with_the_time_left(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with TerminalWatcher() as watcher:
        watcher.started(Step("training_set", "", ""))
        for done in range(3):
            watcher.progress("[runs]", done, 2000)
            time.sleep(0.01)
    assert re.search(r"training_set: \[runs\] .* 2 of 2,000, \d+:\d\d:\d\d left", capsys.readouterr().out)


def test_exit_codes(iuq, study, toy):
    def fail(error):
        raise error

    assert iuq("run", study, "--set", "gain")[0] == 2
    toy.hooks["fit"] = lambda: fail(KeyboardInterrupt)
    code, text = iuq("run", study)
    assert code == 1 and "kept for the next run" in text
    toy.hooks["fit"] = lambda: fail(OSError(errno.ENOSPC, "No space left on device"))
    assert "Free some space" in iuq("run", study)[0]
    study.with_name("data.txt").write_text("one")
    assert iuq("run", study) == (2, "Error: data.txt holds text among the numbers.\n")


def test_init_replaces_nothing(iuq, tmp_path):
    (tmp_path / "model.py").write_text("mine")
    code, text = iuq("init", tmp_path)
    assert code == 2 and "model.py is already there" in text
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model.py", "mine")]


def test_status_follows_a_change_all_the_way_down(iuq, study, toy):
    assert "fit missing never computed" in lines(iuq("status", study)[1])
    folder = run_study(study).folder
    assert {line.split()[1] for line in lines(iuq("status")[1])[1:-1]} == {"fresh"}
    study.with_name("data.txt").write_text("1 2 4")
    study.write_text('name = "toy"\ngain = 3')
    toy.calls.clear()
    assert lines(iuq("status")[1])[1:] == [
        "dataset stale data.txt changed",
        "training_set fresh",
        "fit stale gain: 1.0 -> 3.0; follows from dataset",
        "report stale follows from fit",
        f"results folder stale {folder}; data.txt changed; gain: 1.0 -> 3.0",
    ]
    assert toy.calls == []


def test_gc_keeps_what_is_in_use_and_simulator_runs_unless_asked(iuq, study, toy, home):
    (runs := home / "runs").mkdir()
    (runs / "chunk").write_text("hours of work")
    run_study(study)
    run_study(study, overrides={"gain": 2})
    assert "Would remove 2 of 6" in iuq("gc", "--dry-run")[1]
    with Ledger(home).turn("toy", "run", pytest.fail):
        assert iuq("gc") == (2, "Error: The study `toy` is running. Try again when it has finished.\n")
    assert "Removed 2 of 6" in iuq("gc")[1]
    toy.calls.clear()
    run_study(study, overrides={"gain": 2})
    assert toy.calls == []
    assert "Removed 4 of 4" in iuq("gc", "--all")[1]
    assert (runs / "chunk").exists()
    assert iuq("gc", "--simulator-runs", "--yes")[0] == 0
    assert not runs.exists()
