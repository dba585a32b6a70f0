"""Rivals on a decay whose truth is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from benchmarks.calibrate import calibrate
from benchmarks.trained import trained_surrogates
from iuq_core.rivals.combination import split_spread, united_bands
from iuq_core.rivals.held_out import held_out
from iuq_core.rivals.rival import Rival
from iuq_core.rivals.spectra import Spectra
from iuq_core.rivals.weighing import weigh

from .harness import Toy, box, with_curves

NOISE = 0.01
RATE = box(rate=(0.5, 2))


def decay(power):
    return Toy(lambda t, size, rate: size * np.exp(-rate * t**power), box(size=(1, 3)), RATE, runs=80)


TOYS = {
    "true": decay(1.0),
    "slow": decay(0.9),
    "fast": decay(1.1),
    "far": decay(1.6),
    "nested": Toy(
        lambda t, size, rate, offset: size * np.exp(-rate * t) + offset,
        box(size=(1, 3)),
        RATE + box(offset=(-0.1, 0.1)),
        runs=80,
    ),
}


def measured(count=24):
    """Sizes lie at the quantiles of their normal distribution."""
    return TOYS["true"].measure({"size": norm(2, 0.2).ppf((np.arange(count) + 0.5) / count), "rate": 1.0}, NOISE)


def fitted(toy, dataset):
    found = toy.calibrate(dataset)
    return Rival(dataset, found.retrievals, found.bounds)


@cache
def rival(name):
    return fitted(TOYS[name], measured())


def weighed(*names, priors=(), **others):
    rivals = {name: rival(name) for name in names} | others
    return weigh(rivals, dict.fromkeys(rivals, 1.0) | dict(priors), 0.95, np.random.default_rng(0))


def test_the_held_out_density_of_a_linear_model_is_the_normal_one():
    rng, count, slopes = np.random.default_rng(0), 400, np.linspace(5, 20, 30)
    curves = np.outer(rng.normal(0.5, 0.1, count), slopes) + 2 * rng.standard_normal((count, 30))
    best = curves @ slopes / (slopes @ slopes)
    columns = np.stack([np.tile(slopes, (count, 1)), curves - np.outer(best, slopes)], axis=-1)
    spectra = Spectra((columns.mT @ columns)[:, None], np.full((count, 1), 30.0), np.zeros((count, 1)))
    found = held_out(spectra, best[:, None], 1, np.arange(count) % 10, np.ones(count, dtype=bool))
    exact = multivariate_normal(0.5 * slopes, 0.01 * np.outer(slopes, slopes) + 4 * np.eye(30)).logpdf(curves)
    apart = found.log_densities - 15 * np.log(2 * np.pi) - exact
    assert found.variances[0] == pytest.approx(4, rel=0.05)
    assert np.median(apart) == pytest.approx(np.log(0.7), abs=0.1), "the chance of the usual scale"


def test_the_true_rival_wins_although_the_discrepancy_makes_a_wrong_one_predict_as_well():
    weighing = weighed("slow", "true", "fast")
    true, slow = (rival(name).bounds.bands[0].mean for name in ("true", "slow"))
    assert (
        np.sqrt(np.mean((true - slow) ** 2)) < 0.3 * rival("slow").correction * rival("slow").comparison.blocks[0].scale
    )
    assert weighing.credible == ["true"] and not weighing.none_is_right
    assert weighing.standings["true"].weight > 0.99


def test_a_copy_shares_the_weight_by_the_priors():
    standings = weighed("true", "slow", copy=rival("true"), priors={"copy": 3.0}).standings
    assert [standings[name].weight for name in ("true", "copy")] == pytest.approx([0.25, 0.75])
    assert standings["true"].credible and standings["copy"].credible


def test_a_needless_input_does_not_rule_the_truth_out():
    assert set(weighed("true", "nested").credible) == {"true", "nested"}


def test_with_none_true_those_that_are_wrong_alike_stay_and_their_boxes_hold_the_truth():
    weighing = weighed("slow", "fast", "far")
    assert set(weighing.credible) == {"slow", "fast"} and weighing.none_is_right
    kept = [rival(name).bounds for name in weighing.credible]
    (band,), new = united_bands(kept), measured(1000).experiments[0].channels["y"].values.reshape(1000, -1)
    assert all(np.all(band.lower <= each.bands[0].lower) and np.all(band.upper >= each.bands[0].upper) for each in kept)
    assert np.mean((band.lower <= new) & (new <= band.upper)) > 0.93
    rates = RATE.from_unit(np.vstack([each.model.points for each in kept]))
    assert rates.min() < 1 < rates.max()


def test_a_corrupt_specimen_that_one_rival_sets_aside_is_scored_under_all_and_cannot_decide():
    dataset = with_curves(measured(), lambda number, t, y: (t, y + (number == 3) * 0.15 * np.sin(9 * t)))
    rivals = {name: fitted(TOYS[name], dataset) for name in ("true", "far")}
    assert [each.retrievals.outliers[3] for each in rivals.values()] == [True, False]
    weighing = weighed(**rivals)
    assert 3 in weighing.specimens and weighing.credible == ["true"]


def test_a_rival_that_matches_every_curve_loses_if_it_needs_a_wider_population():
    tested = box(load=(1, 2))
    right = Toy(lambda t, size, load: size * load * np.exp(-t), box(size=(1, 3)), conditions=tested, runs=80)
    blind = Toy(lambda t, size, load: size * np.exp(-t), box(size=(1, 6)), conditions=tested, runs=80)
    rng = np.random.default_rng(0)
    dataset = right.measure({"size": rng.normal(2, 0.05, 24), "load": rng.uniform(1, 2, 24)}, NOISE)
    weighing = weighed(right=fitted(right, dataset), blind=fitted(blind, dataset))
    assert weighing.credible == ["right"] and weighing.standings["blind"].misfit < 0.01


def test_a_poor_surrogate_does_not_rule_its_simulator_out():
    toy = Toy(lambda t, size, rate: size * np.exp(-rate * t), box(size=(1, 3)), RATE, runs=80)
    trained = trained_surrogates(toy.problem)
    good = trained.emulator.channels["y"]
    off = np.zeros(len(good.basis))
    off[3] = 0.08
    poor = replace(good, process=replace(good.process, offset=good.process.offset + off), error=np.outer(off, off))
    trained = replace(trained, emulator=replace(trained.emulator, channels={"y": poor}))
    found = calibrate(toy.space, measured(), trained, None)
    weighing = weighed("true", poor=Rival(measured(), found.retrievals, found.bounds))
    assert weighing.standings["poor"].verdict == "surrogate"


def test_too_few_specimens_rule_nothing_out():
    weighing = weighed(**{name: fitted(TOYS[name], measured(3)) for name in ("true", "far")})
    assert [(each.verdict, each.weight) for each in weighing.standings.values()] == [("unjudged", 0.5)] * 2


def test_the_spread_splits_as_the_closed_form_does():
    true = rival("true").bounds
    (alone,) = split_spread([true])
    assert alone.aleatory == pytest.approx(0.2**2 * np.exp(-2 * alone.times), rel=0.15)
    assert alone.noise == pytest.approx(NOISE**2, rel=0.2)
    assert alone.shares["model"] < 0.01 and sum(alone.shares.values()) == pytest.approx(1)

    (discrepancy,) = true.model.discrepancies
    raised = replace(discrepancy, shapes=discrepancy.shapes + 0.2 * np.eye(discrepancy.shapes.shape[1], 1))
    (both,) = split_spread([true, replace(true, model=replace(true.model, discrepancies=(raised,)))])
    assert both.model - alone.model == pytest.approx(0.1**2)


def test_ragged_noiseless_curves_in_two_experiments_with_a_constant_channel():
    def toy(power):
        return Toy(lambda t, size: {"y": size * np.exp(-(t**power)), "z": 0 * t + 1}, box(size=(1, 3)), runs=60)

    true, rng = toy(1.0), np.random.default_rng(0)
    sparse = true.measure({"size": rng.normal(2, 0.2, 10)}, 0.0, times=np.sort(rng.uniform(0, 3, (10, 7))))
    sparse = with_curves(sparse, lambda number, t, y: (t[: 1 + number], y[: 1 + number]))
    (dense,) = true.measure({"size": rng.normal(2, 0.2, 6)}, 0.0).experiments
    dataset = replace(sparse, experiments=(*sparse.experiments, replace(dense, name="field")))
    rivals = {"true": fitted(true, dataset), "slow": fitted(toy(0.9), dataset)}
    assert weighed(**rivals).credible == ["true"]
    spreads = split_spread([each.bounds for each in rivals.values()])
    assert len(spreads) == 4 and all(np.isfinite(each.total).all() for each in spreads)
