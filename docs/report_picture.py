"""Draw docs/report.png from the demo's results, running the demo if need be: `python docs/report_picture.py`."""

import json
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from iuq_core.dataset import Dataset
from iuq_pipeline import run_study
from iuq_pipeline.home import demo_study
from iuq_pipeline.plots.canvas import LIGHT, MEASURED, MODEL, OUTLIER, PALE
from iuq_pipeline.plots.curves import draw_band
from iuq_pipeline.plots.distribution import Population
from iuq_pipeline.plots.level_sets import SHADES
from iuq_pipeline.readers import read_dataset
from iuq_pipeline.report.page import drawing
from iuq_pipeline.results import Result
from iuq_pipeline.study.load import load_study

PAIR, CHANNEL = ("a4", "a5"), "z2"


def constants(axes: Axes, result: Result, truth: dict[str, float]) -> None:
    box = result.model.space.epistemic
    lower, upper = ([result.summary["epistemic"][name][end] for name in box.names] for end in ("lower", "upper"))
    prior = axes.hlines(box.names, box.lower, box.upper, "#e9ecf0", linewidth=15)
    found = axes.hlines(box.names, lower, upper, MODEL, linewidth=15)
    true = axes.scatter([truth[name] for name in box.names], box.names, 44, OUTLIER, marker="D", ec="w", zorder=3)
    axes.set(ylim=(len(box) - 0.4, -0.6), xlim=(min(box.lower), max(box.upper)), xlabel="value")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    key = [Patch(color=each.get_color()[0]) for each in (prior, found)]
    finish(axes, "Unknown constants", dict(zip(["bounds given", "95% box", "truth"], [*key, true], strict=True)))


def scatter(axes: Axes, result: Result) -> None:
    box, best = result.model.space.aleatory, result.retrievals.query("point == 0")
    inputs = box.to_unit(best[list(box.names)].to_numpy())
    population = Population.of(box, result.model.fits.distributions[0], inputs, np.zeros(len(inputs), dtype=bool))
    population.pair(axes, *map(box.names.index, PAIR))
    axes.lines[0].set_markersize(4.5)
    axes.set(xlabel=PAIR[0], ylabel=PAIR[1])
    key = {"specimen": Line2D([], [], color=MEASURED, marker=".", linestyle="none")}
    finish(axes, "Scatter between specimens", key | {"50%, 80% and 95% regions": Patch(color=SHADES[1])})


def predictions(axes: Axes, result: Result, dataset: Dataset) -> None:
    table = result.bounds[result.bounds.channel == CHANNEL]
    experiment = next(each for each in dataset.experiments if CHANNEL in each.channels)
    draw_band(axes, table, experiment.channels[CHANNEL], np.arange(0, len(experiment.specimens), 3))
    axes.set(xlabel="time", ylabel=CHANNEL)
    key = {"measured": Line2D([], [], color=MEASURED, linewidth=0.7), "95% of samples": Patch(color=LIGHT)}
    finish(axes, "Bands for a new specimen", key | {"95% of whole curves": Patch(color=PALE)})


def finish(axes: Axes, title: str, key: dict) -> None:
    axes.set_title(title, fontsize=12.5, fontweight="bold", pad=26)
    legend = axes.legend(
        key.values(), key, loc=(0, 1.025), ncols=3, borderpad=0, handlelength=1.1, handletextpad=0.5, columnspacing=1.1
    )
    legend.set_in_layout(False)
    axes.locator_params(axis="x", nbins=5)


def main() -> None:
    study = demo_study()
    result, truth = run_study(study), json.loads(study.with_name("truth.json").read_text())
    with drawing(height=3.9, width=11.5) as figure:
        figure.get_layout_engine().set(wspace=0.05, w_pad=0.08, h_pad=0.1)
        left, middle, right = figure.subplots(1, 3, width_ratios=[1.05, 1.2, 1.65])
        constants(left, result, truth["epistemic"])
        scatter(middle, result)
        predictions(right, result, read_dataset(load_study(study)))
    figure.savefig(Path(__file__).with_name("report.png"), dpi=150, metadata={"Software": None})


if __name__ == "__main__":
    main()
