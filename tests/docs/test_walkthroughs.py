"""The README and the tutorial, followed from top to bottom in an empty folder."""

import re
import shutil
from pathlib import Path

import pytest

from iuq_pipeline import load_result
from tests.docs.manual import ROOT, blocks, links

TESTED_ELSEWHERE = (["make"], ["pip", "install"], ["iuq", "ui"], ["iuq", "demo"])


@pytest.fixture
def follow(home, untracked, iuq):
    """Do as a page says. Gives the words of each command, with what it printed."""

    def steps(page):
        names, done = {}, []
        for block in blocks(page):
            if "file" in block.options:
                Path(block.options["file"]).write_text(block.text, encoding="utf-8")
            elif "append" in block.options:
                with Path(block.options["append"]).open("a", encoding="utf-8") as file:
                    file.write(block.text)
            elif block.language == "python":
                exec(compile(block.text, block.place, "exec"), names)
            for words in block.commands:
                if not any(words[: len(start)] == start for start in TESTED_ELSEWHERE):
                    assert words[0] == "iuq", f"{block.place}: {words}"
                    code, printed = iuq(*words[1:])
                    assert code == 0, f"{block.place}: {words}\n{printed}"
                    done.append((words, printed))
        return done

    return steps


def test_the_readme_leads_to_a_report(follow):
    follow("README.md")
    (folder,) = Path("results").iterdir()
    result = load_result(folder)
    assert result.report.is_file() and all(check.passed for check in result.checks)


def test_the_tutorial_goes_as_it_says(follow):
    (measurements,) = (ROOT / "docs" / link for link in links("docs/tutorial.md") if link.endswith(".csv"))
    shutil.copy(measurements, ".")
    done = follow("docs/tutorial.md")

    first, _ = (printed for words, printed in done if words[1] == "run")
    assert re.search(r"1 of \d+ checks failed:\s+outlying_specimens: .*`Unit 7`", first, re.DOTALL)
    result = load_result("results/heat_sink")
    assert [check for check in result.checks if not check.passed] == []
    reused = {name for name, step in result.summary["provenance"]["steps"].items() if step["cached"]}
    assert reused == {"training_set", "ssae_features", "surrogates"}

    lag = result.summary["epistemic"]["lag"]
    assert 6 < lag["lower"] < 8 < lag["upper"] < 10
    for name, truth in {"resistance": {"mean": 2.0, "sd": 0.2}, "capacity": {"mean": 30, "sd": 2}}.items():
        for moment, value in truth.items():
            lower, upper = result.summary["aleatory"][name][f"{moment}_interval"]
            assert lower < value < upper
