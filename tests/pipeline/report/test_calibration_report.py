import base64
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from iuq_pipeline.report.evidence import width_shares
from iuq_pipeline.report.specimens import MOST_PICTURES

STEPS = (
    "dataset training_set ssae_features surrogates refined_surrogates plausibility_grid retrievals sn_fits "
    "discrepancy_nets propagation_bounds report"
)


def rows(page, heading):
    """The text of the first table after a heading."""
    table = page.find(["h2", "h3"], string=re.compile(heading)).find_next("table")
    return [[cell.get_text().strip() for cell in row("td")] for row in table("tr") if row("td")]


def test_every_step_has_a_plot_and_the_report_shows_the_stored_ones(decay):
    assert all(decay.records[step].figure and decay.records[step].metrics for step in STEPS.split())
    shown = {base64.b64decode(image["src"].partition(",")[2]) for image in decay.page("img")}
    for step in ("plausibility_grid", "retrievals", "sn_fits", "discrepancy_nets", "propagation_bounds"):
        assert decay.context.plots[step].read_bytes() in shown


def test_the_printed_box_holds_the_computed_one_and_little_more(decay):
    box = decay.report.summary["epistemic"]["gain"]
    lower, best, upper = map(float, rows(decay.page, "Constants")[0][1:4])
    assert lower <= box["lower"] < best < box["upper"] <= upper
    assert upper - lower < 1.2 * (box["upper"] - box["lower"])
    line = next(each for each in decay.report.headline if each.startswith("`gain`"))
    assert list(map(float, re.findall(r"\d\.\d+", line))) == [lower, upper, best]


def test_log_inputs_and_log_time_get_log_axes(decay):
    for step, scale in [("sn_fits", "log"), ("propagation_bounds", "log"), ("plausibility_grid", "linear")]:
        assert decay.records[step].figure.axes[0].get_xscale() == scale


def test_an_outlier_comes_first_is_marked_and_does_not_set_the_scale(decay):
    first, *others = decay.page.select(".fits div")
    assert (first.span.string, first.b.string) == ("<script>alert(1)</script>", "outlier")
    assert len(others) == 11
    assert not any(each.b for each in others)
    assert "11 specimens (1 more set aside)" in decay.report.headline[0]
    assert "Set aside" in decay.page.select_one(".warning").get_text()
    assert decay.records["propagation_bounds"].figure.axes[0].get_ylim()[0] > -1


def test_the_model_error_is_the_bend_that_the_model_lacks(line):
    [[_, _, noise, _, error, _, corrected]] = rows(line.page, "The model's error")
    assert float(error) == pytest.approx(0.1 * np.sqrt(4 / 45), rel=0.1)
    assert float(noise) == pytest.approx(0.003, rel=0.1)
    assert int(corrected.rstrip("%")) >= 95
    assert any(f"noise aside, is {error} in `y`" in each for each in line.report.headline)
    times, learned = line.records["discrepancy_nets"].figure.axes[0].lines[-1].get_data()
    assert learned == pytest.approx(0.1 * (times**2 - 1 / 3), abs=0.004)


def test_a_study_without_constants_and_with_many_specimens(line):
    assert "The epistemic box" not in [each.string for each in line.page("h2")]
    assert [row[0] for row in rows(line.page, "Scatter")] == ["x2", "x10"]
    table = line.report.tables["retrievals"].nlargest(MOST_PICTURES, "misfit")
    assert [each.string for each in line.page.select(".fits span")] == list(table.specimen)
    assert f"{MOST_PICTURES} of the 250 specimens" in line.page.get_text()


def test_the_bands_table_counts_the_measurements(line):
    curves, band = line.results["dataset"].experiments[0].channels["y"], line.report.tables["bounds"]
    values = curves.values.reshape(250, -1)
    inner = (values >= band.lower.to_numpy()) & (values <= band.upper.to_numpy())
    outer = (values >= band.curve_lower.to_numpy()) & (values <= band.curve_upper.to_numpy())
    [[_, width, samples, _, whole]] = rows(line.page, "Predictions")
    assert float(width) == pytest.approx((band.upper - band.lower).mean(), rel=0.01)
    assert float(samples.rstrip("%")) == pytest.approx(100 * inner.mean(), abs=0.06)
    assert whole == f"{outer.all(axis=1).sum()} of 250"


def test_the_papers_method_claims_no_confidence(decay):
    assert "at 95% confidence" in decay.report.headline[0]
    assert "nominal" not in decay.report.page
    paper = decay.rewritten(method="paper")
    assert "confidence" not in " ".join(paper.headline)
    assert "has not been measured" in paper.headline[1]
    assert "a confidence of 95% (nominal)" in paper.page


def test_the_width_is_shared_as_the_radii_add(decay):
    parts = {"noise": np.array([3.0]), "model": np.full((2, 1), 4.0), "surrogate": np.array([12.0])}
    allowed = replace(decay.results["plausibility_grid"].allowance, **parts, bias=np.ones(1), reach=np.array([1e-6]))
    assert width_shares(allowed)[0] == pytest.approx(np.array([9 / 13 + 1, 16 / 13, 144 / 13]) / 14)


def test_in_a_browser_names_stay_text_nothing_is_fetched_and_the_page_fits_on_paper(decay, tmp_path):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("Chromium is not installed")
    (file := tmp_path / "report.html").write_text(decay.report.page, encoding="utf-8")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page, asked = browser.new_page(viewport={"width": 670, "height": 900}), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(file.as_uri())
        page.emulate_media(media="print")
        text = page.inner_text("body")
        for name in ("<script>alert(1)</script>", "=1+1", "**bold**", "{{ 7 * 7 }}", "<img src=x>$k^$", "<i>y</i>"):
            assert name in text
        assert page.locator("script, u, img[src=x]").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 670
        browser.close()
    assert asked == [file.as_uri()]
