"""The chapters that show what the answer rests on."""

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.plausibility_grid.allowance import Allowance
from iuq_pipeline.plots.canvas import in_order
from iuq_pipeline.plots.channels import MOST_PANELS
from iuq_pipeline.plots.distribution import MOST_IN_FULL, Population
from iuq_pipeline.plots.features import MOST_CHANNELS, features_plot
from iuq_pipeline.report.chapter import Chapter
from iuq_pipeline.report.findings import Findings
from iuq_pipeline.report.page import render
from iuq_pipeline.report.summary import channels_summary

STRONG = 0.3
"""Weaker correlations are left to the figure."""


def assumptions(found: Findings) -> Chapter:
    conditions, tested = found.study.space.conditions, found.retrievals.conditions[~found.retrievals.outliers]
    spans = zip(conditions.names, *conditions.from_unit(np.array([tested.min(0), tested.max(0)])), strict=True)
    html = render(
        "assumptions.html",
        study=found.study,
        specimens=found.sn_fits.specimens,
        experiments=len(found.dataset.experiments),
        outliers=int(found.retrievals.outliers.sum()),
        conditions=list(spans),
        failing=max(each.failing_share for each in found.propagation_bounds.bands),
        notes=found.dataset.notes,
    )
    return Chapter("What the answer assumes", html)


def checks(found: Findings) -> Chapter:
    return Chapter("Checks", render("checks.html", checks=found.checks))


def epistemic_box(found: Findings) -> Chapter | None:
    box, plausible = found.study.space.epistemic, found.plausibility_grid
    if not len(box):
        return None
    sides, allowed = [], plausible.allowance
    if allowed and allowed.judged:
        cut = np.column_stack([plausible.lower < 1e-6, plausible.upper > 1 - 1e-6])
        widths, shares = plausible.upper - plausible.lower, width_shares(allowed)
        sides = [(box.names[each], widths[each], shares[each], cut[each]) for each in in_order(box.names)]
    html = render(
        "epistemic_box.html",
        study=found.study,
        plot=found.plots.get("plausibility_grid"),
        sides=sides,
        pieces=plausible.pieces,
    )
    return Chapter("The epistemic box", html)


def width_shares(allowed: Allowance) -> Floats:
    """The shares (epistemic, 3) that noise, model error and surrogate error have in each side's two radii.

    The three add in squares, and each takes its share of the root. The bias that noise causes goes to noise.
    """
    root = allowed.radius - allowed.bias
    noise, model = allowed.noise**2 / root, allowed.model**2 / root
    parts = np.stack([noise + allowed.bias, model, (root - noise - model).clip(0)], axis=-1).sum(axis=0)
    return parts / parts.sum(axis=1, keepdims=True)


def distribution(found: Findings) -> Chapter:
    box, fits, retrievals = found.study.space.aleatory, found.sn_fits, found.retrievals
    population = Population.of(box, fits.distributions[0], retrievals.inputs[0], retrievals.outliers)
    correlations = population.correlations()
    strong = [pair for pair in population.strongest_pairs(8) if abs(correlations[pair]) >= STRONG]
    html = render(
        "distribution.html",
        study=found.study,
        shape=fits.distributions[0].describe(),
        specimens=fits.specimens,
        plot=found.plots.get("sn_fits"),
        every_pair=len(box) <= MOST_IN_FULL,
        correlations=[(box.names[first], box.names[second], correlations[first, second]) for first, second in strong],
    )
    return Chapter("The aleatory distribution", html)


def model_error(found: Findings) -> Chapter:
    model = found.propagation_bounds.model
    rows = [
        {
            "name": each.name,
            "discrepancy": each.discrepancy,
            "noise": float(np.sqrt(each.discrepancy.noise.variance.mean())),
            "surrogate": model.surrogate_of(each.discrepancy).rms_error,
            "corrected": each.corrected,
        }
        for each in found.channels
    ]
    html = render(
        "model_error.html",
        channels=rows,
        paper=found.study.method == "paper",
        plot=found.plots.get("discrepancy_nets"),
        features=features_plot(found.channels, found.propagation_bounds),
        most_panels=MOST_PANELS,
        most_features=MOST_CHANNELS,
    )
    return Chapter("The model's error", html)


def accuracy(found: Findings) -> Chapter:
    html = render(
        "accuracy.html",
        study=found.study,
        surrogates=channels_summary(found),
        nets=[(each.name, each.discrepancy.nets) for each in found.channels],
        refined=found.refined_surrogates,
    )
    return Chapter("Accuracy of the features, surrogates and nets", html)
