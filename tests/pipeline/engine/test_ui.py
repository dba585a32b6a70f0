"""`iuq ui` with its daemon, and a browser. The tests share one server and run in order."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from iuq_pipeline import load_result
from iuq_pipeline.starter import write_starter

from .servers import BIN, environment, fetch, free_port, graphql, require, running, successful_run, wait_for

SPECIMEN = "=1+1 <img src=x id=injected> **b** [l](injected)"
CHANNEL = "<b id=injected>gap</b> $^$ [l](injected)"
NIGHTLY = """
name = "nightly"
kind = "assessment"
schedule = "* * * * *"

[[models]]
name = "model"
file = "pairs.csv"
measured = "measured"
predicted = "predicted"
estimate = 5.0
error = "multiplicative"
"""


@dataclass
class Served:
    process: subprocess.Popen
    folder: Path
    dagster: str
    mlflow: str


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The starter with awkward names, a study that is scheduled each minute, and a broken one."""
    folder = write_starter(tmp_path_factory.mktemp("served")).parent
    replace(folder / "deflection.csv", "mount_01", SPECIMEN)
    replace(folder / "model.py", '"deflection"', json.dumps(CHANNEL))
    replace(folder / "study.toml", '"deflection"', json.dumps(CHANNEL))
    replace(folder / "study.toml", "deflection =", f"{json.dumps(CHANNEL)} =")
    (folder / "nightly.toml").write_text(NIGHTLY)
    pairs = "".join(f"{number * (1.1 + 0.05 * (number % 3))},{number}\n" for number in range(1, 13))
    (folder / "pairs.csv").write_text(f"measured,predicted\n{pairs}")
    (folder / "broken.toml").write_text('name = "broken')

    command = [BIN / "iuq", "ui", "study.toml", "nightly.toml", "broken.toml"]
    command += ["--port", str(free_port()), "--mlflow-port", str(free_port())]
    settings = environment(IUQ_HOME=folder / ".iuq", IUQ_SETTLE_SECONDS=0)
    with (
        (printed := folder / "printed.txt").open("w") as output,
        running(command, cwd=folder, env=settings, stdout=output) as process,
    ):
        wait_for(lambda: "Ctrl-C" in printed.read_text() or process.poll() is not None)
        yield Served(process, folder, *re.findall(r"http://\S+", printed.read_text()))


@pytest.fixture
def page():
    """A page in Chromium, which can find no host and must ask for none."""
    from playwright.sync_api import sync_playwright

    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        context, asked = browser.new_context(viewport={"width": 1600, "height": 1000}), []
        context.set_default_timeout(60_000)
        context.on("request", lambda request: asked.append(request.url))
        yield context.new_page()
    assert [url for url in asked if re.match(r"(http|ws)s?://(?!127\.0\.0\.1)", url)] == []


def test_a_study_is_materialized_and_inspected_in_the_browser(served, page):
    page.goto(f"{served.dagster}/locations/iuq/asset-groups/mount")
    page.get_by_role("button", name="Materialize all").click()
    run = successful_run(served.dagster, "dagster/from_ui", "true")
    page.goto(f"{served.dagster}/runs/{run}")
    page.get_by_text("Success", exact=True).first.wait_for()

    page.goto(f"{served.dagster}/assets/mount/dataset")
    page.get_by_text(CHANNEL).first.wait_for()
    assert page.locator("#injected, a[href$=injected]").count() == 0
    page.get_by_text("Show Markdown").click()
    page.wait_for_function("document.querySelector('img[alt=plot]')?.naturalWidth > 200")
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Lineage").click()
    page.get_by_text("retrievals", exact=True).first.wait_for()

    page.goto(f"{served.dagster}/assets/mount/surrogates")
    with page.expect_popup() as opened:
        page.get_by_role("link", name=served.mlflow).first.click()
    opened.value.get_by_text(re.compile("nrmse")).first.wait_for()

    result = load_result(served.folder / "results" / "mount")
    assert SPECIMEN in set(result.retrievals["specimen"]) and set(result.bounds["channel"]) == {CHANNEL}
    page.goto(result.report.as_uri())
    text = page.locator("body").text_content()
    assert CHANNEL in text and SPECIMEN in text
    assert page.locator("#injected, a[href$=injected]").count() == 0


def test_a_changed_data_file_leads_to_a_finished_run(served):
    data = served.folder / "deflection.csv"
    data.write_text("".join(line.rpartition(",")[0] + "\n" for line in data.read_text().splitlines()))
    run = successful_run(served.dagster, "dagster/sensor_name", "mount_changed")
    result = load_result(served.folder / "results" / "mount")
    assert result.summary["provenance"]["dagster_run"] == run
    assert result.retrievals["specimen"].nunique() == 29


def test_a_schedules_tick_leads_to_a_finished_run(served):
    successful_run(served.dagster, "dagster/schedule_name", "nightly_schedule")
    assert load_result(served.folder / "results" / "nightly").summary["quantity"]["median"] > 5


def test_a_broken_study_is_shown_as_such_until_it_is_mended(served):
    def groups():
        return {node["groupName"] for node in graphql(served.dagster, "{ assetNodes { groupName } }")["assetNodes"]}

    assert groups() == {"mount", "nightly", "broken_studies"}
    (served.folder / "broken.toml").write_text('name = "mended"\n' + NIGHTLY.split('"nightly"')[1].replace("sch", "#"))
    wait_for(lambda: groups() == {"mount", "nightly", "mended"})


def test_only_loopback_is_used_and_all_stops_cleanly(served):
    family = psutil.Process(served.process.pid).children(recursive=True)
    addresses = set()
    for process in family:
        with suppress(psutil.NoSuchProcess):
            addresses |= {end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end}
    assert addresses == {"127.0.0.1"}
    assert '"telemetryEnabled": false' in fetch(served.dagster)
    assert json.loads(fetch(f"{served.mlflow}/ajax-api/3.0/mlflow/ui-telemetry"))["disable_ui_telemetry"]
    served.process.terminate()
    assert served.process.wait(90) == 0
    wait_for(lambda: not [each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE], 20)
